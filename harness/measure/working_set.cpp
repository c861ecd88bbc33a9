#include "harness/measure/working_set.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <tuple>

#include "harness/emulator/memory.hpp"

namespace warpsmith {
namespace {

using emulator::BlockFootprint;
using emulator::SectorGroup;
using SectorBits = std::uint64_t SectorGroup::*;

std::span<const SectorGroup> groups_in(const BlockFootprint& block, std::uint64_t slot) {
  return std::ranges::equal_range(block.groups, slot, {},
                                  [](const SectorGroup& group) { return emulator::slot_of(group.start); });
}

/// The sectors of `own` that are not in `others`.
double sectors_beyond(std::span<const SectorGroup> own, std::span<const SectorGroup> others, SectorBits bits) {
  std::uint64_t count = 0;
  auto other = others.begin();
  for (const SectorGroup& group : own) {
    while (other != others.end() && other->start < group.start) ++other;
    const bool is_shared = other != others.end() && other->start == group.start;
    count += std::popcount(group.*bits & ~(is_shared ? (*other).*bits : 0));
  }
  return static_cast<double>(count);
}

double growth_along(const emulator::LaunchDetail& detail, std::uint64_t slot, SectorBits bits, Dim3 step) {
  emulator::Ratio growth;
  for (const BlockFootprint& block : detail.footprints) {
    const Dim3 place{block.place.x + step.x, block.place.y + step.y, block.place.z + step.z};
    const auto next = std::ranges::find(detail.footprints, place, &BlockFootprint::place);
    if (next == detail.footprints.end()) continue;
    growth.part += sectors_beyond(groups_in(*next, slot), groups_in(block, slot), bits);
    growth.whole += sectors_beyond(groups_in(*next, slot), {}, bits);
  }
  return growth.value_or(1);
}

/// Blocks start in the order of their numbers, so a run of them is a row, then rows, then planes.
double in_box(const WorkingSet& set, double blocks) {
  double sectors = set.per_block;
  const std::array extents{set.grid.x, set.grid.y, set.grid.z};
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const double length = std::clamp<double>(blocks, 1, extents[axis]);
    sectors *= 1 + (length - 1) * set.growth[axis];
    blocks /= length;
  }
  return sectors;
}

WorkingSet working_set(const emulator::LaunchDetail& detail, Dim3 grid, std::uint64_t slot, bool is_stored) {
  const SectorBits bits = is_stored ? &SectorGroup::stored : &SectorGroup::loaded;
  const emulator::TouchedAllocation& allocation = detail.allocations.at(slot);
  WorkingSet set{.serial = allocation.serial, .is_stored = is_stored, .grid = grid, .first = UINT64_MAX};
  double all_weights = 0;
  emulator::Ratio mean;  // Over the blocks that touch it.
  for (const BlockFootprint& block : detail.footprints) {
    const std::span<const SectorGroup> groups = groups_in(block, slot);
    const double sectors = sectors_beyond(groups, {}, bits);
    all_weights += block.weight;
    if (sectors == 0) continue;
    mean = {mean.part + block.weight * sectors, mean.whole + block.weight};
    for (const SectorGroup& group : groups) {
      if (group.*bits == 0) continue;
      set.first = std::min(set.first, group.start + std::countr_zero(group.*bits) * emulator::sector_bytes);
      set.last = std::max(set.last, group.start + std::bit_width(group.*bits) * emulator::sector_bytes);
    }
  }
  if (mean.whole == 0) return set;
  set.per_block = mean.value_or(0);
  set.growth = {growth_along(detail, slot, bits, {1, 0, 0}), growth_along(detail, slot, bits, {0, 1, 0}),
                growth_along(detail, slot, bits, {0, 0, 1})};

  // Neighbours may share what far blocks do not, as where a kernel makes two coordinates of one.
  const auto blocks = static_cast<double>(grid.count());
  const double spanned = static_cast<double>(set.last - set.first) / emulator::sector_bytes;
  const double unshared = blocks * mean.part / all_weights;
  const double allocated = std::ceil(allocation.bytes / emulator::sector_bytes);
  set.whole = std::max(std::min({std::max(in_box(set, blocks), spanned), unshared, allocated}), set.per_block);
  return set;
}

}  // namespace

double WorkingSet::of_blocks(double count) const {
  return std::min(std::max(in_box(*this, count), whole * count / static_cast<double>(grid.count())), whole);
}

std::vector<WorkingSet> working_sets(const emulator::LaunchDetail& detail, Dim3 grid) {
  std::vector<WorkingSet> sets;
  for (const auto& [slot, allocation] : detail.allocations) {
    for (const bool is_stored : {false, true}) sets.push_back(working_set(detail, grid, slot, is_stored));
  }
  std::erase_if(sets, [](const WorkingSet& set) { return set.per_block == 0; });
  std::ranges::sort(
      sets, {}, [](const WorkingSet& set) { return std::tuple(set.whole, set.per_block, set.serial, set.is_stored); });
  return sets;
}

}  // namespace warpsmith
