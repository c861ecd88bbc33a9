#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace warpsmith::emulator {

/// Puts bytes in their place, or combines them with those that are there.
using Mover = void (*)(std::byte* to, const std::byte* from, std::uint32_t bytes);

void move_bytes(std::byte* to, const std::byte* from, std::uint32_t bytes);

/// Neighbouring bytes of an asynchronous copy.
struct Piece {
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  std::uint32_t bytes = 0;
  Mover move = move_bytes;

  void land() const { move(to, from, bytes); }
};

/// Copies in flight, oldest first. They land as late as a GPU may land them: when something waits for them.
class CopyQueue {
 public:
  void add(const Piece& piece) { pieces_.push_back(piece); }
  void commit() { group_ends_.push_back(end()); }

  /// Stands for all that has been added so far.
  [[nodiscard]] std::uint64_t end() const { return landed_ + pieces_.size(); }

  void land_until(std::uint64_t end);
  void land_all() { land_until(end()); }
  void land_groups_but(std::size_t newest);
  void clear();

 private:
  std::vector<Piece> pieces_;
  std::vector<std::uint64_t> group_ends_;
  std::uint64_t landed_ = 0;
};

}  // namespace warpsmith::emulator
