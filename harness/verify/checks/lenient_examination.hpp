#pragma once

#include "harness/verify/examination.hpp"

namespace warpsmith {

/// Runs cases on inputs that a task allows but that its author may never have thought of. So a failure counts only if
/// the task's own source passes, and after one that does not count the file is loaded afresh. Always in the emulator.
class LenientExamination {
 public:
  explicit LenientExamination(const Subject& subject) : subject_(subject) {}

  struct Failure {
    FailedCalls calls;
    Accuracy accuracy;  ///< Of a `wrong_result`.

    /// False only of a result that is wrong by less than so many times the limit.
    [[nodiscard]] bool exceeds(double times) const {
      return calls.finding.verdict != Verdict::wrong_result || accuracy.error > times * accuracy.limit;
    }
  };

  /// Empty unless the file fails and the baseline does not. The baseline itself fails on its own account.
  [[nodiscard]] std::optional<Failure> try_case(const Case& test, ReadCounts* reads = nullptr);

  /// Throws FailedCalls.
  [[noreturn]] void reject(const Failure& failure) const;

  /// Whether the last case ran and was right.
  [[nodiscard]] bool has_passed() const { return has_passed_; }

 private:
  [[nodiscard]] bool is_the_files_own(const CallRecord& record) const;

  const Subject& subject_;
  Evaluation scratch_;
  std::optional<Examination> examination_;
  double work_left_ = 16e6;  ///< In warp instructions. Only a task of large fixed tiles uses it up.
  bool has_passed_ = false;
};

}  // namespace warpsmith
