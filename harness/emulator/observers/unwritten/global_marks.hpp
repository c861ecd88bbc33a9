#pragma once

#include "harness/emulator/observers/unwritten/marks.hpp"

namespace warpsmith::emulator {

/// The marks of every allocation. One that never held an unwritten value has none, and costs nothing.
class GlobalMarks {
 public:
  explicit GlobalMarks(const Memory& memory) : memory_(memory) {}

  /// Null if the allocation has none.
  [[nodiscard]] Marks* find(Address address) const {
    const std::uint64_t slot = slot_of(address);
    return slot < by_slot_.size() ? by_slot_[slot].load(std::memory_order_acquire) : nullptr;
  }

  /// Any host thread may call this, for the allocations that there were at the last `make_room`.
  [[nodiscard]] Marks& require(Address address);

  void make_room();
  void forget(Address address);
  void forget_all();

 private:
  const Memory& memory_;
  std::vector<std::atomic<Marks*>> by_slot_;
  std::mutex mutex_;
  std::unordered_map<std::uint64_t, Marks> owned_;
};

/// The Site of a line that touches an allocation.
[[nodiscard]] Site site_in(const Allocation& allocation, std::string kernel, int line);

}  // namespace warpsmith::emulator
