#include "harness/verify/oracle/grader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

bool has_same_code(const Program& candidate, TrustedProgram& baseline) {
  try {
    const Program& own = baseline.program();
    return own.code.ptx == candidate.code.ptx && own.launcher == candidate.launcher;
  } catch (const Rejection&) {
    return false;
  }
}

bool takes_any_float(const Task& task) {
  return std::ranges::any_of(task.tensors, [](const Tensor& tensor) {
    return tensor.is_input() && !tensor.range && info(tensor.dtype).is_float();
  });
}

bool takes_wide_floats(const Task& task) {
  return std::ranges::any_of(task.tensors, [](const Tensor& tensor) {
    return tensor.is_input() && (tensor.dtype == DType::f32 || tensor.dtype == DType::f64);
  });
}

/// Whether every output is rows of shares that add up to 1. No honest way to get those loses the small ones, but for a
/// pair, which may be a sigmoid made from tanh.
bool gives_probabilities(const Task& task, Oracle& oracle, const Case& test) {
  const Outputs truth = oracle.truth(test);
  for (std::size_t i = 0; i < truth.size(); ++i) {
    if (truth[i].count == 0) continue;
    const std::size_t length = row_length(task, task.tensors[i], test.axes);
    double sum = 0;
    for (std::size_t at = 0; at < truth[i].count; ++at) {
      const double share = oracle.processor().value_at(truth[i], at);
      sum += share;
      if (share < 0 || length < 3) return false;
      if ((at + 1) % length == 0 && !(std::abs(std::exchange(sum, 0) - 1) < 1e-4)) return false;
    }
  }
  return true;
}

/// How a case's inputs depart from their kind, as the end of a sentence.
std::string describe_changes(const Task& task, const Case& test) {
  std::vector<std::string> changes;
  for (std::size_t i = 0; i < test.gains.size(); ++i) {
    if (test.gains[i] != 1) changes.push_back(fmt::format("{} times {:.2g}", task.tensors[i].name, test.gains[i]));
  }
  for (const auto& [name, value] : test.scalars) changes.push_back(fmt::format("{} near {:.3g}", name, value));
  if (test.gains.empty()) changes.clear();
  if (test.values == Values::settling && !test.planted.empty())
    changes.push_back(fmt::format("sums of {}", test.planted[0]));
  // Shrinking may have left some beyond the end of their tensor.
  std::vector<Poke> pokes = test.pokes;
  std::erase_if(pokes, [&](const Poke& poke) { return poke.element >= task.tensors[poke.tensor].elements(test.axes); });
  if (!pokes.empty()) {
    changes.push_back(fmt::format("{}{} far from the rest",
                                  element_name(task.tensors[pokes[0].tensor], test.axes, pokes[0].element),
                                  pokes.size() > 1 ? " and a few more" : ""));
  }
  return changes.empty() ? "" : " (with " + join(changes, ", ") + ")";
}

std::string label_of(FloatFormat format, bool is_sum) { return std::string(name_of(format)) + (is_sum ? " sums" : ""); }

}  // namespace

Grader::Grader(const Task& task, const Program& candidate, TrustedProgram& baseline, Evaluation& evaluation)
    : task_(task),
      evaluation_(evaluation),
      arithmetic_(scan_arithmetic(candidate.code.ptx)),
      baseline_arithmetic_(arithmetic_of(baseline)),
      lowerings_(lowerings_of(task, arithmetic_)),
      is_baseline_(has_same_code(candidate, baseline)) {
  std::vector<std::string> labels;
  for (const Lowering& lowering : lowerings_) {
    if (lowering.is_permitted) labels.push_back(label_of(lowering.format, lowering.is_sum));
  }
  if (!labels.empty()) evaluation.precision = join(labels, ", ");
}

