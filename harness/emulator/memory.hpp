#pragma once

#include <deque>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "harness/base/launch_shape.hpp"

namespace warpsmith::emulator {

// The generic address space is cut into slots, each with one allocation that starts near its middle. So a shift finds
// the allocation, and even a wild 32-bit index stays nearest to the one that it was meant for.
inline constexpr int slot_bits = 38;
[[nodiscard]] constexpr std::uint64_t slot_of(Address address) { return address >> slot_bits; }
[[nodiscard]] constexpr Address middle_of_slot(std::uint64_t slot) { return (slot * 2 + 1) << (slot_bits - 1); }

/// An allocation is aligned to this and no more, as CUDA promises no more, and lies otherwise than its neighbours.
inline constexpr std::uint64_t allocation_alignment = 256;
[[nodiscard]] constexpr Address start_of_slot(std::uint64_t slot) {
  return middle_of_slot(slot) - (slot % 8 * 2 + 1) * allocation_alignment;
}

[[nodiscard]] constexpr std::uint64_t offset_in_allocation(Address address) {
  return address - start_of_slot(slot_of(address));
}

// The first slots are windows onto the other spaces.
inline constexpr Address shared_window = middle_of_slot(1);
inline constexpr Address local_window = middle_of_slot(2);
inline constexpr Address parameter_window = middle_of_slot(3);
inline constexpr Address function_window = middle_of_slot(4);
inline constexpr Address function_spacing = 16;

/// Zeroed host memory that costs nothing until touched.
class ZeroPages {
 public:
  ZeroPages() = default;
  explicit ZeroPages(std::size_t bytes);

  [[nodiscard]] std::byte* data() const { return data_.get(); }

  /// A huge range still costs nothing until touched.
  void fill(std::size_t offset, std::size_t bytes, std::byte value) const;

 private:
  struct Release {
    std::size_t bytes;
    void operator()(std::byte* data) const;
  };
  std::unique_ptr<std::byte, Release> data_{nullptr, Release{0}};
};

struct Allocation {
  ZeroPages pages;
  std::uint64_t bytes = 0;  ///< 0 once released.
  bool is_constant = false;
  bool is_released = false;
  std::size_t element_bytes = 1;
  std::string name;
  std::uint64_t serial = 0;  ///< Counts allocations. Slots are used again, so they do not tell which is older.
};

/// Global and constant memory.
class Memory {
 public:
  [[nodiscard]] Address allocate(std::size_t bytes, const std::string& name, std::size_t element_bytes,
                                 bool is_constant = false);
  void release(Address address) noexcept;

  /// The allocation in whose slot an address lies, be it in bounds or not. Null if there never was one.
  [[nodiscard]] const Allocation* near(Address address) const {
    const std::uint64_t index = slot_of(address) - first_slot;
    return index < allocations_.size() ? &allocations_[index] : nullptr;
  }

  /// Throws Rejection(memory_error) unless one allocation holds all of the range.
  [[nodiscard]] std::span<std::byte> range(Address address, std::size_t bytes) const;

  void fill(Address address, std::size_t bytes, std::byte value) const;

  /// Every allocation is in a slot below this.
  [[nodiscard]] std::uint64_t slots() const { return first_slot + allocations_.size(); }

 private:
  static constexpr std::uint64_t first_slot = 16;

  std::vector<Allocation> allocations_;
  std::deque<std::uint64_t> released_;
  std::uint64_t last_serial_ = 0;
};

}  // namespace warpsmith::emulator
