#pragma once

#include "harness/base/launch_shape.hpp"
#include "harness/emulator/code.hpp"

namespace warpsmith::emulator {

enum class AccessKind : std::uint8_t { load, store, atomic };

/// How the lanes' addresses lie to each other. An address register usually keeps its spread while its value moves,
/// so what follows from a spread is worked out once.
struct Spread {
  static constexpr unsigned run_lanes = 8;
  static constexpr std::int32_t irregular = -1;

  alignas(32) PerLane<std::int32_t> distances{};  ///< From the first lane that is on; 0 for those that are off.
  Mask lanes = 0;
  std::int32_t lowest = 0;
  std::int32_t highest = 0;
  std::uint32_t all_bits = 0;         ///< Of all distances together, for their alignment.
  std::int32_t step = irregular;      ///< From each lane to the next, if all are on and it is always the same.
  std::int32_t run_step = irregular;  ///< The same, within each run of lanes.
  std::uint64_t version = 0;          ///< Differs whenever the rest does, within a launch on one runner.
};

struct Offsets {
  std::uint32_t first = 0;
  const Spread* spread = nullptr;

  std::uint32_t operator[](unsigned lane) const { return first + static_cast<std::uint32_t>(spread->distances[lane]); }
};

/// One warp's access to one allocation, or to its block's shared memory. In bounds, aligned, and about to happen.
struct Access {
  Access(const Instruction& by, AccessKind how) : instruction(by), kind(how) {}

  const Instruction& instruction;
  AccessKind kind;
  Space space = Space::generic;

  bool continues = false;  ///< The same instruction has just accessed another allocation in this space.
  Mask lanes = 0;
  Address origin = 0;                 ///< Of offset 0, in global and constant memory.
  std::byte* host = nullptr;          ///< Of offset 0.
  std::uint32_t lane_stride = 0;      ///< In local memory, what each lane adds to its offset.
  const std::byte* stored = nullptr;  ///< For a store, the lanes' values one after another.

  Offsets offsets;  ///< Lanes that are off repeat the first that is on.
};

/// Watches the blocks that one BlockRunner runs, one after another. It may throw a Rejection, and changes nothing.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void begin_block(const Block& /*block*/) {}
  virtual void end_block(const Block& /*block*/) {}
  virtual void access(const Warp& /*warp*/, const Access& /*access*/) {}
  virtual void fence(const Warp& /*warp*/, Mask /*lanes*/, Ordering /*ordering*/) {}

  /// These lanes ran __syncwarp, a shuffle or a vote together.
  virtual void sync_lanes(const Warp& /*warp*/, Mask /*lanes*/) {}

  /// Warps arrive at a barrier one by one, and those that wait there pass it together.
  virtual void arrive(const Warp& /*warp*/, unsigned /*barrier*/) {}
  virtual void pass_barrier(const Block& /*block*/, unsigned /*barrier*/, Mask /*waiting_warps*/) {}
};

}  // namespace warpsmith::emulator
