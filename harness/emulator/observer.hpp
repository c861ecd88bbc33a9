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

/// One phase of an mbarrier, or of the cluster's barrier.
struct Signal {
  static constexpr std::uint32_t cluster_barrier = ~0U;

  const Block* owner = nullptr;  ///< For the cluster's barrier, the block of rank 0.
  std::uint32_t offset = 0;      ///< In the owner's shared memory, or `cluster_barrier`.
  std::uint64_t phase = 0;       ///< Keeps growing when the mbarrier is initialised again.
};

/// What ends an access. Most end with their instruction; the rest only for the threads that wait, and those after them.
enum class Completion : std::uint8_t {
  at_once,
  copy_group,    ///< cp.async.wait_group
  bulk_group,    ///< cp.async.bulk.wait_group
  matrix_group,  ///< wgmma.wait_group, by any warp of the warpgroup.
  signal,        ///< A wait for a phase of an mbarrier.
};

/// One warp's access to one allocation, or to one block's shared memory. In bounds, aligned, and about to happen.
struct Access {
  Access(const Instruction& by, AccessKind how) : instruction(by), kind(how) {}

  const Instruction& instruction;
  AccessKind kind;
  Space space = Space::generic;
  Completion completion = Completion::at_once;  ///< Or `copy_group`.

  bool continues = false;     ///< The same instruction has just accessed another allocation in this space.
  bool is_warp_wide = false;  ///< As ldmatrix is: the lanes meet for it, and its data belongs to no one of them.
  Mask lanes = 0;
  const Block* owner = nullptr;       ///< Whose shared memory it is. Null may stand for the warp's own block.
  Address origin = 0;                 ///< Of offset 0, in global and constant memory.
  std::byte* host = nullptr;          ///< Of offset 0.
  std::uint32_t lane_stride = 0;      ///< In local memory, what each lane adds to its offset.
  const std::byte* stored = nullptr;  ///< For a store, the lanes' values one after another.

  Offsets offsets;  ///< Lanes that are off repeat the first that is on.
};

/// One thread's access to neighbouring bytes, in a bulk copy or a wgmma. In bounds, and shown when it is issued.
struct Stretch {
  const Instruction& instruction;
  unsigned lane = 0;
  AccessKind kind = AccessKind::load;
  Space space = Space::shared;
  const Block* owner = nullptr;  ///< Whose shared memory it is. Null may stand for the warp's own block.
  Address start = 0;             ///< A global address, or an offset in the owner's shared memory.
  std::uint32_t bytes = 0;
  std::byte* host = nullptr;          ///< Of `start`.
  const std::byte* stored = nullptr;  ///< For a store, its bytes if they are known.
  Completion completion = Completion::at_once;
  Signal signal;  ///< The phase that counts its bytes, for Completion::signal.
};

/// Watches the blocks that one BlockRunner runs, one after another. It may throw a Rejection, and changes nothing.
/// A cluster's blocks run on one host thread: all begin before any runs, and end after all have run.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void begin_block(const Block& /*block*/) {}
  virtual void end_block(const Block& /*block*/) {}
  virtual void access(const Warp& /*warp*/, const Access& /*access*/) {}
  virtual void transfer(const Warp& /*warp*/, const Stretch& /*stretch*/) {}
  virtual void fence(const Warp& /*warp*/, Mask /*lanes*/, Ordering /*ordering*/) {}

  /// fence.proxy.async, which lets bulk copies and wgmma see what ordinary stores wrote to shared memory.
  virtual void fence_proxy(const Warp& /*warp*/, Mask /*lanes*/) {}

  /// These lanes ran __syncwarp together.
  virtual void sync_lanes(const Warp& /*warp*/, Mask /*lanes*/) {}

  /// These lanes ran a shuffle, a vote or the like together, which is no barrier for memory.
  virtual void meet_lanes(const Warp& /*warp*/, Mask /*lanes*/) {}

  /// Warps arrive at a barrier one by one, and those that wait there pass it together.
  virtual void arrive(const Warp& /*warp*/, unsigned /*barrier*/) {}
  virtual void pass_barrier(const Block& /*block*/, unsigned /*barrier*/, Mask /*waiting_warps*/) {}

  /// Closes a group of the lanes' accesses of this kind.
  virtual void commit_group(const Warp& /*warp*/, Mask /*lanes*/, Completion /*kind*/) {}

  /// All but the `newest` groups have ended or, with `only_reads`, have read their sources.
  virtual void wait_groups(const Warp& /*warp*/, Mask /*lanes*/, Completion /*kind*/, std::uint32_t /*newest*/,
                           bool /*only_reads*/) {}

  /// An arrival that releases what the lanes have done.
  virtual void signal(const Warp& /*warp*/, Mask /*lanes*/, const Signal& /*signal*/) {}

  /// The phase will not end before the lanes' cp.async so far have.
  virtual void signal_copies(const Warp& /*warp*/, Mask /*lanes*/, const Signal& /*signal*/) {}

  /// The lanes saw the phase complete. It is the last that has.
  virtual void await(const Warp& /*warp*/, Mask /*lanes*/, const Signal& /*signal*/) {}
};

}  // namespace warpsmith::emulator
