#pragma once

#include <list>
#include <memory>
#include <set>

#include "harness/evaluation.hpp"
#include "harness/verify/oracle/error_rule.hpp"
#include "harness/verify/oracle/indices.hpp"
#include "harness/verify/oracle/score.hpp"
#include "harness/verify/oracle/truth_source.hpp"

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
  double least_nudge = 0;      ///< A smaller change to an input would be lost in rounding to the oracle's types.
};

/// Of outputs that pass, and for the one that came closest to its limit.
struct Judgement {
  Accuracy accuracy;
  Yardstick yardstick;
  bool needs_permission = false;  ///< Some output passes only since the task permits a lower precision.
};

/// A `wrong_result`, with how far out it is.
struct Inaccuracy : Rejection {
  Inaccuracy(std::string message, Accuracy found, int line = 0)
      : Rejection(Verdict::wrong_result, std::move(message), line), accuracy(found) {}

  Accuracy accuracy;
};

/// How elements fare that are far smaller than their row, when each is judged by its own size.
struct SmallValues {
  bool are_exact = true;
  std::string warning;  ///< If they are not, and the baseline's are.
};

/// What an oracle went by, over some cases.
struct OracleUse {
  int by_source = 0;
  int by_baseline = 0;
  std::set<std::string> notes;  ///< For the user.
};

/// Judges outputs against the task's source of truth or, where that cannot tell, against its baseline. What it works
/// out is kept for the next candidate if its processor's memory is private. Otherwise it exists only while `judge`
/// runs.
class Oracle {
 public:
  /// Called before one of the task's programs runs, to set the device's limits.
  using Prepare = std::function<void(const Axes&)>;

  /// `source` may be null. `host` is the oracle for small shapes, unless this is it.
  Oracle(const Task& task, TrustedProgram& baseline, TruthSource* source, Budget& budget,
         std::unique_ptr<Processor> processor, Prepare prepare, Oracle* host = nullptr);

  /// Of the calls of `judge` since this was last asked.
  [[nodiscard]] OracleUse take_use();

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
  /// Where a case's truth is from. A rough shadow has had to start over from the real bits somewhere.
  enum class Grade { reference, shadow, rough_shadow, baseline };

  using ErrorKey = std::tuple<std::size_t, double, std::size_t>;  ///< An output, a nudge and a row length.

  struct Known {
    Case test;
    Outputs truth;
    Grade grade = Grade::baseline;
    std::string caveat;
    std::map<double, Outputs> slack;  ///< By the nudge that found it.
    std::map<ErrorKey, double> baseline_errors;
    std::map<ErrorKey, double> habitual_errors;
  };

  /// One output in one call of `judge`.
  class Trial;

  /// How many times the baseline's habitual error a file may have, since its roundings fall otherwise.
  static constexpr double habit_margin = 4;

  [[nodiscard]] bool has_reference() const { return source_ != nullptr && source_->is_reference(); }
  [[nodiscard]] Grade usual_grade() const { return has_reference() ? Grade::reference : Grade::baseline; }
  [[nodiscard]] Known& known(const Case& test);
  [[nodiscard]] Known find_truth(const Case& test);
  [[nodiscard]] Outputs outputs_of_baseline(const Case& test, const Disturbance& disturbance);

  /// From the same source as the known ones. Empty if it fails, since the task never promised to take such inputs.
  [[nodiscard]] std::optional<Outputs> try_true_outputs(const Known& known, const Disturbance& disturbance);
  [[nodiscard]] Outputs true_outputs(const Known& known, const Disturbance& disturbance);
  [[nodiscard]] std::optional<CallResult> baseline_result(const Case& test, const Disturbance& disturbance = {});
  [[nodiscard]] std::optional<Outputs> plain_outputs(const Case& test);
  [[nodiscard]] const ErrorRule& rule(Grade grade);
  [[nodiscard]] Survey survey();
  [[nodiscard]] const Meaning& meaning_of(std::size_t output);
  [[nodiscard]] double longest_reduction(const Axes& axes);
  [[nodiscard]] Yardstick yardstick(std::size_t output, const Case& test, const Arithmetic& file, Grade grade);
  [[nodiscard]] static double nudge_for(const Yardstick& yardstick);
  [[nodiscard]] static ErrorKey key_of(const Yardstick& yardstick);

  /// A baseline further out than this is itself wrong by a reference, and may not widen the limit.
  [[nodiscard]] static double tolerated_in_baseline(const Bound& bound);

  /// `truth` may be other than the known one.
  [[nodiscard]] Score measure(Known& known, const Yardstick& yardstick, const Array& got, const Array& truth,
                              double limit);
  [[nodiscard]] double measure_baseline(Known& known, const Yardstick& yardstick);
  void note_use(const Known& known);

  // In oracle_calibration.cpp.
  [[nodiscard]] std::string disagreement(const Case& test);

  /// Why the shadow is not to be believed; empty if it is.
  [[nodiscard]] const std::string& distrust();

  /// The baseline's largest error, on the case and on some that are nearly the same.
  [[nodiscard]] double habitual_error(Known& known, const Yardstick& yardstick);

  /// The same for a case that only the baseline can run, from a smaller one. 0 if nothing can be told.
  [[nodiscard]] double calibrated_error(const Case& test, std::size_t output);

  const Task& task_;
  TrustedProgram& baseline_;
  TruthSource* source_;
  Budget& budget_;
  std::unique_ptr<Processor> processor_;
  Prepare prepare_;
  Oracle* host_;
  OracleUse use_;
  std::list<Known> known_;  ///< The most recently used first.

  // Of the task, and worked out when first needed.
  std::map<Grade, ErrorRule> rules_;
  std::unique_ptr<Task> permissive_task_;  ///< For the shadow's rule.
  std::optional<std::string> distrust_;
  std::optional<Known> calibration_;
  std::vector<Meaning> meanings_;
  std::optional<double> fan_in_;
};

/// The other garbage, for the task's own programs, so that an element which nobody writes cannot match.
[[nodiscard]] std::byte oracle_garbage(const Case& test);

}  // namespace warpsmith
