#pragma once

#include <deque>
#include <map>

#include "harness/emulator/counters.hpp"
#include "harness/emulator/run/warp.hpp"

namespace warpsmith::emulator {

/// Finds how deep one block's pipeline of asynchronous copies is. A warp's stage is its reading of shared memory
/// between two waits; a copy that began some stages before the wait for it has had that long to arrive.
class CopyWaitCounter {
 public:
  void begin_block();
  void read_shared(const Warp& warp) {
    Progress& own = warps_[warp.index];
    own.stages += own.has_waited ? 1 : 0;
    own.has_waited = false;
  }

  // cp.async, by groups.
  void begin_copy(const Warp& warp, Counters& line) { warps_[warp.index].open = &line; }
  void commit(const Warp& warp);
  void wait_for_groups(const Warp& warp, std::uint32_t newest);

  // Copies that an mbarrier counts. Without a line, they are the warp's latest cp.async.
  void begin_copy(const Warp& warp, const Signal& signal, Counters* line);
  void await(const Warp& warp, const Signal& signal);

 private:
  struct Batch {
    Counters* line = nullptr;  ///< Null if it has no copies.
    std::uint32_t stages = 0;
  };

  struct Progress {
    std::uint32_t stages = 0;
    bool has_waited = false;
    Counters* open = nullptr;
    std::deque<Batch> groups;
  };

  struct Phase {
    std::uint64_t number = 0;
    Counters* line = nullptr;
    PerLane<std::uint32_t> stages{};  ///< Of each warp, when the last copy began.
    Mask waited = 0;
  };

  void count_wait(const Warp& warp, const Batch& batch);

  std::vector<Progress> warps_{warp_size};
  std::map<std::uint32_t, Phase> phases_;  ///< By the mbarrier's offset.

  /// The emulator fills a pipeline and then drains it, where a GPU keeps it full. So the deepest seen counts.
  std::map<const Counters*, std::uint32_t> depths_;
};

}  // namespace warpsmith::emulator
