#pragma once

#include "harness/base/launch_shape.hpp"
#include "harness/emulator/code.hpp"

namespace warpsmith::emulator {

enum class AccessKind : std::uint8_t { load, store, atomic };

/// Either of the first two implies that all 32 lanes are on.
enum class Pattern : std::uint8_t { contiguous, uniform, scattered };

/// One warp's access to one allocation, or to its block's shared memory. In bounds, aligned, and about to happen.
struct Access {
  Access(const Instruction& by, AccessKind how) : instruction(by), kind(how) {}

  const Instruction& instruction;
  AccessKind kind;
  Space space = Space::generic;
  Pattern pattern = Pattern::scattered;
  bool continues = false;  ///< The same instruction has just accessed another allocation in this space.
  Mask lanes = 0;
  Address origin = 0;                 ///< Of offset 0, in global and constant memory.
  std::byte* host = nullptr;          ///< Of offset 0.
  std::uint32_t lane_stride = 0;      ///< In local memory, what each lane adds to its offset.
  const std::byte* stored = nullptr;  ///< For a store, the lanes' values one after another.

  /// Lanes that are off repeat the first that is on. Left unset here, because every access makes one of these.
  alignas(32) PerLane<std::uint32_t> offsets;
};

/// Watches the blocks that one BlockRunner runs, one after another. It may throw a Rejection, and changes nothing.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void begin_block(const Block& /*block*/) {}
  virtual void access(const Warp& /*warp*/, const Access& /*access*/) {}
  virtual void fence(const Warp& /*warp*/, Mask /*lanes*/, Ordering /*ordering*/) {}

  /// These lanes ran __syncwarp, a shuffle or a vote together.
  virtual void sync_lanes(const Warp& /*warp*/, Mask /*lanes*/) {}

  /// Warps arrive at a barrier one by one, and those that wait there pass it together.
  virtual void arrive(const Warp& /*warp*/, unsigned /*barrier*/) {}
  virtual void pass_barrier(const Block& /*block*/, unsigned /*barrier*/, Mask /*waiting_warps*/) {}
};

}  // namespace warpsmith::emulator
