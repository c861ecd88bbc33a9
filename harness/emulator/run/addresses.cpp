#include "harness/emulator/run/addresses.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "harness/emulator/run/findings.hpp"
#include "harness/emulator/run/follower.hpp"
#include "harness/emulator/run/locate.hpp"

namespace warpsmith::emulator {
namespace {

constexpr std::int32_t widest_spread = 1 << 29;

void require_sound(const Warp& warp, const Instruction& instruction, unsigned lane, const Attempt& attempt) {
  if (attempt.is_sound()) return;
  fail(warp, instruction, lane, Verdict::memory_error, describe_fault(warp.block->grid, attempt));
}

Attempt attempt_of(Warp& warp, const Access& access, Space space, unsigned lane) {
  const Instruction& instruction = access.instruction;
  const bool is_short = space == Space::shared || instruction.in[0].width == Width::word;
  const Address sum = warp.value(instruction.in[0], lane) + instruction.immediate;
  const Address address = is_short ? static_cast<std::uint32_t>(sum) : sum;
  return {region_of(warp, space, address), address, instruction.bytes, instruction.bytes, access.kind};
}

std::byte* host_of(Warp& warp, unsigned lane, const Region& region, Address address) {
  return (is_per_thread(region.space) ? warp.stack(lane) : region.host) + (address - region.origin);
}

/// A spread whose distances the caller fills in, and of which nothing else is known.
Spread& loose_spread(Block& block, Mask lanes) {
  Spread& spread = block.spreads.back();
  spread = {.lanes = lanes, .lowest = -widest_spread, .highest = widest_spread, .version = ++block.spreads_made};
  return spread;
}

/// Only a plain read that is aligned, and beside memory that exists, is harmless enough to go on after.
bool may_be_accepted(const Access& access, const Attempt& attempt) {
  return access.instruction.flow == Flow::loads && attempt.is_aligned() && attempt.region.high > attempt.region.low;
}

/// Reports a lane's read out of bounds. If that is accepted, gives it garbage, as it does all that miss the same way.
void locate_outside(Warp& warp, Access& access, Space space, unsigned leader) {
  const Instruction& instruction = access.instruction;
  const Attempt first = attempt_of(warp, access, space, leader);
  const std::string place = place_meant(warp.block->grid, first);
  report(warp, instruction, leader, Verdict::memory_error, place, describe_fault(warp.block->grid, first));

  thread_local Bytes served;
  served.resize(std::size_t{warp_size} * first.bytes);
  fill_with_garbage(served.data(), served.size());
  Spread& spread = loose_spread(*warp.block, 0);
  for (const unsigned lane : Lanes(access.lanes)) {
    const Attempt attempt = attempt_of(warp, access, space, lane);
    const Region& region = attempt.region;
    if (attempt.is_sound() || !attempt.is_aligned() || region.origin != first.region.origin) continue;
    spread.lanes |= Mask{1} << lane;
    spread.distances[lane] = static_cast<std::int32_t>((lane - leader) * first.bytes);
    // A vector may begin inside.
    const std::uint32_t inside = region.holds(attempt.address, 1) ? region.origin + region.high - attempt.address : 0;
    if (inside > 0) std::memcpy(&served[lane * first.bytes], host_of(warp, lane, region, attempt.address), inside);
    if (ValueFollower* follower = warp.block->follower) follower->load_outside(warp, instruction, lane, inside, place);
  }
  set_region(access, warp, {.space = Space::generic, .host = served.data()}, 0);
  access.offsets = {leader * first.bytes, &spread};
  access.lanes = spread.lanes;
}

/// Lane by lane: for lanes that are far apart or in several regions, and to find the lane at fault.
[[gnu::noinline]] void locate_singly(Warp& warp, Access& access, Space space) {
  Spread& spread = loose_spread(*warp.block, 0);
  std::byte* host = nullptr;
  std::uint64_t skipped = 0;
  for (const unsigned lane : Lanes(access.lanes)) {
    const Attempt attempt = attempt_of(warp, access, space, lane);
    if (!attempt.is_sound() && may_be_accepted(access, attempt)) return locate_outside(warp, access, space, lane);
    require_sound(warp, access.instruction, lane, attempt);
    const Region& region = attempt.region;
    if (spread.lanes == 0) {
      host = region.host;
      skipped = skipped_bytes(attempt.address - region.origin);
      set_region(access, warp, region, skipped);
    }
    const std::uint64_t offset = attempt.address - region.origin - skipped + std::uint64_t{lane} * access.lane_stride;
    if (spread.lanes == 0) access.offsets = {static_cast<std::uint32_t>(offset), &spread};
    const auto distance = static_cast<std::int64_t>(offset - access.offsets.first);
    if (region.host != host || distance < -widest_spread || distance >= widest_spread) continue;
    spread.distances[lane] = static_cast<std::int32_t>(distance);
    spread.lanes |= Mask{1} << lane;
  }
  access.lanes = spread.lanes;
}

/// False if the lanes are too far apart.
template <class T>
inline bool measure(Spread& spread, const T* base, Mask lanes, std::uint64_t version) {
  const T first = base[first_lane(lanes)];
  alignas(32) PerLane<std::int32_t> distances;
  T reach = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    const T distance = choose(lanes, lane, base[lane] - first, T{0});
    reach |= distance + widest_spread;
    distances[lane] = static_cast<std::int32_t>(distance);
  }
  if (reach >= T{2} * widest_spread) return false;
  std::int32_t lowest = 0;
  std::int32_t highest = 0;
  std::int32_t all_bits = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    lowest = std::min(lowest, distances[lane]);
    highest = std::max(highest, distances[lane]);
    all_bits |= spread.distances[lane] = distances[lane];
  }
  Mask breaks = 0;  // The lanes that are not one step from the one before.
  if (lanes == all_lanes) {
    for (unsigned lane = 1; lane < warp_size; ++lane) {
      breaks |= (distances[lane] - distances[lane - 1] != distances[1] ? all_lanes : 0) & lane_bits<Mask>[lane];
    }
  }
  constexpr Mask run_starts = all_lanes / ((Mask{1} << Spread::run_lanes) - 1);
  spread.lanes = lanes;
  spread.lowest = lowest;
  spread.highest = highest;
  spread.all_bits = static_cast<std::uint32_t>(all_bits);
  spread.step = lanes == all_lanes && breaks == 0 ? distances[1] : Spread::irregular;
  spread.run_step = lanes == all_lanes && (breaks & ~run_starts) == 0 ? distances[1] : Spread::irregular;
  spread.version = version;
  return true;
}

