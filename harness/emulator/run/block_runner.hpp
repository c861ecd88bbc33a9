#pragma once

#include "harness/emulator/run/async_state.hpp"
#include "harness/emulator/run/scheduler.hpp"

namespace warpsmith::emulator {

/// Runs one block at a time, as an SM would. Its memory is kept from block to block and from launch to launch.
class BlockRunner {
 public:
  /// Of several blocks, the greatest is that of all.
  enum class State : std::uint8_t { finished, spinning, paused };

  /// Before the first block of a launch.
  void prepare(const Grid& grid, std::vector<Observer*> observers);

  /// As the block of its rank in the cluster at this place. Observers are not told.
  void start(Dim3 cluster);

  /// Goes on for about this many warp instructions at most. Throws Rejection.
  [[nodiscard]] State run(std::uint64_t instructions);

  /// Once all blocks of its cluster have run.
  void finish();

  /// Whether all that its last turn did was to look at mbarriers or the cluster's barrier, in vain.
  [[nodiscard]] bool only_waits() const;

  [[nodiscard]] Block& block() const { return *block_; }
  [[nodiscard]] std::uint64_t longest_float_chain() const { return longest_float_chain_; }

  /// Of the registers and the threads' places, to recognise a state that has come round again.
  [[nodiscard]] std::uint64_t fingerprint() const;

  /// Throws a Rejection that points at where a block that has not finished is running.
  [[noreturn]] void fail_here(Verdict verdict, const std::string& what);

 private:
  void prepare_warp(Warp& warp, unsigned index);
  void place_block(Dim3 cluster);
  [[nodiscard]] State run_warps();
  [[nodiscard]] Warp& warp_in_turn(std::size_t turn);
  void look_for_race();

  std::unique_ptr<Block> block_;
  AsyncState async_;
  std::vector<Row> shared_;
  unsigned turn_ = 0;
  std::uint64_t longest_float_chain_ = 0;
};

}  // namespace warpsmith::emulator
