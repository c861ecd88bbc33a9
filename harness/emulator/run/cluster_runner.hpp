#pragma once

#include "harness/emulator/run/block_runner.hpp"

namespace warpsmith::emulator {

/// Runs one cluster at a time, its blocks in turns. Without clusters, that is one block.
class ClusterRunner {
 public:
  using State = BlockRunner::State;

  /// The runners are prepared, and stand in the order of their ranks.
  explicit ClusterRunner(std::vector<BlockRunner*> runners);

  void start(Dim3 place);

  /// Each block goes on for about this many warp instructions at most. Throws Rejection.
  [[nodiscard]] State run(std::uint64_t instructions);

  /// Has `run` return soon after a block has polled global memory so many times more; with 0, not.
  void pause_after_polls(std::uint32_t polls);

  // Of all its blocks together.
  [[nodiscard]] std::uint64_t instructions() const;
  [[nodiscard]] std::uint64_t changes() const;
  [[nodiscard]] bool has_polled_global() const;
  [[nodiscard]] std::uint64_t fingerprint() const;

  /// For a cluster that spins in a cycle: goes round once more, to see whether it looks at anything.
  [[nodiscard]] bool only_sleeps();

  /// If a thread waits for an mbarrier or the cluster's barrier, throws a Rejection that says what that lacks.
  void blame_barrier() const;

  /// Throws a Rejection that points at where a block that has not finished is running.
  [[noreturn]] void fail_here(Verdict verdict, const std::string& what);

 private:
  [[nodiscard]] State give_turns(std::uint64_t instructions);

  std::vector<BlockRunner*> runners_;
  std::vector<Block*> blocks_;
  std::uint32_t idle_rounds_ = 0;
};

}  // namespace warpsmith::emulator
