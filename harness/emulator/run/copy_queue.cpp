#include "harness/emulator/run/copy_queue.hpp"

#include <algorithm>
#include <cstring>

namespace warpsmith::emulator {

void move_bytes(std::byte* to, const std::byte* from, std::uint32_t bytes) { std::memmove(to, from, bytes); }

void CopyQueue::land_until(std::uint64_t end) {
  if (end <= landed_) return;
  const auto last = pieces_.begin() + static_cast<std::ptrdiff_t>(end - landed_);
  std::for_each(pieces_.begin(), last, [](const Piece& piece) { piece.land(); });
  pieces_.erase(pieces_.begin(), last);
  landed_ = end;
}

void CopyQueue::land_groups_but(std::size_t newest) {
  if (group_ends_.size() <= newest) return;
  const auto kept = group_ends_.end() - static_cast<std::ptrdiff_t>(newest);
  land_until(kept[-1]);
  group_ends_.erase(group_ends_.begin(), kept);
}

void CopyQueue::clear() {
  pieces_.clear();
  group_ends_.clear();
  landed_ = 0;
}

}  // namespace warpsmith::emulator
