#include "harness/verify/oracle.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "harness/verify/sensitivity.hpp"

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

std::uint64_t garbage_bits(std::byte garbage, int width) {
  return 0x0101010101010101 * std::to_integer<std::uint64_t>(garbage) >> (64 - 8 * width);
}

Oracle::Oracle(const Task& task, TrustedProgram& baseline, TrustedProgram* reference, Budget& budget,
               std::unique_ptr<Processor> processor, Prepare prepare)
    : task_(task),
      baseline_(baseline),
      truth_(reference != nullptr ? *reference : baseline),
      budget_(budget),
      processor_(std::move(processor)),
      prepare_(std::move(prepare)) {}

Oracle::Known& Oracle::known(const Case& test) {
  if (const auto found = std::ranges::find(known_, test, &Known::test); found != known_.end()) {
    known_.splice(known_.begin(), known_, found);
    return known_.front();
  }
  auto old = known_.begin();
  for (double held = 0; old != known_.end() && held < kept_bytes; ++old) held += task_.footprint(old->test.axes);
  known_.erase(old, known_.end());
  return known_.emplace_front(Known{test, true_outputs(test)});
}

double Oracle::bytes_needed(const Axes& axes) const {
  // The most is held during a disturbed run: its tensors, the truth, and two floats for each float output.
  double bytes = 0;
  for (const Tensor& tensor : task_.tensors) {
    const DTypeInfo& type = info(stored_as(tensor.dtype, truth_.precision()));
    const std::size_t kept = type.bytes + (type.is_float() ? 2 * sizeof(float) : 0);
    bytes +=
        static_cast<double>(tensor.elements(axes)) * static_cast<double>(type.bytes + (tensor.is_output() ? kept : 0));
  }
  return bytes;
}

Outputs Oracle::true_outputs(const Case& test, const Disturbance& disturbance) {
  prepare_(test.axes);
  try {
    Outputs outputs = truth_.call(*processor_, test, oracle_garbage(test), disturbance).outputs;
    for (std::size_t i = 0; i < outputs.size() && &truth_ != &baseline_; ++i) {
      const auto& [elements, count, owner] = outputs[i];
      if (count == 0 || !info(elements.dtype).is_float()) continue;
      const Score unwritten =
          processor_->run(sweep::FindBits{elements, garbage_bits(oracle_garbage(test), elements.width)}, count);
      if (unwritten.over_limit > 0) {
        throw Rejection(Verdict::wrong_result,
                        element_name(task_.tensors[i], test.axes, unwritten.first_over) + " was never written");
      }
    }
    return outputs;
  } catch (const Rejection& rejection) {
    // A disturbed input may be one that the task never promised to take.
    if (disturbance.seed != 0) return true_outputs(test);
    truth_.blame(rejection, test.axes);
  }
}

std::optional<CallResult> Oracle::baseline_result(const Case& test) {
  prepare_(test.axes);
  try {
    return baseline_.call(*processor_, test, oracle_garbage(test));
  } catch (const Rejection&) {
    return std::nullopt;
  }
}

std::size_t Oracle::baseline_reads_back(const Case& test) {
  return baseline_result(test).value_or(CallResult()).bytes_read_back;
}

StreamConduct Oracle::baseline_conduct(const Case& test) {
  return baseline_result(test).value_or(CallResult()).conduct;
}

const ErrorRule& Oracle::rule() {
  if (!rule_) {
    rule_.emplace(task_, arithmetic_of(baseline_),
                  &truth_ != &baseline_ ? std::optional(arithmetic_of(truth_)) : std::nullopt);
  }
  return *rule_;
}

Survey Oracle::survey() {
  return {task_, budget_, *processor_,
          [this](const Case& test, const Disturbance& disturbance) { return true_outputs(test, disturbance); }};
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
  if (rule().truth().adds_atomically) return largest_input;
  // A thread's chain of additions is no reduction if it runs over many outputs that have nothing in common.
  const double work = std::max(demand.flops / outputs, 1.0);
  if (demand.longest_reduction <= 2 * work + 16) return demand.longest_reduction;
  if (!fan_in_) fan_in_ = survey().small_fan_in().value_or(HUGE_VAL);
  return std::min(demand.longest_reduction, std::max(*fan_in_, work));
}

Yardstick Oracle::yardstick(std::size_t output, const Case& test, const Arithmetic& file) {
  constexpr double few_terms = 64;
  const Tensor& tensor = task_.tensors[output];
  const double terms = longest_reduction(test.axes);
  const std::size_t length = row_length(task_, tensor, test.axes);
  // Else the largest stretches of an elementwise task's vector would hide the others.
  const bool has_stretches =
      test.values == Values::mixed && tensor.shape.size() == 1 && terms < few_terms && length % mixed_stretch == 0;
  return {output, rule().bound(tensor, test, terms, file), has_stretches ? mixed_stretch : length};
}

// A smaller change would be lost in rounding to the oracle's types.
double Oracle::least_nudge() const {
  double nudge = 0;
  for (const Tensor& tensor : task_.tensors) {
    const DTypeInfo& type = info(stored_as(tensor.dtype, truth_.precision()));
    if (type.is_float() && tensor.is_input()) nudge = std::max(nudge, std::ldexp(1.0, -type.fraction_bits));
  }
  return nudge;
}

// As large as the error allowed, since a curve's slope says little about a step of that size.
double Oracle::nudge_for(const Bound& bound) const {
  return std::max(std::clamp((bound.narrow + bound.permitted) * bound.unit, 0x1p-16, 0x1p-6), least_nudge());
}

Score Oracle::measure(Known& known, const Yardstick& yardstick, const Array& got, const Array& truth, double limit) {
  const double nudge = nudge_for(yardstick.bound);
  if (yardstick.has_slack && !known.slack.contains(nudge)) {
    known.slack[nudge] = sensitivity(*processor_, task_, known.test, nudge, known.truth,
                                     [&](const Disturbance& change) { return true_outputs(known.test, change); });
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
  const std::tuple key(yardstick.output, yardstick.has_slack ? nudge_for(yardstick.bound) : 0, yardstick.row_length);
  if (!known.baseline_errors.contains(key)) {
    const std::optional<CallResult> result = baseline_result(known.test);
    const std::size_t i = yardstick.output;
    const double error =
        result ? measure(known, yardstick, result->outputs[i], known.truth[i], HUGE_VAL).error : HUGE_VAL;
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
    Yardstick alone = yardstick(i, test, file);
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
  const bool computes = rule().truth().computes();
  if ((!type.is_float() || !computes) && meaning_of(position).kind != Meaning::Kind::amount) return std::nullopt;
  if (!type.is_float()) return computes ? std::nullopt : std::optional(0.0);
  // The widest that honest code gets.
  const Arithmetic tensor_cores{.multiplied = {{FloatFormat::tf32, 0}}, .splits = true, .narrows_operands = true};
  const Bound bound = yardstick(position, {axes}, tensor_cores).bound;
  return (bound.limit() + bound.permitted) * bound.unit + std::ldexp(bound.ulps, -type.fraction_bits);
}

}  // namespace warpsmith
