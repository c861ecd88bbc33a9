#pragma once

#include <map>
#include <optional>

#include "harness/compile/rival_library.hpp"
#include "harness/measure/profile.hpp"
#include "harness/verify/examination.hpp"

namespace warpsmith {

/// Times a candidate against the baseline, on a workload that it has just passed.
class WorkloadTimer {
 public:
  explicit WorkloadTimer(Bench& bench) : bench_(bench) {}

  /// From the counts of the run that was checked.
  [[nodiscard]] WorkloadProfile model(CaseOutcome checked, const Program& candidate, TrustedProgram& baseline);

  /// On the GPU, interleaved with the baseline. `emulated` is what the emulator made of it, if anything. Throws a
  /// Rejection if a timed run's results are wrong.
  [[nodiscard]] WorkloadProfile measure(const Case& checked, Examination& examination, TrustedProgram& baseline,
                                        std::optional<WorkloadProfile> emulated, CounterTier tier);

  /// On the GPU, interleaved with a rival. Empty, with a warning, if that fails; a Rejection is the candidate's.
  [[nodiscard]] std::optional<RivalProfile> measure(const Case& checked, Examination& examination, const Rival& rival,
                                                    std::vector<std::string>& warnings);

 private:
  [[nodiscard]] Timing model_in_full(const Program& program, const Case& test);
  [[nodiscard]] const RivalLibrary& library_of(const Rival& rival);
  void add_speed_of_light(WorkloadProfile& profile, const Axes& axes);

  Bench& bench_;
  std::map<std::string, Timing> baseline_times_;
  std::map<std::string, RivalLibrary> rivals_;
  std::map<std::string, Rejection> unbuilt_rivals_;
};

}  // namespace warpsmith
