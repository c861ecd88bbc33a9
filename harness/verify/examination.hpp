#pragma once

#include "harness/verify/bench.hpp"

namespace warpsmith {

struct CaseOutcome {
  Case test;  ///< As run: its values are milder than asked for if the baseline overflows on those.
  LaunchPlan plan;
  std::vector<emulator::LaunchCounters> counts;
};

/// One candidate on one device. It stays loaded from case to case, so that a remembered answer fails.
class Examination {
 public:
  /// Progress is recorded in `evaluation`.
  Examination(Bench& bench, const Program& program, Device& device, Evaluation& evaluation);

  /// Throws a Rejection that holds the case's shape.
  CaseOutcome run(const Case& test, bool count = false);

  [[nodiscard]] LoadedProgram& loaded() { return loaded_; }

  /// Judges what a workspace holds after a call on this case. False if the case proves nothing.
  bool check(const Case& test, const Workspace& workspace);

 private:
  Bench& bench_;
  Device& device_;
  Evaluation& evaluation_;
  LoadedProgram loaded_;
};

/// Adds a line to a list of checks or warnings, unless it is there.
void add_once(std::vector<std::string>& list, const std::string& line);

}  // namespace warpsmith
