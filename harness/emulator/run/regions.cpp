#include "harness/emulator/run/regions.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/emulator/run/findings.hpp"

namespace warpsmith::emulator {
namespace {

constexpr std::uint64_t numbers_per_rank = std::uint64_t{1} << (shared_rank_shift - shared_slot_bits);

Slot parameter_bounds(const Kernel& kernel, std::uint64_t number) {
  if (number == 0) return {0, kernel.parameter_bytes};
  return number <= kernel.parameters.size() ? kernel.parameters[number - 1] : Slot{};
}

/// What a region is called, and the unit that it is counted in.
struct Naming {
  std::string name;
  const char* unit = "byte";
  std::int64_t unit_bytes = 1;
};

/// PTX declares every array as bytes, so the size of a scalar access is the best guess at an element's.
Naming array_naming(std::string name, const Attempt& attempt) {
  const auto& [region, address, bytes, alignment, kind] = attempt;
  const bool is_whole = bytes > 1 && bytes <= 4 && (address - region.origin - region.low) % bytes == 0;
  return is_whole ? Naming{std::move(name), "element", bytes} : Naming{std::move(name)};
}

std::optional<Naming> shared_naming(const Kernel& kernel, const Attempt& attempt) {
  const std::uint64_t number = number_in(static_cast<std::uint32_t>(attempt.address)) % numbers_per_rank;
  if (attempt.region.host == nullptr || number == 0 || number >= kernel.shared.size()) return std::nullopt;
  const Block* owner = attempt.region.owner;
  const std::string whose = owner != nullptr ? fmt::format(" of the block of rank {}", owner->rank) : "";
  return array_naming(kernel.shared[number].name + whose, attempt);
}

std::optional<Naming> naming_of(const Grid& grid, const Attempt& attempt) {
  const Region& region = attempt.region;
  if (region.space == Space::shared) return shared_naming(grid.kernel, attempt);
  if (region.space == Space::parameter) {
    const std::uint64_t number = number_in(region.origin - parameter_window);
    return Naming{number == 0 ? "its parameters" : fmt::format("its parameter number {}", number)};
  }
  if (is_per_thread(region.space)) {
    const bool is_array = region.space == Space::local && region.origin != 0 && region.origin != local_window;
    return is_array ? array_naming("a local array", attempt) : Naming{"its local memory"};
  }
  const Allocation* allocation = grid.memory.near(attempt.address);
  if (allocation == nullptr) return std::nullopt;
  return Naming{"`" + allocation->name + "`", allocation->element_bytes > 1 ? "element" : "byte",
                static_cast<std::int64_t>(allocation->element_bytes)};
}

bool is_released(const Grid& grid, const Attempt& attempt) {
  const Allocation* allocation = grid.memory.near(attempt.address);
  return attempt.region.space == Space::global && allocation != nullptr && allocation->is_released;
}

std::string describe_nowhere(const Attempt& attempt) {
  const Address address = attempt.address;
  if (attempt.region.space == Space::shared) {
    return fmt::format("shared address {:#x}, which is in no variable of its cluster", address);
  }
  return fmt::format("address {:#x}, which is {}", address,
                     slot_of(address) == 0 ? "null or near it" : "in no allocation");
}

}  // namespace

Region remote_shared_region(const Block& block, Address window, Address address) {
  const std::uint64_t tag = number_in(address - window);
  const std::uint64_t rank = tag / numbers_per_rank - 1;
  const std::uint64_t number = tag % numbers_per_rank;
  if (rank >= block.cluster.size() || number >= block.shared_bounds.size()) return {Space::shared};
  Block* owner = block.cluster[rank];
  const auto [offset, bytes] = block.shared_bounds[number];
  return {Space::shared,
          owner->shared,
          window + tag_of(tag),
          offset,
          std::uint64_t{offset} + bytes,
          owner != &block ? owner : nullptr};
}

Region local_region(Warp& warp, Address window, Address address) {
  const std::uint64_t number = number_in(address - window);
  Region region{Space::local, warp.local.data(), window + tag_of(number), 0, number == 0 ? warp.frame->local_end : 0};
  // Under recursion, several frames have the array.
  for (const Frame* frame = warp.frame; frame != nullptr && number != 0; frame = frame->caller) {
    const std::uint64_t index = number - frame->function->first_array;
    if (index >= frame->function->arrays.size()) continue;
    Region array = region;
    array.low = frame->local_start + frame->function->arrays[index].offset;
    array.high = array.low + frame->function->arrays[index].bytes;
    if (array.holds(address, 1)) return array;
    if (region.high == 0) region = array;
  }
  return region;
}

Region parameter_region(const Grid& grid, Address address) {
  const std::uint64_t number = number_in(address - parameter_window);
  const auto [offset, bytes] = parameter_bounds(grid.kernel, number);
  // Stores to this space are refused before any pointer is used.
  return {Space::parameter, const_cast<std::byte*>(grid.parameters.data()), parameter_window + tag_of(number), offset,
          std::uint64_t{offset} + bytes};
}

std::optional<std::uint32_t> parameter_offset(const Kernel& kernel, Address address, std::uint32_t bytes) {
  const std::uint64_t number = number_in(address - parameter_window);
  const Slot bounds = parameter_bounds(kernel, number);
  const Region region{Space::parameter, nullptr, parameter_window + tag_of(number), bounds.offset,
                      std::uint64_t{bounds.offset} + bounds.bytes};
  if (!region.holds(address, bytes)) return std::nullopt;
  return static_cast<std::uint32_t>(address - region.origin);
}

std::string describe_fault(const Grid& grid, const Attempt& attempt) {
  const auto& [region, address, bytes, alignment, kind] = attempt;
  const char* verb = kind == AccessKind::load ? "reads" : kind == AccessKind::store ? "writes" : "atomically updates";
  const std::optional<Naming> naming = naming_of(grid, attempt);
  if (!naming) return fmt::format("{} {}", verb, describe_nowhere(attempt));
  if (is_released(grid, attempt)) return fmt::format("{} {} after it was freed", verb, naming->name);
  if (!permits(region.space, kind)) return fmt::format("{} {}, which that memory does not allow", verb, naming->name);
  const auto offset = static_cast<std::int64_t>(address - region.origin - region.low);
  const auto size = static_cast<std::int64_t>(region.high - region.low);
  if (region.holds(address, bytes)) {
    return fmt::format(
        "{} {} at a misaligned address: {} bytes at byte offset {}, which needs an address that is a "
        "multiple of {}",
        verb, naming->name, bytes, offset, alignment);
  }
  if (size == 0 && region.space == Space::local) {
    return fmt::format("{} local memory that belongs to no function that is running", verb);
  }
  if (size == 0) return fmt::format("{} {}, which has a size of 0", verb, naming->name);
  const std::int64_t unit = naming->unit_bytes;
  const std::int64_t index = offset < 0 ? (offset + 1) / unit - 1 : std::max(offset, size) / unit;
  return fmt::format("{} {} of {}: {} {}; valid range is 0..{}", verb, offset < 0 ? "before the start" : "past the end",
                     naming->name, naming->unit, index, size / unit - 1);
}

std::string place_meant(const Grid& grid, const Attempt& attempt) {
  const std::optional<Naming> naming = naming_of(grid, attempt);
  return naming && !is_released(grid, attempt) ? unquoted(naming->name) : "";
}

}  // namespace warpsmith::emulator
