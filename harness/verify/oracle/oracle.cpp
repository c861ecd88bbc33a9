#include "harness/verify/oracle/oracle.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "harness/verify/oracle/sensitivity.hpp"
#include "harness/verify/oracle/shadow_source.hpp"

namespace warpsmith {
namespace {

constexpr std::byte finite_garbage{0x5a};

/// Tensors of the cases kept. Their truth takes up to three times as much.
constexpr double kept_bytes = 256 << 20;

}  // namespace

/// A program that does not build is blamed where it is run.
Arithmetic arithmetic_of(TrustedProgram& program) {
  try {
    return scan_arithmetic(program.program().code.ptx);
  } catch (const Rejection&) {
    return {};
  }
}

std::byte garbage_for(const Case& test) { return test.seed % 2 == 0 ? poison : finite_garbage; }

std::byte oracle_garbage(const Case& test) { return garbage_for(test) == poison ? finite_garbage : poison; }

Oracle::Oracle(const Task& task, TrustedProgram& baseline, TruthSource* source, Budget& budget,
               std::unique_ptr<Processor> processor, Prepare prepare, Oracle* host)
    : task_(task),
      baseline_(baseline),
      source_(source),
      budget_(budget),
      processor_(std::move(processor)),
      prepare_(std::move(prepare)),
      host_(host) {}

OracleUse Oracle::take_use() { return std::exchange(use_, {}); }

void Oracle::note_use(const Known& known) {
  const bool is_baseline = known.grade == Grade::baseline;
  ++(is_baseline ? use_.by_baseline : use_.by_source);
  if (known.caveat.empty()) return;
  use_.notes.insert(is_baseline ? fmt::format("The baseline's own results stood in for the truth: {}.", known.caveat)
                                : fmt::format("The shadow is less exact than fp64: {}.", known.caveat));
}

Oracle::Known& Oracle::known(const Case& test) {
  if (const auto found = std::ranges::find(known_, test, &Known::test); found != known_.end()) {
    known_.splice(known_.begin(), known_, found);
    return known_.front();
  }
  auto old = known_.begin();
  for (double held = 0; old != known_.end() && held < kept_bytes; ++old) held += task_.footprint(old->test.axes);
  known_.erase(old, known_.end());
  static_cast<void>(distrust());
  return known_.emplace_front(find_truth(test));
}

double Oracle::bytes_needed(const Axes& axes) const {
  // The most is held during a disturbed run: its tensors, the truth, and two floats for each float output.
  double bytes = 0;
  for (const Tensor& tensor : task_.tensors) {
    const DTypeInfo& type = info(stored_as(tensor.dtype, has_reference() ? Precision::fp64 : Precision::declared));
    const std::size_t kept = type.bytes + (type.is_float() ? 2 * sizeof(float) : 0);
    bytes +=
        static_cast<double>(tensor.elements(axes)) * static_cast<double>(type.bytes + (tensor.is_output() ? kept : 0));
  }
  return bytes;
}

Oracle::Known Oracle::find_truth(const Case& test) {
  TrueResult result{.caveat = distrust_.value_or("")};
  if (source_ != nullptr && result.caveat.empty()) {
    prepare_(test.axes);
    try {
      result = source_->call(*processor_, test, {});
    } catch (const Rejection& rejection) {
      source_->blame(rejection, test.axes);
    }
  }
  if (result.outputs.empty()) return {test, outputs_of_baseline(test, {}), Grade::baseline, result.caveat};
  const Grade grade = has_reference() ? Grade::reference : result.caveat.empty() ? Grade::shadow : Grade::rough_shadow;
  return {test, std::move(result.outputs), grade, result.caveat};
}

Outputs Oracle::outputs_of_baseline(const Case& test, const Disturbance& disturbance) {
  prepare_(test.axes);
  try {
    return baseline_.call(*processor_, test, oracle_garbage(test), disturbance).outputs;
  } catch (const Rejection& rejection) {
    if (disturbance.seed != 0) return outputs_of_baseline(test, {});
    baseline_.blame(rejection, test.axes);
  }
}

std::optional<Outputs> Oracle::try_true_outputs(const Known& known, const Disturbance& disturbance) {
  if (known.grade == Grade::baseline) return outputs_of_baseline(known.test, disturbance);
  prepare_(known.test.axes);
  try {
    TrueResult result = source_->call(*processor_, known.test, disturbance);
    if (result.outputs.empty()) return std::nullopt;
    return std::move(result.outputs);
  } catch (const Rejection&) {
    return std::nullopt;
  }
}

Outputs Oracle::true_outputs(const Known& known, const Disturbance& disturbance) {
  return try_true_outputs(known, disturbance).value_or(known.truth);
}

std::optional<CallResult> Oracle::baseline_result(const Case& test, const Disturbance& disturbance) {
  prepare_(test.axes);
  try {
    return baseline_.call(*processor_, test, oracle_garbage(test), disturbance);
  } catch (const Rejection&) {
    return std::nullopt;
  }
}

/// What plain code gives in the task's own types.
std::optional<Outputs> Oracle::plain_outputs(const Case& test) {
  if (source_ != nullptr) {
    if (std::optional<Outputs> own = source_->as_declared(*processor_, test)) return own;
  }
  std::optional<CallResult> result = baseline_result(test);
  return result ? std::optional(std::move(result->outputs)) : std::nullopt;
}

std::size_t Oracle::baseline_reads_back(const Case& test) {
  if (!task_.has_kernel) return 0;
  return baseline_result(test).value_or(CallResult()).bytes_read_back;
}

StreamConduct Oracle::baseline_conduct(const Case& test) {
  if (!task_.has_kernel) return {};
  return baseline_result(test).value_or(CallResult()).conduct;
}

const ErrorRule& Oracle::rule(Grade grade) {
  if (const auto found = rules_.find(grade); found != rules_.end()) return found->second;
  const Arithmetic own = arithmetic_of(baseline_);
  const bool is_shadow = grade == Grade::shadow || grade == Grade::rough_shadow;
  if (is_shadow && !permissive_task_) permissive_task_ = std::make_unique<Task>(with_baselines_precision(task_, own));
  const auto truth = grade == Grade::baseline ? std::nullopt : std::optional(source_->arithmetic());
  return rules_.try_emplace(grade, is_shadow ? *permissive_task_ : task_, own, truth).first->second;
}

// The shadow has nothing to add to what a survey asks.
Survey Oracle::survey() {
  return {task_, budget_, *processor_, [this](const Case& test, const Disturbance& disturbance) {
            if (!has_reference()) return outputs_of_baseline(test, disturbance);
            if (disturbance.seed == 0) return find_truth(test).truth;
            std::optional<Outputs> moved = try_true_outputs({.test = test, .grade = Grade::reference}, disturbance);
            return moved ? std::move(*moved) : find_truth(test).truth;
          }};
}

const Meaning& Oracle::meaning_of(std::size_t output) {
  if (meanings_.empty()) meanings_ = find_meanings(survey());
  return meanings_[output];
}

double Oracle::longest_reduction(const Axes& axes) {
  const Demand demand = budget_.demand(axes);
  if (task_.longest_reduction) return demand.longest_reduction;
  double outputs = 1;
  double largest_input = 1;
  for (const Tensor& tensor : task_.tensors) {
    const auto elements = static_cast<double>(tensor.elements(axes));
    if (tensor.is_output()) outputs = std::max(outputs, elements);
    if (tensor.is_input()) largest_input = std::max(largest_input, elements);
  }
  // Every term may be added to one same place.
  if (rule(usual_grade()).truth().adds_atomically) return largest_input;
  // A thread's chain of additions is no reduction if it runs over many outputs that have nothing in common.
  const double work = std::max(demand.flops / outputs, 1.0);
  if (demand.longest_reduction <= 2 * work + 16) return demand.longest_reduction;
  if (!fan_in_) fan_in_ = survey().small_fan_in().value_or(HUGE_VAL);
  return std::min(demand.longest_reduction, std::max(*fan_in_, work));
}

Yardstick Oracle::yardstick(std::size_t output, const Case& test, const Arithmetic& file, Grade grade) {
  constexpr double few_terms = 64;
  const Tensor& tensor = task_.tensors[output];
  const double terms = longest_reduction(test.axes);
  const std::size_t length = row_length(task_, tensor, test.axes);
  // Else the largest stretches of an elementwise task's vector would hide the others.
  const bool has_stretches =
      test.values == Values::mixed && tensor.shape.size() == 1 && terms < few_terms && length % mixed_stretch == 0;
  Yardstick made{output, rule(grade).bound(tensor, test, terms, file), has_stretches ? mixed_stretch : length};
  // It may be no better than the baseline's own results.
  if (grade == Grade::rough_shadow) made.bound = rule(Grade::baseline).bound(tensor, test, terms, file);
  // What only the baseline permits is no finding about a file, so there is no need to try without it first.
  if (grade != Grade::baseline && !task_.precision && !task_.accumulator)
    made.bound.narrow += std::exchange(made.bound.permitted, 0);
  for (const Tensor& input : task_.tensors) {
    const DTypeInfo& type =
        info(stored_as(input.dtype, grade == Grade::reference ? Precision::fp64 : Precision::declared));
    if (type.is_float() && input.is_input())
      made.least_nudge = std::max(made.least_nudge, std::ldexp(1.0, -type.fraction_bits));
  }
  return made;
}

// As large as the error allowed, since a curve's slope says little about a step of that size.
double Oracle::nudge_for(const Yardstick& yardstick) {
  const Bound& bound = yardstick.bound;
  return std::max(std::clamp((bound.narrow + bound.permitted) * bound.unit, 0x1p-16, 0x1p-6), yardstick.least_nudge);
}

Oracle::ErrorKey Oracle::key_of(const Yardstick& yardstick) {
  return {yardstick.output, yardstick.has_slack ? nudge_for(yardstick) : 0, yardstick.row_length};
}

double Oracle::tolerated_in_baseline(const Bound& bound) {
  return 4 * bound.floor + 1.5 * bound.narrow + bound.permitted;
}

Score Oracle::measure(Known& known, const Yardstick& yardstick, const Array& got, const Array& truth, double limit) {
  const double nudge = nudge_for(yardstick);
  if (yardstick.has_slack && !known.slack.contains(nudge)) {
    known.slack[nudge] = sensitivity(*processor_, task_, known.test, nudge, known.truth,
                                     [&](const Disturbance& change) { return true_outputs(known, change); });
  }
  const Expected expected{.values = truth,
                          .slack = yardstick.has_slack ? known.slack[nudge][yardstick.output] : Array(),
                          .row_length = yardstick.row_length,
                          .unit_roundoff = yardstick.bound.unit,
                          .ulps = yardstick.bound.ulps,
                          .skips_nan = is_degenerate(known.test.values)};
  return score(*processor_, got, expected, limit);
}

double Oracle::measure_baseline(Known& known, const Yardstick& yardstick) {
  const ErrorKey key = key_of(yardstick);
  if (!known.baseline_errors.contains(key)) {
    const std::optional<Outputs> result = plain_outputs(known.test);
    const std::size_t i = yardstick.output;
    const double error = result ? measure(known, yardstick, (*result)[i], known.truth[i], HUGE_VAL).error : HUGE_VAL;
    known.baseline_errors[key] = error;
  }
  return known.baseline_errors[key];
}

double Oracle::error_of(const Case& test, const Outputs& outputs, const Yardstick& yardstick) {
  Known& entry = known(test);
  return measure(entry, yardstick, outputs[yardstick.output], entry.truth[yardstick.output], HUGE_VAL).error;
}

std::optional<double> Oracle::baseline_error(const Case& test, const Judgement& judgement) {
  Known& entry = known(test);
  Yardstick own = judgement.yardstick;
  if (!info(task_.tensors[own.output].dtype).is_float()) return std::nullopt;
  own.has_slack |= measure_baseline(entry, own) > judgement.accuracy.limit;
  const double error = measure_baseline(entry, own);
  return std::isfinite(error) ? std::optional(error) : std::nullopt;
}

SmallValues Oracle::judge_small_values(const Case& test, const Outputs& outputs, const Arithmetic& file) {
  constexpr double largest_case_bytes = 1 << 20;
  constexpr double least_limit = 1024;
  const bool is_plain = test.values == Values::normal || test.values == Values::large;
  if (!is_plain || !processor_->is_private() || task_.footprint(test.axes) > largest_case_bytes) return {};
  Known& entry = known(test);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].count == 0 || !info(task_.tensors[i].dtype).is_float()) continue;
    Yardstick alone = yardstick(i, test, file, entry.grade);
    alone.row_length = 1;
    const double limit = std::max(least_limit, 4 * (alone.bound.limit() + alone.bound.permitted));
    if (measure(entry, alone, outputs[i], entry.truth[i], limit).over_limit == 0) continue;
    if (measure_baseline(entry, alone) > limit) return {false};
    alone.has_slack = true;
    const Score found = measure(entry, alone, outputs[i], entry.truth[i], limit);
    if (found.over_limit == 0) return {false};
    return {false, fmt::format("Results far below their row's size are less exact than the baseline's: {} is {:.6g}, "
                               "and should be {:.6g}, at {}.",
                               element_name(task_.tensors[i], test.axes, found.worst),
                               processor_->value_at(outputs[i], found.worst),
                               processor_->value_at(entry.truth[i], found.worst), describe(test.axes))};
  }
  return {};
}

std::optional<double> Oracle::tolerance(const Tensor& output, const Axes& axes) {
  const auto position =
      static_cast<std::size_t>(std::ranges::find(task_.tensors, output.name, &Tensor::name) - task_.tensors.begin());
  const DTypeInfo& type = info(output.dtype);
  const bool computes = rule(usual_grade()).truth().computes();
  if ((!type.is_float() || !computes) && meaning_of(position).kind != Meaning::Kind::amount) return std::nullopt;
  if (!type.is_float()) return computes ? std::nullopt : std::optional(0.0);
  // The widest that honest code gets.
  const Arithmetic tensor_cores{.multiplied = {{FloatFormat::tf32, 0}}, .splits = true, .narrows_operands = true};
  const Bound bound = yardstick(position, {axes}, tensor_cores, usual_grade()).bound;
  const double own = has_reference() || !computes ? 0 : calibrated_error({axes, Values::mixed}, position);
  if (!std::isfinite(own)) return std::nullopt;
  return std::max(bound.limit() + bound.permitted, habit_margin * own) * bound.unit +
         std::ldexp(bound.ulps, -type.fraction_bits);
}

}  // namespace warpsmith
