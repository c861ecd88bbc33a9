#pragma once

#include <span>

#include "harness/emulator/flow.hpp"
#include "harness/emulator/run/warp.hpp"

namespace warpsmith::emulator {

/// A byte of global memory or, with a block, at an offset in that block's shared memory.
struct Place {
  const Block* block = nullptr;
  Address address = 0;
};

/// Part of one lane's register, counted in bytes.
struct RegisterPart {
  Operand row;
  unsigned lane = 0;
  std::uint32_t first = 0;
  std::uint32_t bytes = 0;
};

/// An observer that keeps something beside each value, and so is told of all the ways in which values move.
/// It chooses the instructions that it sees through Warp::followed_rows: all of them, if it sets every bit.
class ValueFollower : public Observer {
 public:
  /// Runs the instruction, in place of its handler.
  virtual void run(Warp& warp, const Instruction& instruction, Mask lanes) = 0;

  /// Before the last instruction of a segment takes effect.
  virtual void end_segment(Warp& warp, const Segment& segment, Mask lanes) = 0;

  /// Once the warp has entered a new frame.
  virtual void open_frame(Warp& warp) = 0;

  /// A warp has met a fault. The follower may throw one that explains it.
  virtual void before_fault(const Finding& finding) = 0;

  virtual void copy_lanes(const Warp& warp, Operand from, Operand to, Mask lanes) = 0;

  /// Offsets count from the start of a lane's stack.
  virtual void copy_local(const Warp& warp, Mask lanes, Slot from, std::uint32_t to) = 0;
  virtual void fill_local(const Warp& warp, Mask lanes, Slot to) = 0;

  /// Transfers that are no plain Access. With `combines`, the old contents count too.
  virtual void copy(const Warp& warp, const Instruction& instruction, unsigned lane, Place to, Place from,
                    std::uint32_t bytes, bool combines) = 0;
  virtual void fill(Place to, std::uint32_t bytes) = 0;

  /// Whether it needs `fetch` for any of these bytes of the block's shared memory.
  [[nodiscard]] virtual bool follows_shared(std::uint32_t offset, std::uint32_t bytes) const = 0;

  /// An instruction that `steers` has read shared memory into one of its results, with no Access.
  virtual void fetch(const Warp& warp, const Instruction& instruction, RegisterPart to, std::uint32_t offset) = 0;

  /// A load whose fault was accepted has given a lane garbage from byte `inside` on.
  virtual void load_outside(const Warp& warp, const Instruction& instruction, unsigned lane, std::uint32_t inside,
                            const std::string& place) = 0;
};

[[nodiscard]] inline ValueFollower* follower_among(std::span<Observer* const> observers) {
  for (Observer* observer : observers) {
    if (auto* follower = dynamic_cast<ValueFollower*>(observer)) return follower;
  }
  return nullptr;
}

[[nodiscard]] inline bool is_followed(const Warp& warp, const Instruction& instruction) {
  return (instruction.rows & warp.followed_rows) != 0;
}

inline void execute(Warp& warp, const Instruction& instruction, Mask lanes) {
  if (is_followed(warp, instruction)) [[unlikely]] {
    warp.block->follower->run(warp, instruction, lanes);
  } else {
    instruction.run(warp, instruction, lanes);
  }
}

inline void follow_lanes(const Warp& warp, Operand from, Operand to, Mask lanes) {
  if ((warp.followed_rows & ~hazard_row) != 0) warp.block->follower->copy_lanes(warp, from, to, lanes);
}

inline void follow_copy(const Warp& warp, const Instruction& instruction, unsigned lane, Place to, Place from,
                        std::uint32_t bytes, bool combines = false) {
  if (ValueFollower* follower = warp.block->follower)
    follower->copy(warp, instruction, lane, to, from, bytes, combines);
}

inline void follow_fill(const Warp& warp, Place to, std::uint32_t bytes) {
  if (ValueFollower* follower = warp.block->follower) follower->fill(to, bytes);
}

}  // namespace warpsmith::emulator
