#include "harness/emulator/observers/unwritten/global_marks.hpp"

namespace warpsmith::emulator {

Marks& GlobalMarks::require(Address address) {
  if (Marks* marks = find(address)) return *marks;
  const std::scoped_lock lock(mutex_);
  Marks& marks = owned_.try_emplace(slot_of(address), memory_.near(address)->bytes, true).first->second;
  by_slot_.at(slot_of(address)).store(&marks, std::memory_order_release);
  return marks;
}

void GlobalMarks::make_room() {
  if (by_slot_.size() < memory_.slots()) by_slot_ = std::vector<std::atomic<Marks*>>(2 * memory_.slots());
  // A module releases its variables without telling the checkers.
  std::erase_if(owned_, [&](const auto& entry) {
    by_slot_[entry.first] = nullptr;
    return memory_.near(start_of_slot(entry.first))->bytes != entry.second.size();
  });
  for (auto& [slot, marks] : owned_) by_slot_[slot] = &marks;
}

void GlobalMarks::forget(Address address) {
  if (owned_.erase(slot_of(address)) > 0) by_slot_[slot_of(address)] = nullptr;
}

void GlobalMarks::forget_all() {
  for (const auto& [slot, marks] : owned_) by_slot_[slot] = nullptr;
  owned_.clear();
}

Site site_in(const Allocation& allocation, std::string kernel, int line) {
  return {std::move(kernel), line, "`" + allocation.name + "`", allocation.element_bytes};
}

}  // namespace warpsmith::emulator
