#pragma once

#include "harness/evaluator.hpp"
#include "harness/verify/checks/coverage.hpp"
#include "harness/verify/examination.hpp"

namespace warpsmith {

/// Takes one compiled file through every check, cheapest first. docs/verdict.md has the order.
class Inquiry {
 public:
  Inquiry(Bench& bench, const Job& job, const Program& program, Evaluation& evaluation);

  /// One outcome for each workload, or none if the job names its calls. Throws a Rejection, which is FailedCalls if a
  /// call is at fault.
  [[nodiscard]] std::vector<CaseOutcome> run();

  [[nodiscard]] const Subject& subject() const { return subject_; }

  /// On the device that gives the times, once `run` has returned.
  [[nodiscard]] Examination& examination() { return examination_.value(); }

 private:
  void emulate_before_gpu();
  void examine_small_cases(Examination& examination);
  void try_earlier_failures(const Grader& grader);
  [[nodiscard]] std::vector<CaseOutcome> examine_workloads();
  void steer_toward_gaps(Examination& examination);
  [[nodiscard]] bool fits(const Examination& examination, const Axes& axes) const;
  void note_launches(const CaseOutcome& outcome);

  Bench& bench_;
  const Job& job_;
  Evaluation& evaluation_;
  emulator::ptx::Unit ptx_;
  Coverage coverage_;
  Subject subject_;
  std::vector<Case> aimed_;
  std::optional<Examination> examination_;
  bool is_emulated_ = true;  ///< The emulator can run it.
  bool has_tried_earlier_failures_ = false;
};

}  // namespace warpsmith
