#include "harness/emulator/observers/locality.hpp"

#include <algorithm>
#include <utility>

#include "harness/emulator/emulator.hpp"

namespace warpsmith::emulator {
namespace {

constexpr std::size_t most_entries = 1 << 16;
constexpr std::uint32_t row_length = 8;

/// Marks on a line of positions, which can be counted quickly: a Fenwick tree.
class PrefixCounts {
 public:
  explicit PrefixCounts(std::size_t size) : sums_(size + 1) {}

  /// Positions start at 1.
  void add(std::size_t position, int change) {
    for (; position < sums_.size(); position += position & -position) sums_[position] += change;
  }

  [[nodiscard]] int up_to(std::size_t position) const {
    int sum = 0;
    for (; position > 0; position -= position & -position) sum += sums_[position];
    return sum;
  }

 private:
  std::vector<int> sums_;
};

std::size_t bin_of(std::uint64_t distance) {
  const std::uint64_t bounded = std::min<std::uint64_t>(distance, 1U << 30);
  return std::min<std::size_t>(std::bit_width(bounded * bounded / 2), Reuse::bins - 1);
}

bool is_recorded(Dim3 place, Dim3 grid) {
  const Dim3 middle = middle_of(grid);
  if (place == middle || place == Dim3{0, 0, 0} || place == Dim3{grid.x - 1, grid.y - 1, grid.z - 1}) return true;
  if (place.x + row_length < middle.x || place.x > middle.x + row_length) return false;
  const std::vector<Dim3> neighbours = neighbours_of(middle, grid);
  return std::ranges::find(neighbours, place) != neighbours.end();
}

}  // namespace

Dim3 middle_of(Dim3 grid) { return {(grid.x - 1) / 2, (grid.y - 1) / 2, (grid.z - 1) / 2}; }

std::vector<Dim3> neighbours_of(Dim3 place, Dim3 grid) {
  std::vector<Dim3> places;
  if (place.y + 1 < grid.y) places.push_back({place.x, place.y + 1, place.z});
  if (place.z + 1 < grid.z) places.push_back({place.x, place.y, place.z + 1});
  for (std::uint32_t x = place.x + 1; x < grid.x && x <= place.x + row_length; ++x) {
    places.push_back({x, place.y, place.z});
  }
  return places;
}

void LocalityRecorder::begin_block(const Block& block) {
  const Dim3 grid = block.grid.shape.grid;
  is_recording_ = block.grid.settings.choose_blocks || is_recorded(place_of(block.number, grid), grid);
  turns_ = {};
  thinning_ = 0;
}

/// By the place in the allocation, since its slot depends on what the process did before.
bool LocalityRecorder::is_kept(Address line) const {
  std::uint64_t hash = (offset_in_allocation(line) + 1) * 0x9e3779b97f4a7c15;
  hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
  return std::countl_zero(hash) >= thinning_;
}

void LocalityRecorder::touch(const Touch& touch) {
  const std::uint32_t marked = touch.is_load ? touch.fresh : touch.sectors;
  if (marked != 0) {
    SectorGroup& group = groups_[touch.line / SectorGroup::bytes];
    group.start = touch.line - touch.line % SectorGroup::bytes;
    (touch.is_load ? group.loaded : group.stored) |= std::uint64_t{marked} << (touch.line - group.start) / sector_bytes;
  }
  if (reuse_ == nullptr || source_line_ != touch.source_line) reuse_ = &detail_.reuse[source_line_ = touch.source_line];
  if (touch.is_load) {
    reuse_->sectors += count_sectors(touch.sectors);
    reuse_->first += count_sectors(touch.fresh);
    if (touch.bypasses_l1) reuse_->uncached += count_sectors(touch.sectors & ~touch.fresh);
  }
  if (!is_kept(touch.line)) return;
  entries_.push_back({touch.line, reuse_, turn_, static_cast<std::uint8_t>(touch.sectors), touch.is_load});
  while (entries_.size() >= most_entries) {
    ++thinning_;
    std::erase_if(entries_, [&](const Entry& entry) { return !is_kept(entry.line); });
  }
}

void LocalityRecorder::measure_distances() {
  struct Last {
    std::uint32_t position = 0;
    std::uint32_t sectors = 0;
  };
  std::ranges::stable_sort(entries_, {}, &Entry::turn);
  AddressMap<Last> lines;
  PrefixCounts latest(entries_.size());
  int distinct = 0;
  std::uint32_t position = 0;
  for (const Entry& entry : entries_) {
    Last& last = lines[entry.line];
    if (last.position == 0) {
      ++distinct;
    } else {
      const auto between = static_cast<std::uint64_t>(distinct - latest.up_to(last.position));
      const std::uint64_t repeats = entry.is_load ? count_sectors(entry.sectors & last.sectors) : 0;
      entry.reuse->by_distance[bin_of(between << thinning_)] += static_cast<double>(repeats << thinning_);
      latest.add(last.position, -1);
    }
    last = {++position, last.sectors | entry.sectors};
    latest.add(position, 1);
  }
  entries_.clear();
}

void LocalityRecorder::end_block(const Block& block) {
  if (!std::exchange(is_recording_, false)) return;
  measure_distances();
  BlockFootprint& footprint =
      detail_.footprints.emplace_back(BlockFootprint{place_of(block.number, block.grid.shape.grid)});
  groups_.for_each([&](std::uint64_t /*key*/, const SectorGroup& group) {
    footprint.groups.push_back(group);
    const Allocation& allocation = *block.grid.memory.near(group.start);
    detail_.allocations[slot_of(group.start)] = {static_cast<double>(allocation.bytes), allocation.serial};
  });
  std::ranges::sort(footprint.groups, {}, &SectorGroup::start);
  groups_.clear();
}

}  // namespace warpsmith::emulator
