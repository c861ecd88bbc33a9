#pragma once

#include "harness/verify/oracle/oracle.hpp"

namespace warpsmith {

/// Stands for the error of a wrong integer, a NaN or a lost value, since JSON has no infinity.
inline constexpr double boundless_error = 1e30;

/// Judges one file's outputs from case to case, and keeps what its Evaluation says of accuracy and precision.
class Grader {
 public:
  Grader(const Task& task, const Program& candidate, TrustedProgram& baseline, Evaluation& evaluation);

  /// Throws a `wrong_result`. False if the case proves nothing.
  bool check(Oracle& oracle, const Case& test, const Outputs& outputs);

  /// Kinds of value that this file should meet besides the task's usual ones.
  [[nodiscard]] std::vector<Values> further_values() const;

  /// Kinds at the ends of the range and the precision that the baseline has. A few tiny cases are enough for these.
  [[nodiscard]] std::vector<Values> range_values() const;
  [[nodiscard]] std::vector<WantedCase> range_cases(std::uint64_t seed) const;

  /// Adds the baseline's error, if it was this oracle that judged the closest case.
  void finish(Oracle& host_oracle);

 private:
  [[nodiscard]] bool only_compares() const;
  void look_at_small_values(Oracle& oracle, const Case& test, const Outputs& outputs);

  const Task& task_;
  Evaluation& evaluation_;
  Arithmetic arithmetic_;
  Arithmetic baseline_arithmetic_;
  std::vector<Lowering> lowerings_;
  bool is_baseline_ = false;
  bool looks_at_small_values_ = true;

  struct Closest {
    const Oracle* oracle = nullptr;
    Case test;
    Judgement judgement;
  };
  Closest closest_;
};

}  // namespace warpsmith
