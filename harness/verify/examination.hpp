#pragma once

#include <set>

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

  /// Throws a Rejection that holds the case's shape, as does the next.
  void run_case(const Case& test);

  /// Only the emulator can `count`.
  [[nodiscard]] CaseOutcome run_workload(const Case& test, bool count);

  /// Judges what a timed run on the GPU wrote. Throws a `wrong_result`.
  void check_timed(const Case& test, const Outputs& outputs);

  /// One call of the launcher, which nothing judges.
  [[nodiscard]] LaunchPlan call(const CallArguments& arguments);

  /// The names of the kernels that the cases so far have launched.
  [[nodiscard]] const std::set<std::string>& kernels_run() const { return kernels_run_; }

  /// The largest value that a case has given the axis at this position.
  [[nodiscard]] std::int64_t largest_run(std::size_t axis) const { return largest_run_.at(axis); }

 private:
  struct Manner {
    bool is_large = false;  ///< Its tensors stay on the GPU, and the emulator does not look for races.
    bool count = false;
  };

  CaseOutcome run(const Case& test, Manner manner);
  [[nodiscard]] std::optional<CaseOutcome> attempt(const Case& test, Manner manner);

  /// False if the case proves nothing.
  bool check(Oracle& oracle, const Case& test, const Outputs& outputs);

  Bench& bench_;
  Device& device_;
  Evaluation& evaluation_;
  LoadedProgram loaded_;
  std::set<std::string> kernels_run_;
  std::vector<std::int64_t> largest_run_ = std::vector<std::int64_t>(bench_.task.axes.size());
};

/// Adds a line to a list of checks or warnings, unless it is there.
void add_once(std::vector<std::string>& list, const std::string& line);

}  // namespace warpsmith