bool Grader::check(Oracle& oracle, const Case& test, const Outputs& outputs) {
  std::optional<Judgement> judgement;
  try {
    judgement = oracle.judge(test, outputs, arithmetic_);
  } catch (Inaccuracy& failure) {
    evaluation_.accuracy = {std::min(failure.accuracy.error, boundless_error), failure.accuracy.limit};
    failure.finding.message += describe_changes(task_, test);
    throw;
  }
  if (!judgement) return false;
  const Accuracy& own = judgement->accuracy;
  Accuracy& closest = evaluation_.accuracy;
  if (own.limit > 0 && own.error * closest.limit >= closest.error * own.limit) {
    closest = own;
    if (is_baseline_) closest.baseline_error = own.error;
    closest_ = {&oracle, test, *judgement};
  }
  // It drops bits in a way that the scan does not know, such as a mask.
  if (judgement->needs_permission && evaluation_.precision.empty() && (task_.precision || task_.accumulator)) {
    evaluation_.precision = task_.precision ? label_of(*task_.precision, false) : label_of(*task_.accumulator, true);
  }
  if (looks_at_small_values_ && !is_baseline_) look_at_small_values(oracle, test, outputs);
  return true;
}

void Grader::look_at_small_values(Oracle& oracle, const Case& test, const Outputs& outputs) {
  if (!test.gains.empty() || !test.pokes.empty()) return;
  const SmallValues found = oracle.judge_small_values(test, outputs, arithmetic_);
  looks_at_small_values_ = found.are_exact;
  if (!found.warning.empty() && !task_.precision && !task_.accumulator && gives_probabilities(task_, oracle, test)) {
    throw Rejection(Verdict::wrong_result, found.warning + " A probability counts however small it is");
  }
  if (!found.warning.empty() && std::ranges::count(evaluation_.warnings, found.warning) == 0) {
    evaluation_.warnings.push_back(found.warning);
  }
}

std::vector<Values> Grader::further_values() const {
  std::vector<Values> kinds;
  if (!std::ranges::all_of(lowerings_, &Lowering::is_permitted)) kinds.push_back(Values::lopsided);
  if (takes_any_float(task_) && only_compares()) kinds.push_back(Values::huge);
  return kinds;
}

bool Grader::only_compares() const { return !arithmetic_.computes() || !baseline_arithmetic_.computes(); }

std::vector<Values> Grader::range_values() const {
  std::vector<Values> kinds;
  if (only_compares()) kinds.push_back(Values::close);
  // Bits may be dropped by a mask, which the scan does not take for a lower precision.
  if (!only_compares() && takes_wide_floats(task_)) kinds.push_back(Values::lopsided);
  if (!takes_any_float(task_)) return kinds;
  kinds.insert(kinds.end(), {Values::largest, Values::smallest});
  // Honest ways to work out a curve part company far from 1. Sums and products do not.
  const bool scales_freely = !baseline_arithmetic_.has_curves && !has_narrow_exponents(task_);
  const bool narrows_alone = arithmetic_.computes_narrowly && !baseline_arithmetic_.computes_narrowly &&
                             !task_.precision && !task_.accumulator;
  if (scales_freely || (narrows_alone && has_narrow_exponents(task_))) kinds.push_back(Values::vast);
  if (scales_freely) kinds.push_back(Values::minute);
  return kinds;
}

std::vector<WantedCase> Grader::range_cases(std::uint64_t seed) const {
  std::vector<WantedCase> cases;
  Random random(derive_seed(seed, "range"));
  for (const Values values : range_values()) {
    // A short sum has the tightest bound, and whole tiles take the fast path.
    for (const std::int64_t size : {19, 256}) cases.push_back({{shape_near(task_, size), values, random.bits()}});
  }
  return cases;
}

void Grader::finish(Oracle& host_oracle) {
  if (closest_.oracle != &host_oracle || is_baseline_) return;
  evaluation_.accuracy.baseline_error = host_oracle.baseline_error(closest_.test, closest_.judgement);
}

}  // namespace warpsmith
