#pragma once

#include <list>
#include <memory>

#include "harness/evaluation.hpp"
#include "harness/verify/error_rule.hpp"
#include "harness/verify/indices.hpp"
#include "harness/verify/score.hpp"

namespace warpsmith {

/// What outputs and scratch hold when a case's call begins. NaN shows in sums, a large number in maxima.
[[nodiscard]] std::byte garbage_for(const Case& test);

[[nodiscard]] Arithmetic arithmetic_of(TrustedProgram& program);

/// How an output is scored.
struct Yardstick {
  std::size_t output = 0;
  Bound bound;
  std::size_t row_length = 1;  ///< The elements that share a scale.
  bool has_slack = false;      ///< The scale takes in the sensitivity.
};

/// Of outputs that pass, and for the one that came closest to its limit.
struct Judgement {
  Accuracy accuracy;
  Yardstick yardstick;
  bool needs_permission = false;  ///< Some output passes only since the task permits a lower precision.
};

/// How elements fare that are far smaller than their row, when each is judged by its own size.
struct SmallValues {
  bool are_exact = true;
  std::string warning;  ///< If they are not, and the baseline's are.
};

/// Judges outputs against the task's fp64 reference, or else against its baseline. What it works out is kept for the
/// next candidate if its processor's memory is private. Otherwise it exists only while `judge` runs.
class Oracle {
 public:
  /// Called before one of the task's programs runs, to set the device's limits.
  using Prepare = std::function<void(const Axes&)>;

  Oracle(const Task& task, TrustedProgram& baseline, TrustedProgram* reference, Budget& budget,
         std::unique_ptr<Processor> processor, Prepare prepare);

  [[nodiscard]] Processor& processor() const { return *processor_; }

  /// Throws a `wrong_result`. Empty if the values are beyond what the baseline handles, so the case proves nothing.
  /// `file` is the arithmetic that made the outputs. An output with no elements is passed over.
  [[nodiscard]] std::optional<Judgement> judge(const Case& test, const Outputs& outputs, const Arithmetic& file = {});

  /// For outputs that have passed. It looks only at small cases with plain values.
  [[nodiscard]] SmallValues judge_small_values(const Case& test, const Outputs& outputs, const Arithmetic& file);

  /// Of one of the outputs, by any yardstick. Only where the processor's memory is private.
  [[nodiscard]] double error_of(const Case& test, const Outputs& outputs, const Yardstick& yardstick);

  /// By the same yardstick. Empty if the baseline fails to run, or its error is infinite.
  [[nodiscard]] std::optional<double> baseline_error(const Case& test, const Judgement& judgement);

  /// Only where the processor's memory is private.
  [[nodiscard]] Outputs truth(const Case& test) { return known(test).truth; }

  [[nodiscard]] std::size_t baseline_reads_back(const Case& test);
  [[nodiscard]] StreamConduct baseline_conduct(const Case& test);

  /// The share of an element's scale that honest code stays under: 0 for exact integers, and empty where elements
  /// cannot be judged one by one.
  [[nodiscard]] std::optional<double> tolerance(const Tensor& output, const Axes& axes);

  /// The most memory that `judge` takes.
  [[nodiscard]] double bytes_needed(const Axes& axes) const;

 private:
  struct Known {
    Case test;
    Outputs truth;
    std::map<double, Outputs> slack;  ///< By the nudge that found it.
    std::map<std::tuple<std::size_t, double, std::size_t>, double>
        baseline_errors;  ///< By output, nudge and row length.
  };

  /// One output in one call of `judge`.
  class Trial;

  [[nodiscard]] Known& known(const Case& test);
  [[nodiscard]] Outputs true_outputs(const Case& test, const Disturbance& disturbance = {});
  [[nodiscard]] std::optional<CallResult> baseline_result(const Case& test);
  [[nodiscard]] const ErrorRule& rule();
  [[nodiscard]] Survey survey();
  [[nodiscard]] const Meaning& meaning_of(std::size_t output);
  [[nodiscard]] double longest_reduction(const Axes& axes);
  [[nodiscard]] Yardstick yardstick(std::size_t output, const Case& test, const Arithmetic& file);
  [[nodiscard]] double least_nudge() const;
  [[nodiscard]] double nudge_for(const Bound& bound) const;

  /// `truth` may be other than the known one.
  [[nodiscard]] Score measure(Known& known, const Yardstick& yardstick, const Array& got, const Array& truth,
                              double limit);
  [[nodiscard]] double measure_baseline(Known& known, const Yardstick& yardstick);

  const Task& task_;
  TrustedProgram& baseline_;
  TrustedProgram& truth_;
  Budget& budget_;
  std::unique_ptr<Processor> processor_;
  Prepare prepare_;
  std::list<Known> known_;  ///< The most recently used first.

  // Of the task, and worked out when first needed.
  std::optional<ErrorRule> rule_;
  std::vector<Meaning> meanings_;
  std::optional<double> fan_in_;
};

/// The other garbage, for the task's own programs, so that an element which nobody writes cannot match.
[[nodiscard]] std::byte oracle_garbage(const Case& test);

/// An element of `width` bytes that is all `garbage`.
[[nodiscard]] std::uint64_t garbage_bits(std::byte garbage, int width);

}  // namespace warpsmith
