// What the Oracle learns about a baseline that has no reference: whether its shadow follows it, and how exact it is.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "harness/base/hash.hpp"
#include "harness/verify/oracle/oracle.hpp"

namespace warpsmith {
namespace {

/// No rounding error on plain values is this share of an element's scale.
constexpr double gross_share = 0x1p-6;

constexpr int habit_runs = 8;

}  // namespace

/// Empty if they agree.
std::string Oracle::disagreement(const Case& test) {
  Known entry = find_truth(test);
  for (std::size_t i = 0; entry.grade != Grade::baseline && i < entry.truth.size(); ++i) {
    if (entry.truth[i].count == 0 || !info(task_.tensors[i].dtype).is_float()) continue;
    Yardstick own = yardstick(i, test, rule(entry.grade).baseline(), entry.grade);
    // An exact shadow may show the baseline to be inexact. One that has lost its way in places proves nothing.
    const double allowed =
        tolerated_in_baseline(own.bound) + (entry.grade == Grade::shadow ? gross_share : 0) / own.bound.unit;
    own.has_slack = measure_baseline(entry, own) > allowed;
    const double error = measure_baseline(entry, own);
    if (error <= allowed) continue;
    return fmt::format("on plain values, `{}` is far from its shadow{}", task_.tensors[i].name,
                       entry.caveat.empty() ? "" : ", and " + entry.caveat);
  }
  return {};
}

const std::string& Oracle::distrust() {
  if (distrust_) return *distrust_;
  distrust_.emplace();
  if (source_ == nullptr || source_->is_reference() || !processor_->is_private()) return *distrust_;
  // One case may hold a result that jumps, or a zero divided by zero.
  std::vector<std::string> found;
  for (const std::int64_t size : {37, 130, 64}) {
    const Case test{shape_near(task_, size), Values::normal, static_cast<std::uint64_t>(size)};
    if (size == 64 && found.size() != 1) break;
    std::string reason = disagreement(budget_.fit_case({test}, CaseSize::tiny));
    if (!reason.empty()) found.push_back(std::move(reason));
  }
  if (found.size() > 1) distrust_ = found.front();
  return *distrust_;
}

double Oracle::habitual_error(Known& known, const Yardstick& yardstick) {
  const auto key = key_of(yardstick);
  if (known.habitual_errors.contains(key)) return known.habitual_errors[key];
  double error = measure_baseline(known, yardstick);
  Random seeds(derive_seed(known.test.seed, "habit"));
  for (int run = 0; run < habit_runs && std::isfinite(error); ++run) {
    const Disturbance change{
        .seed = seeds.bits() | 1, .nudge = std::max(0x1p-16, yardstick.least_nudge), .keeps_ties = true};
    const std::optional<CallResult> result = baseline_result(known.test, change);
    const std::optional<Outputs> truth = try_true_outputs(known, change);
    if (!result || !truth) continue;
    const std::size_t i = yardstick.output;
    error = std::max(error, measure(known, yardstick, result->outputs[i], (*truth)[i], HUGE_VAL).error);
  }
  return known.habitual_errors[key] = error;
}

double Oracle::calibrated_error(const Case& test, std::size_t output) {
  if (source_ == nullptr || !distrust().empty()) return 0;
  Case small = test;
  small.axes = budget_.fit_workload(test.axes, CaseSize::small);
  small.redraw = 0;
  // Not among the cases kept, since the caller holds one of those.
  if (!calibration_ || calibration_->test != small) calibration_ = find_truth(small);
  Known& entry = *calibration_;
  if (entry.grade == Grade::baseline) return 0;
  Yardstick own = yardstick(output, small, rule(entry.grade).baseline(), entry.grade);
  own.has_slack = measure_baseline(entry, own) > own.bound.limit() / habit_margin;
  const double growth = longest_reduction(test.axes) / longest_reduction(small.axes);
  return habitual_error(entry, own) * std::sqrt(std::max(growth, 1.0));
}

}  // namespace warpsmith
