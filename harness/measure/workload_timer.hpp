#pragma once

#include <map>
#include <optional>

#include "harness/measure/profile.hpp"
#include "harness/verify/examination.hpp"

namespace warpsmith {

/// Times a candidate against the baseline, on a workload that it has just passed.
class WorkloadTimer {
 public:
  explicit WorkloadTimer(Bench& bench) : bench_(bench) {}

  /// From the counts of the run that was checked.
  [[nodiscard]] WorkloadProfile model(CaseOutcome checked, const Program& candidate, TrustedProgram& baseline);

  /// On the GPU, interleaved with the baseline. Throws a Rejection if a timed run's results are wrong.
  [[nodiscard]] WorkloadProfile measure(const Case& checked, const Program& candidate, Examination& examination,
                                        TrustedProgram& baseline);

 private:
  [[nodiscard]] WorkloadProfile emulate(const Program& program, const Case& test, std::uint64_t max_blocks);
  void add_speed_of_light(WorkloadProfile& profile, const Axes& axes);

  Bench& bench_;
  std::map<std::string, Timing> baseline_times_;
};

}  // namespace warpsmith
