#pragma once

#include "harness/emulator/run/scheduler.hpp"

namespace warpsmith::emulator {

/// Runs one block at a time, as an SM would. Its memory is kept from block to block and from launch to launch.
class BlockRunner {
 public:
  enum class State : std::uint8_t { finished, spinning, paused };

  /// Before the first block of a launch.
  void prepare(const Grid& grid, std::vector<Observer*> observers);

  void start(std::uint64_t number);

  /// Goes on for about this many warp instructions at most. Throws Rejection.
  [[nodiscard]] State run(std::uint64_t instructions);

  [[nodiscard]] const Block& block() const { return *block_; }
  [[nodiscard]] std::uint64_t longest_float_chain() const { return longest_float_chain_; }

  /// Of the registers and the threads' places, to recognise a state that has come round again.
  [[nodiscard]] std::uint64_t fingerprint() const;

  /// Throws a Rejection that points at where a block that has not finished is running.
  [[noreturn]] void fail_here(Verdict verdict, const std::string& what);

 private:
  void prepare_warp(Warp& warp, unsigned index);

  std::unique_ptr<Block> block_;
  Block* alone_ = nullptr;
  std::vector<Row> shared_;
  unsigned next_warp_ = 0;
  std::uint64_t longest_float_chain_ = 0;
};

}  // namespace warpsmith::emulator
