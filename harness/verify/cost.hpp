#pragma once

#include <optional>

#include "harness/compile/call_glue.hpp"
#include "harness/compile/program.hpp"
#include "harness/emulator/emulator.hpp"
#include "harness/launch/loaded_program.hpp"

namespace warpsmith {

/// What one call does, scaled up from a few of its blocks.
struct Cost {
  double warp_instructions = 0;
  double flops = 0;
  double longest_float_chain = 0;
  double tensor_operations = 0;  ///< On integers too.
  double tensor_us = 0;          ///< What those take at the device's peaks.
};

/// Tells what a program costs at any shape, by running a sample of its blocks on zeros in an emulator of its own.
class CostSampler {
 public:
  static constexpr std::uint64_t usual_most_run = 100'000'000;

  CostSampler(const Task& task, const Program& program, Precision precision, const DeviceSpec& device,
              bool may_keep_state);

  /// May be infinite if the call takes more than `instruction_limit`, or the blocks that run more than `most_run`.
  /// Empty if it faults, which proves nothing, since the data are not real.
  [[nodiscard]] std::optional<Cost> at(const Axes& axes, std::uint64_t instruction_limit,
                                       std::uint64_t most_run = usual_most_run);

 private:
  [[nodiscard]] Cost run(const Axes& axes, std::uint64_t instruction_limit, std::uint64_t most_run,
                         std::uint64_t max_blocks);

  const Task& task_;
  const Program& program_;
  Precision precision_;
  bool may_keep_state_;  ///< A sample would then leave it in a state that no whole call does.
  std::unique_ptr<emulator::Emulator> emulator_;
  std::unique_ptr<LoadedProgram> loaded_;  ///< Kept while no call fails.
};

}  // namespace warpsmith
