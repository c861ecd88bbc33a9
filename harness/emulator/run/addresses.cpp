#include "harness/emulator/run/addresses.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <optional>

namespace warpsmith::emulator {
namespace {

constexpr std::int32_t widest_spread = 1 << 29;

/// The memory that an address is meant for. Offsets from `low` to `high` are valid.
struct Region {
  Space space = Space::global;
  std::byte* host = nullptr;
  Address origin = 0;
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  [[nodiscard]] bool holds(Address address, std::uint64_t bytes) const {
    const std::uint64_t offset = address - origin;
    return offset >= low && offset < high && bytes <= high - offset;
  }
};

std::uint64_t shared_slot_of(Address address) { return (address + (1U << (shared_slot_bits - 1))) >> shared_slot_bits; }

Region shared_region(const Block& block, Address window, Address address) {
  const std::uint64_t slot = shared_slot_of(address - window);
  const Slot bounds = slot < block.shared_bounds.size() ? block.shared_bounds[slot] : Slot{};
  return {Space::shared, block.shared, window + (slot << shared_slot_bits), bounds.offset,
          std::uint64_t{bounds.offset} + bounds.bytes};
}

Region local_region(Warp& warp, Address window) {
  return {Space::local, warp.local.data(), window, 0, warp.frame->local_end};
}

Region parameter_region(const Grid& grid) {
  // Stores to this space are refused before any pointer is used.
  return {Space::parameter, const_cast<std::byte*>(grid.parameters.data()), parameter_window, 0,
          grid.parameters.size()};
}

Region global_region(const Memory& memory, Address address) {
  const Allocation* allocation = memory.near(address);
  if (allocation == nullptr) return {};
  return {allocation->is_constant ? Space::constant : Space::global, allocation->pages.data(),
          start_of_slot(slot_of(address)), 0, allocation->bytes};
}

inline Region region_of(Warp& warp, Space space, Address address) {
  const Block& block = *warp.block;
  switch (space) {
    case Space::shared:
      return shared_region(block, 0, address);
    case Space::local:
      return local_region(warp, 0);
    case Space::frame:
      return {Space::frame, warp.local.data(), -Address{warp.frame->local_start}, 0, warp.frame->local_end};
    case Space::parameter:
      return parameter_region(block.grid);
    case Space::generic:
      if (slot_of(address) == slot_of(shared_window)) return shared_region(block, shared_window, address);
      if (slot_of(address) == slot_of(local_window)) return local_region(warp, local_window);
      if (slot_of(address) == slot_of(parameter_window)) return parameter_region(block.grid);
      [[fallthrough]];
    default:
      return global_region(block.grid.memory, address);
  }
}

bool permits(Space space, AccessKind kind) {
  if (kind == AccessKind::atomic) return space == Space::global || space == Space::shared;
  return kind == AccessKind::load || (space != Space::constant && space != Space::parameter);
}

/// What a region is called, and the unit that it is counted in.
struct Naming {
  std::string name;
  const char* unit = "byte";
  std::int64_t unit_bytes = 1;
};

std::optional<Naming> naming_of(const Grid& grid, const Region& region, Address address, std::uint32_t bytes) {
  if (region.space == Space::parameter) return Naming{"its parameters"};
  if (region.space == Space::local || region.space == Space::frame) return Naming{"its local memory"};
  if (region.space == Space::shared) {
    const std::uint64_t slot = shared_slot_of(static_cast<std::uint32_t>(address));
    if (slot == 0 || slot >= grid.kernel.shared.size()) return std::nullopt;
    // PTX declares every array as bytes, so the size of a scalar access is the best guess at an element's.
    const std::string& name = grid.kernel.shared[slot].name;
    const bool is_whole = bytes > 1 && (address - region.origin - region.low) % bytes == 0 && bytes <= 4;
    return is_whole ? Naming{name, "element", bytes} : Naming{name};
  }
  const Allocation* allocation = grid.memory.near(address);
  if (allocation == nullptr) return std::nullopt;
  return Naming{"`" + allocation->name + "`", allocation->element_bytes > 1 ? "element" : "byte",
                static_cast<std::int64_t>(allocation->element_bytes)};
}

std::string describe_fault(const Grid& grid, const Region& region, Address address, std::uint32_t bytes,
                           AccessKind kind) {
  const char* verb = kind == AccessKind::load ? "reads" : kind == AccessKind::store ? "writes" : "atomically updates";
  const std::optional<Naming> naming = naming_of(grid, region, address, bytes);
  if (!naming) {
    if (region.space == Space::shared)
      return fmt::format("{} shared address {:#x}, which is in no variable", verb, address);
    return fmt::format("{} address {:#x}, which is {}", verb, address,
                       slot_of(address) == 0 ? "null or near it" : "in no allocation");
  }
  if (region.space == Space::global || region.space == Space::constant) {
    if (grid.memory.near(address)->is_released) return fmt::format("{} {} after it was freed", verb, naming->name);
  }
  if (!permits(region.space, kind)) return fmt::format("{} {}, which that memory does not allow", verb, naming->name);
  const auto offset = static_cast<std::int64_t>(address - region.origin - region.low);
  const auto size = static_cast<std::int64_t>(region.high - region.low);
  if (region.holds(address, bytes)) {
    return fmt::format(
        "{} {} at a misaligned address: {} bytes at byte offset {}, which needs an address that is a "
        "multiple of {}",
        verb, naming->name, bytes, offset, bytes);
  }
  if (size == 0) return fmt::format("{} {}, which has a size of 0", verb, naming->name);
  const std::int64_t unit = naming->unit_bytes;
  const std::int64_t index = offset < 0 ? (offset + 1) / unit - 1 : std::max(offset, size) / unit;
  return fmt::format("{} {} of {}: {} {}; valid range is 0..{}", verb, offset < 0 ? "before the start" : "past the end",
                     naming->name, naming->unit, index, size / unit - 1);
}

Region checked_region(Warp& warp, const Instruction& instruction, unsigned lane, Space space, Address address,
                      std::uint32_t bytes, AccessKind kind) {
  const Region region = region_of(warp, space, address);
  if (!region.holds(address, bytes) || (address & (bytes - 1)) != 0 || !permits(region.space, kind)) {
    fail(warp, instruction, lane, Verdict::memory_error,
         describe_fault(warp.block->grid, region, address, bytes, kind));
  }
  return region;
}

bool is_per_thread(Space space) { return space == Space::local || space == Space::frame; }

/// Offsets are 32 bits wide, so in a larger allocation they count from 2 GiB before the first lane's address.
std::uint64_t skipped_bytes(std::uint64_t first_offset) {
  constexpr std::uint64_t reach = std::uint64_t{1} << 31;
  return first_offset > reach ? (first_offset - reach) & ~std::uint64_t{4095} : 0;
}

void set_region(Access& access, const Warp& warp, const Region& region, std::uint64_t skipped) {
  access.space = region.space;
  access.host = region.host + skipped;
  access.origin = region.origin + skipped;
  access.lane_stride = is_per_thread(region.space) ? warp.local_stride : 0;
}

/// A spread whose distances the caller fills in, and of which nothing else is known.
Spread& loose_spread(Block& block, Mask lanes) {
  Spread& spread = block.spreads.back();
  spread = {.lanes = lanes, .lowest = -widest_spread, .highest = widest_spread, .version = ++block.spreads_made};
  return spread;
}

/// Lane by lane: for lanes that are far apart or in several regions, and to find the lane at fault.
[[gnu::noinline]] void locate_singly(Warp& warp, Access& access, Space space) {
  const Instruction& instruction = access.instruction;
  const Address width_mask =
      space == Space::shared || instruction.in[0].width == Width::word ? 0xffffffff : ~Address{0};
  Spread& spread = loose_spread(*warp.block, 0);
  std::byte* host = nullptr;
  std::uint64_t skipped = 0;
  for (const unsigned lane : Lanes(access.lanes)) {
    const Address address = (warp.value(instruction.in[0], lane) + instruction.immediate) & width_mask;
    const Region region = checked_region(warp, instruction, lane, space, address, instruction.bytes, access.kind);
    if (spread.lanes == 0) {
      host = region.host;
      skipped = skipped_bytes(address - region.origin);
      set_region(access, warp, region, skipped);
    }
    const std::uint64_t offset = address - region.origin - skipped + std::uint64_t{lane} * access.lane_stride;
    if (spread.lanes == 0) access.offsets = {static_cast<std::uint32_t>(offset), &spread};
    const auto distance = static_cast<std::int64_t>(offset - access.offsets.first);
    if (region.host != host || distance < -widest_spread || distance >= widest_spread) continue;
    spread.distances[lane] = static_cast<std::int32_t>(distance);
    spread.lanes |= Mask{1} << lane;
  }
  access.lanes = spread.lanes;
}

template <class T>
inline bool still_has(const Spread& spread, const T* base, Mask lanes) {
  if ((lanes & (lanes - 1)) == 0) return true;
  const T first = base[first_lane(lanes)];
  const auto mismatch = [&](unsigned lane) { return base[lane] - first - static_cast<T>(spread.distances[lane]); };
  T any = 0;
  if (lanes == all_lanes) {
    for (unsigned lane = 0; lane < warp_size; ++lane) any |= mismatch(lane);
  } else {
    for (unsigned lane = 0; lane < warp_size; ++lane) any |= choose(lanes, lane, mismatch(lane), T{0});
  }
  return any == 0;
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
  const std::uint32_t bytes = instruction.bytes;
  const T* base = warp.row<T>(instruction.in[0]);
  Block& block = *warp.block;
  Spread& spread = block.spreads[instruction.spread];
  const bool is_known =
      spread.lanes == access.lanes && (instruction.keeps_spread || still_has(spread, base, access.lanes));
  if (!is_known && !measure(spread, base, access.lanes, ++block.spreads_made)) {
    spread.lanes = 0;
    return locate_singly(warp, access, space);
  }
  const Address address = (base[first_lane(access.lanes)] + instruction.immediate) & ~T{0};
  const Region region = region_of(warp, space, address);
  const bool is_sound =
      region.holds(address + spread.lowest, std::uint64_t{bytes} + (spread.highest - spread.lowest)) &&
      ((address | spread.all_bits) & (bytes - 1)) == 0 && permits(region.space, access.kind);
  if (!is_sound) return locate_singly(warp, access, space);

  const std::uint64_t skipped = space == Space::shared ? 0 : skipped_bytes(address - region.origin);
  set_region(access, warp, region, skipped);
  access.offsets = {static_cast<std::uint32_t>(address - region.origin - skipped), &spread};
  if (is_per_thread(region.space)) add_stacks(warp, access);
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
  warp.block->polled_global |= access.space == Space::global;
}

const std::byte* peek(Warp& warp, const Instruction& instruction, unsigned lane, Address address, std::uint32_t bytes) {
  const Region region = checked_region(warp, instruction, lane, Space::generic, address, bytes, AccessKind::load);
  return (is_per_thread(region.space) ? warp.stack(lane) : region.host) + (address - region.origin);
}

std::string describe_place(const Warp& warp, const Access& access, std::uint32_t offset) {
  const Block& block = *warp.block;
  if (access.space != Space::shared) {
    const Address address = access.origin + offset;
    const Allocation& allocation = *block.grid.memory.near(address);
    return fmt::format("{} {} of `{}`", allocation.element_bytes > 1 ? "element" : "byte",
                       (address - start_of_slot(slot_of(address))) / allocation.element_bytes, allocation.name);
  }
  const auto bounds =
      std::ranges::find_if(block.shared_bounds, [&](Slot slot) { return offset - slot.offset < slot.bytes; });
  const SharedVariable& variable = block.grid.kernel.shared.at(bounds - block.shared_bounds.begin());
  return fmt::format("byte {} of {}", offset - variable.offset, variable.name);
}

}  // namespace warpsmith::emulator
