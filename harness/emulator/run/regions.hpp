#pragma once

#include <optional>

#include "harness/emulator/run/warp.hpp"

// Which memory an address is meant for, and what to say when it misses.
//
// Like a shared address, that of a local array or of a parameter carries a number above its offset, so that it is held
// to its own bounds whatever lies beside it. Number 0 stands for the whole stack, or for all the parameters.
namespace warpsmith::emulator {

/// Offsets from `low` to `high` are valid.
struct Region {
  Space space = Space::global;
  std::byte* host = nullptr;
  Address origin = 0;
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  Block* owner = nullptr;  ///< For shared memory, if it is another block's.

  [[nodiscard]] bool holds(Address address, std::uint64_t bytes) const {
    const std::uint64_t offset = address - origin;
    return offset >= low && offset < high && bytes <= high - offset;
  }
};

/// What is added to an offset to give it a number.
[[nodiscard]] constexpr Address tag_of(std::uint64_t number) { return number << shared_slot_bits; }

/// Rounded, so that an address just before a variable still counts as meant for it.
[[nodiscard]] constexpr std::uint64_t number_in(Address address) {
  return (address + tag_of(1) / 2) >> shared_slot_bits;
}

[[nodiscard]] Region remote_shared_region(const Block& block, Address window, Address address);
[[nodiscard]] Region local_region(Warp& warp, Address window, Address address);
[[nodiscard]] Region parameter_region(const Grid& grid, Address address);

/// Where these bytes lie among the kernel's parameters, if one holds them all.
[[nodiscard]] std::optional<std::uint32_t> parameter_offset(const Kernel& kernel, Address address, std::uint32_t bytes);

[[nodiscard]] inline Region shared_region(const Block& block, Address window, Address address) {
  const std::uint64_t number = number_in(address - window);
  if (number >= block.shared_bounds.size()) [[unlikely]] {
    return remote_shared_region(block, window, address);
  }
  const Slot bounds = block.shared_bounds[number];
  return {Space::shared, block.shared, window + tag_of(number), bounds.offset,
          std::uint64_t{bounds.offset} + bounds.bytes};
}

[[nodiscard]] inline Region global_region(const Memory& memory, Address address) {
  const Allocation* allocation = memory.near(address);
  if (allocation == nullptr) return {};
  return {allocation->is_constant ? Space::constant : Space::global, allocation->pages.data(),
          start_of_slot(slot_of(address)), 0, allocation->bytes};
}

[[nodiscard]] inline Region region_of(Warp& warp, Space space, Address address) {
  const Block& block = *warp.block;
  switch (space) {
    case Space::shared:
      return shared_region(block, 0, address);
    case Space::local:
      return local_region(warp, 0, address);
    case Space::frame:
      return {Space::frame, warp.local.data(), -Address{warp.frame->local_start}, 0, warp.frame->local_end};
    case Space::parameter:
      return parameter_region(block.grid, address);
    case Space::generic:
      if (slot_of(address) == slot_of(shared_window)) return shared_region(block, shared_window, address);
      if (slot_of(address) == slot_of(local_window)) return local_region(warp, local_window, address);
      if (slot_of(address) == slot_of(parameter_window)) return parameter_region(block.grid, address);
      [[fallthrough]];
    default:
      return global_region(block.grid.memory, address);
  }
}

[[nodiscard]] constexpr bool is_per_thread(Space space) { return space == Space::local || space == Space::frame; }

[[nodiscard]] constexpr bool permits(Space space, AccessKind kind) {
  if (kind == AccessKind::atomic) return space == Space::global || space == Space::shared;
  return kind == AccessKind::load || (space != Space::constant && space != Space::parameter);
}

/// One lane's attempt to reach memory.
struct Attempt {
  Region region;
  Address address = 0;
  std::uint32_t bytes = 0;
  std::uint32_t alignment = 1;
  AccessKind kind = AccessKind::load;

  [[nodiscard]] bool is_aligned() const { return (address & (alignment - 1)) == 0; }
  [[nodiscard]] bool is_sound() const {
    return region.holds(address, bytes) && is_aligned() && permits(region.space, kind);
  }
};

/// "reads past the end of `x`: element 300; valid range is 0..299"
[[nodiscard]] std::string describe_fault(const Grid& grid, const Attempt& attempt);

/// The tensor or variable that was meant, as the source names it. Empty if it is gone or PTX keeps no name.
[[nodiscard]] std::string place_meant(const Grid& grid, const Attempt& attempt);

}  // namespace warpsmith::emulator
