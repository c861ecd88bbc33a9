#pragma once

#include <memory>
#include <span>
#include <vector>

#include "harness/emulator/lanes.hpp"

namespace warpsmith::emulator::races {

/// What these lanes of an actor did before this time.
struct Fact {
  std::uint32_t actor = 0;
  std::uint32_t time = 0;
  Mask lanes = 0;

  bool operator==(const Fact&) const = default;
};

/// A vector clock over every thread of a launch.
///
/// A flat one would make a look-back over n blocks cost n squared. This is a tree by block that never changes, so
/// copies share it, and a join visits only the branches in which the two differ.
class Knowledge {
 public:
  Knowledge() = default;
  Knowledge(std::uint32_t block, std::vector<Fact> facts);

  void join(const Knowledge& other) {
    if (other.root_ && other.root_ != root_) root_ = joined(root_, other.root_);
  }

  [[nodiscard]] bool empty() const { return !root_; }

  /// In order of their actors.
  [[nodiscard]] std::span<const Fact> about(std::uint32_t block) const;

  /// True only of copies.
  bool operator==(const Knowledge&) const = default;

 private:
  struct Node;
  using Tree = std::shared_ptr<const Node>;

  [[nodiscard]] static Tree joined(const Tree& a, const Tree& b);

  Tree root_;
};

/// The lanes of an actor whose actions at this time are among the facts.
[[nodiscard]] Mask lanes_in(std::span<const Fact> facts, std::uint32_t actor, std::uint32_t time);

}  // namespace warpsmith::emulator::races
