#pragma once

#include <map>
#include <optional>

#include "harness/compile/rival_library.hpp"
#include "harness/evaluator.hpp"
#include "harness/measure/needed_work.hpp"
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

  /// Adds what Job::declared_size and Job::disassemble ask for, to an evaluation whose workloads have been timed.
  void add_details(const Job& job, const Program& candidate, TrustedProgram& baseline, Evaluation& evaluation);

  /// From a few blocks of each launch, of which nothing is checked. Empty if they cannot be run.
  [[nodiscard]] std::optional<WorkloadProfile> model_sample(const Program& candidate, const Program& baseline,
                                                            const Case& test);

 private:
  struct BaselineTime {
    std::string compiler;
    Case test;
    Timing time;
  };

  [[nodiscard]] Timing baseline_time(const Program& baseline, const Case& test);
  [[nodiscard]] const RivalLibrary& library_of(const Rival& rival);
  void add_speed_of_light(WorkloadProfile& profile, const Axes& axes);

  Bench& bench_;
  std::vector<BaselineTime> baseline_times_;
  std::map<std::string, NeededWork> needed_work_;  ///< By shape.
  std::map<std::string, RivalLibrary> rivals_;
  std::map<std::string, Rejection> unbuilt_rivals_;
};

}  // namespace warpsmith
