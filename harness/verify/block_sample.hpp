#pragma once

#include "harness/verify/bench.hpp"

namespace warpsmith {

/// A few blocks of each launch of a workload, in the emulator, where all of them would take too long.
class BlockSample {
 public:
  /// Inputs that would take long to draw on the host are left as zeros.
  BlockSample(Bench& bench, const Program& program, const Case& test);

  /// Throws a `race` or a `memory_error` of the first launch, and returns whether it could look. Any of that launch's
  /// blocks might run first on a GPU too. Later launches read what the missing blocks should have written, so their
  /// faults prove nothing.
  [[nodiscard]] bool check();

  /// With counters scaled up to all blocks. Empty if the emulator cannot run them.
  [[nodiscard]] std::optional<WorkloadProfile> profile();

 private:
  /// The plan points into `loaded_`.
  [[nodiscard]] LaunchPlan run(const emulator::Settings& settings);

  Bench& bench_;
  const Program& program_;
  Case test_;
  std::optional<Workspace> workspace_;
  std::optional<LoadedProgram> loaded_;
  bool has_real_inputs_ = false;
};

}  // namespace warpsmith