/// Moves each lane's offset into its own stack.
[[gnu::noinline]] void add_stacks(Warp& warp, Access& access) {
  const Spread& within = *access.offsets.spread;
  Spread& spread = loose_spread(*warp.block, access.lanes);
  const unsigned leader = first_lane(access.lanes);
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    const std::uint32_t stacks = choose(access.lanes, lane, (lane - leader) * access.lane_stride, 0U);
    spread.distances[lane] = within.distances[lane] + static_cast<std::int32_t>(stacks);
  }
  access.offsets = {access.offsets.first + leader * access.lane_stride, &spread};
}

template <Space space, class T>
void locate(Warp& warp, Access& access) {
  const Instruction& instruction = access.instruction;
  const T* base = warp.row<T>(instruction.in[0]);
  Block& block = *warp.block;
  Spread& spread = block.spreads[instruction.spread];
  if (!still_has(spread, instruction, base, access.lanes) &&
      !measure(spread, base, access.lanes, ++block.spreads_made)) {
    spread.lanes = 0;
    return locate_singly(warp, access, space);
  }
  if (!locate_together<space>(warp, access, base, spread)) return locate_singly(warp, access, space);
  if (is_per_thread(access.space)) add_stacks(warp, access);
}

template <Space space>
Locator pick_locator(Width width, bool use_avx2) {
  if (width == Width::wide) return Vectorised<locate<space, std::uint64_t>>::pick(use_avx2);
  if constexpr (space == Space::shared) return Vectorised<locate<space, std::uint32_t>>::pick(use_avx2);
  return [](Warp& warp, Access& access) { locate_singly(warp, access, space); };
}

}  // namespace

Locator locator_for(Space space, Width address_width, bool use_avx2) {
  switch (space) {
    case Space::generic:
      return pick_locator<Space::generic>(address_width, use_avx2);
    case Space::shared:
      return pick_locator<Space::shared>(address_width, use_avx2);
    case Space::local:
      return pick_locator<Space::local>(address_width, use_avx2);
    case Space::parameter:
      return pick_locator<Space::parameter>(address_width, use_avx2);
    case Space::frame:
      return pick_locator<Space::frame>(address_width, use_avx2);
    default:
      return pick_locator<Space::global>(address_width, use_avx2);
  }
}

void note_poll(Warp& warp, const Access& access) {
  const std::uint32_t offset = access.offsets[first_lane(access.lanes)];
  std::uint64_t value = 0;
  std::memcpy(&value, access.host + offset, std::min<std::size_t>(access.instruction.bytes, sizeof value));
  const std::uint64_t seen = value * 0x9e3779b97f4a7c15 + (std::uint64_t{access.lanes} << 32 | offset);
  warp.spin.note_poll(access.instruction, seen, warp.block->grid.kernel);
  if (access.space != Space::global) return;
  Block& block = *warp.block;
  block.polled_global = true;
  if (block.polls_before_pause == 0) return;
  if (--block.polls_before_pause == 0) block.pause_at = 0;
}

const std::byte* peek(Warp& warp, const Instruction& instruction, unsigned lane, Address address, std::uint32_t bytes) {
  return locate_range(warp, instruction, lane, Space::generic, address, bytes, bytes, AccessKind::load).host;
}

Located locate_range(Warp& warp, const Instruction& instruction, unsigned lane, Space space, Address address,
                     std::uint32_t bytes, std::uint32_t alignment, AccessKind kind) {
  if (space == Space::shared) address = static_cast<std::uint32_t>(address);
  const Region region = region_of(warp, space, address);
  require_sound(warp, instruction, lane, {region, address, bytes, alignment, kind});
  std::byte* host = host_of(warp, lane, region, address);
  if (region.space != Space::shared) return {region.space, nullptr, address, host};
  return {Space::shared, region.owner != nullptr ? region.owner : warp.block, address - region.origin, host};
}

}  // namespace warpsmith::emulator
