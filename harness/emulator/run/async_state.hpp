#pragma once

#include <deque>

#include "harness/emulator/run/addresses.hpp"
#include "harness/emulator/run/mbarrier.hpp"

namespace warpsmith::emulator {

/// Lanes that have looked for the end of a phase in their warp's last turn, in vain.
struct Waiters {
  Mask lanes = 0;
  const Instruction* instruction = nullptr;
  const Mbarrier* mbarrier = nullptr;  ///< Null for the cluster's barrier.
};

/// A warp's lanes at the cluster's barrier.
struct ClusterArrivals {
  Mask open = 0;      ///< Have arrived in the open phase.
  Mask complete = 0;  ///< Arrived in the phase before, and have yet to wait for it.
};

/// What one lane of a cp.async reads.
struct CopySource {
  Located from;
  std::uint32_t bytes = 0;
};

/// A block's copies in flight, and the barriers at which arriving and waiting are two steps.
struct AsyncState {
  std::deque<Mbarrier> mbarriers;
  std::vector<CopyQueue> copies;       ///< Each thread's cp.async.
  std::vector<CopyQueue> bulk_stores;  ///< Each thread's bulk groups.
  PerLane<CopySource> sources;         ///< Of the running cp.async.

  // By warp.
  std::array<Waiters, warp_size> waiters;
  std::array<ClusterArrivals, warp_size> cluster_arrivals;

  std::uint64_t cluster_phase = 0;            ///< Kept by the block of rank 0.
  const Instruction* last_arrival = nullptr;  ///< At an mbarrier, for a finding about its Signal.
  bool has_slept = false;

  /// Before a block starts.
  void reset(const Grid& grid);
};

/// Has the piece land when `queue` is waited for.
void send(const Warp& warp, CopyQueue& queue, const Piece& piece);

void show(const Warp& warp, const Stretch& stretch);

/// After a look at a barrier: `lanes` are done, or must let others run before they look again.
void note_wait(Warp& warp, const Instruction& instruction, Mask lanes, bool is_done, const Mbarrier* mbarrier);

}  // namespace warpsmith::emulator
