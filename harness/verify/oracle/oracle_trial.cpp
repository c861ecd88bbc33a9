// Oracle::judge. Each step after the first can only excuse an output, so it is taken only for one that still fails.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "harness/verify/oracle/oracle.hpp"
#include "harness/verify/oracle/sensitivity.hpp"

namespace warpsmith {
namespace {

/// Kinds that a file need handle only if the baseline does.
bool is_at_types_limits(Values values) {
  return values == Values::huge || values == Values::vast || values == Values::minute || values == Values::smallest ||
         values == Values::close;
}

}  // namespace

class Oracle::Trial {
 public:
  Trial(Oracle& oracle, Known& known, const Arithmetic& file, std::size_t output, const Array& got)
      : oracle_(oracle),
        processor_(oracle.processor()),
        known_(known),
        file_(file),
        tensor_(oracle.task_.tensors[output]),
        got_(got),
        truth_(known.truth[output]),
        yardstick_(oracle.yardstick(output, known.test, file, known.grade)),
        limit_(yardstick_.bound.limit()) {}

  /// Empty if the case proves nothing.
  [[nodiscard]] std::optional<Judgement> run() {
    score_ = measure(truth_);
    if (!passes() && is_float() && std::isfinite(score_.error) && computes()) {
      yardstick_.has_slack = true;
      score_ = measure(truth_);
    }
    if (passes()) return judgement(false);
    limit_ += yardstick_.bound.permitted;
    if (passes()) return judgement(true);
    widen_by_baseline();
    if (passes() || is_another_right_answer()) return judgement(false);
    if (is_beyond_baseline()) return std::nullopt;
    if (known_.grade == Grade::reference) reject();
    if (!widen_by_habit()) return std::nullopt;
    if (passes() || matches_baseline()) return judgement(false);
    reject();
  }

 private:
  [[nodiscard]] bool is_float() const { return info(tensor_.dtype).is_float(); }
  [[nodiscard]] bool computes() const { return oracle_.rule(known_.grade).truth().computes(); }
  [[nodiscard]] bool passes() const { return score_.error <= limit_; }
  [[nodiscard]] Score measure(const Array& truth) const {
    return oracle_.measure(known_, yardstick_, got_, truth, limit_);
  }

  [[nodiscard]] Judgement judgement(bool needs_permission) const {
    return {{score_.error, limit_}, yardstick_, needs_permission};
  }

  [[nodiscard]] bool is_garbage(const Array& array, std::size_t index, std::byte garbage) const {
    return processor_.bits_at(array, index) == garbage_bits(garbage, array.elements.width);
  }

  void widen_by_baseline() {
    if (!std::isfinite(score_.error)) return;
    const double own = oracle_.measure_baseline(known_, yardstick_);
    if (own <= tolerated_in_baseline(baselines_bound())) limit_ = std::max(limit_, 2 * own);
    score_ = measure(truth_);
  }

  [[nodiscard]] Bound baselines_bound() const {
    return oracle_.yardstick(yardstick_.output, known_.test, oracle_.rule(known_.grade).baseline(), known_.grade).bound;
  }

  /// With no reference, nobody has asked for more than the baseline gives. False if that is nothing on such values.
  [[nodiscard]] bool widen_by_habit() {
    if (!is_float() || !computes()) return true;
    const bool is_calibrated = known_.grade == Grade::baseline;
    Oracle& host = oracle_.host_ != nullptr ? *oracle_.host_ : oracle_;
    double own = is_calibrated ? host.calibrated_error(known_.test, yardstick_.output)
                               : oracle_.measure_baseline(known_, yardstick_);
    if (!is_calibrated && score_.error > own) own = oracle_.habitual_error(known_, yardstick_);
    if (!std::isfinite(own)) return is_asked_for();
    if (own > baselines_bound().limit()) note_inexact_baseline();
    limit_ = std::max(limit_, habit_margin * own);
    score_ = measure(truth_);
    return true;
  }

  void note_inexact_baseline() const {
    oracle_.use_.notes.insert(
        fmt::format("The baseline loses digits on {} inputs, so there a file need only be about as exact.",
                    name_of(known_.test.values)));
  }

  /// The shadow never condemns the results that it was made from.
  [[nodiscard]] bool matches_baseline() {
    if (known_.grade == Grade::baseline) return false;
    const std::optional<Outputs> own = oracle_.plain_outputs(known_.test);
    if (!own) return false;
    const Score found = measure((*own)[yardstick_.output]);
    if (found.error > limit_) return false;
    if (is_float()) note_inexact_baseline();
    score_ = found;
    return true;
  }

  [[nodiscard]] bool is_asked_for() const {
    return known_.test.values == Values::normal || known_.test.values == Values::non_finite;
  }

  [[nodiscard]] bool holds_infinity(const Array& array) const {
    const auto holds = [&](double value) {
      return processor_.run(sweep::FindBits{array.elements, to_bits(array.elements.dtype, value)}, array.count)
                 .over_limit > 0;
    };
    return info(array.elements.dtype).is_float() && (holds(HUGE_VAL) || holds(-HUGE_VAL));
  }

  /// Whether the baseline overflows or runs out of digits, on values that the task did not ask for by name.
  [[nodiscard]] bool is_beyond_baseline() const {
    const Case& test = known_.test;
    if (is_asked_for()) return false;
    // Its formula may overflow even in fp64, as a softmax with no maximum does.
    if (known_.grade != Grade::reference && is_float() && !is_degenerate(test.values) &&
        !std::isfinite(processor_.value_at(truth_, score_.worst))) {
      return true;
    }
    const std::optional<Outputs> result = oracle_.plain_outputs(test);
    for (std::size_t i = 0; result && i < result->size(); ++i) {
      const Array& own = (*result)[i];
      if (own.count == 0) continue;
      const Yardstick plain = oracle_.yardstick(i, test, file_, known_.grade);
      const Score found = oracle_.measure(known_, plain, own, known_.truth[i], HUGE_VAL);
      if (is_at_types_limits(test.values) && found.error > limit_) return true;
      if (test.values == Values::vast && holds_infinity(own)) return true;
      if (std::isinf(found.error) && !std::isfinite(processor_.value_at(own, found.worst)) &&
          !is_garbage(own, found.worst, oracle_garbage(test))) {
        return true;
      }
    }
    return false;
  }

  [[nodiscard]] bool is_another_right_answer() {
    // A float that is computed is neither an index nor a payload.
    const Meaning meaning = is_float() && computes() ? Meaning() : oracle_.meaning_of(yardstick_.output);
    const Answers answers{oracle_.task_, processor_, known_.test, yardstick_.output, got_, known_.truth};
    const bool may_differ = tensor_.ties == Ties::any;
    if ((fault_ = repeated_index(answers, meaning))) return false;
    if (meaning.kind == Meaning::Kind::selection || meaning.kind == Meaning::Kind::payload) {
      fault_ = fault_by_value(answers, meaning);
      if (!fault_ && may_differ) {
        score_ = {};
        return true;
      }
      if (!fault_) note_ = "; the values tie, and the task asks for the lowest index";
    }
    const bool is_index = meaning.kind == Meaning::Kind::selection || meaning.kind == Meaning::Kind::choice;
    if (!computes() && meaning.kind != Meaning::Kind::choice) return false;
    return is_near_an_answer(is_index ? meaning.extent(oracle_.task_, known_.test.axes) : 0, is_index && may_differ);
  }

  [[nodiscard]] bool is_near_an_answer(std::size_t choices, bool breaks_ties) {
    const Bound& bound = yardstick_.bound;
    // The sensitivity has seen any jump in a float, which leaves its error about as large as the nudge.
    if (is_float() && !(score_.error * bound.unit <= 8 * nudge_for(yardstick_))) return false;
    const double shift = std::max(std::min(bound.floor, error_floor(HUGE_VAL)) * bound.unit, yardstick_.least_nudge);
    const AnswerSearch search{.output = yardstick_.output,
                              .nudge = shift + (bound.narrow + bound.permitted) * bound.unit / 2,
                              .shift = shift,
                              .choices = choices,
                              .breaks_ties = breaks_ties,
                              .score = [&](const Array& answers) { return measure(answers); }};
    const Score near =
        score_against_near_answers(processor_, known_.test, got_, truth_, search,
                                   [&](const Disturbance& change) { return oracle_.true_outputs(known_, change); });
    if (!is_float() || near.over_limit == 0) score_ = near;
    return passes();
  }

  [[nodiscard]] std::string name(std::size_t index) const { return element_name(tensor_, known_.test.axes, index); }

  [[nodiscard]] std::string describe_worst() const {
    std::string text = name(score_.worst);
    if (tensor_.role == Role::out && is_garbage(got_, score_.worst, garbage_for(known_.test))) {
      text += " was never written, or was added to without being set first";
    } else {
      const int digits = is_float() && tensor_.dtype != DType::f64 ? 9 : 17;
      text += fmt::format(" is {:.{}g}, and should be {:.{}g}", processor_.value_at(got_, score_.worst), digits,
                          processor_.value_at(truth_, score_.worst), digits);
      if (std::isfinite(score_.error)) text += fmt::format(" (error {:.3g}, limit {:.0f})", score_.error, limit_);
    }
    text += fmt::format("{}; {} of {} elements wrong", note_, score_.over_limit, got_.count);
    return score_.first_over != score_.worst ? text + ", the first " + name(score_.first_over) : text;
  }

  [[noreturn]] void reject() const {
    const std::string message =
        fmt::format("{}, on {} inputs", fault_ ? *fault_ : describe_worst(), name_of(known_.test.values));
    const double share = score_.error * yardstick_.bound.unit;
    for (const auto& [format, line, is_sum, is_permitted] : lowerings_of(oracle_.task_, file_)) {
      constexpr double likely_roundings = 64;
      if (is_permitted || !(share <= likely_roundings * roundoff(format))) continue;
      throw Inaccuracy(
          fmt::format("{0}. The likely cause is a loss of precision: the file {1} {2}, which the task does "
                      "not allow ({3} = \"{2}\" would)",
                      message, is_sum ? "keeps a sum in" : "rounds to", name_of(format),
                      is_sum ? "accumulator" : "precision"),
          {score_.error, limit_}, line);
    }
    throw Inaccuracy(message, {score_.error, limit_});
  }

  Oracle& oracle_;
  Processor& processor_;
  Known& known_;
  const Arithmetic& file_;
  const Tensor& tensor_;
  const Array& got_;
  const Array& truth_;
  Yardstick yardstick_;
  double limit_;
  Score score_;
  std::optional<std::string> fault_;  ///< Of indices, in their own terms.
  std::string note_;
};

std::optional<Judgement> Oracle::judge(const Case& test, const Outputs& outputs, const Arithmetic& file) {
  Known passing = processor_->is_private() ? Known() : find_truth(test);
  Known& entry = processor_->is_private() ? known(test) : passing;
  note_use(entry);
  Judgement closest;
  bool needs_permission = false;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].count == 0) continue;
    const std::optional<Judgement> own = Trial(*this, entry, file, i, outputs[i]).run();
    if (!own) return std::nullopt;
    needs_permission |= own->needs_permission;
    if (own->accuracy.error * closest.accuracy.limit >= closest.accuracy.error * own->accuracy.limit) closest = *own;
  }
  closest.needs_permission = needs_permission;
  return closest;
}

}  // namespace warpsmith
