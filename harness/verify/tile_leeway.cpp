#include "harness/verify/tile_leeway.hpp"

#include <algorithm>
#include <cmath>

namespace warpsmith {
namespace {

constexpr double longest_tile_side = 256;

/// A prediction comes from a few blocks, run on zeros.
constexpr double prediction_margin = 2;

/// In warp instructions. An endless loop is stopped this much later for each shape that is sampled.
constexpr std::uint64_t most_for_a_prediction = 8'000'000;

double points_in(const Axes& axes, double rounded_up_to = 1) {
  double points = 1;
  for (const AxisValue& axis : axes) {
    points *= std::ceil(std::max(static_cast<double>(axis.value), 1.0) / rounded_up_to) * rounded_up_to;
  }
  return points;
}

}  // namespace

std::uint64_t TileLeeway::instruction_limit(const Axes& axes) {
  const std::string key = describe(axes);
  if (!limits_.contains(key)) limits_.emplace(key, find_limit(axes));
  return limits_.at(key);
}

std::uint64_t TileLeeway::find_limit(const Axes& axes) {
  const std::uint64_t usual = budget_.instruction_limit(axes);
  const double padding = points_in(axes, longest_tile_side) / points_in(axes);
  const double explained =
      std::min(Budget::timeout_factor * padding * budget_.instructions_needed(axes), Budget::most_instructions);
  if (explained <= static_cast<double>(usual)) return usual;
  const double predicted = predicted_work(axes);
  const double wanted = std::min(prediction_margin * predicted, explained);
  if (predicted > explained || wanted <= static_cast<double>(usual) || !keeps_to_limit_at_workloads()) return usual;
  return static_cast<std::uint64_t>(wanted);
}

/// Infinite if the sample faults or does not end.
double TileLeeway::sampled_work(const Axes& axes, std::uint64_t limit, std::uint64_t most_run) {
  const Bench& bench = subject_.bench;
  if (!sampler_) {
    sampler_.emplace(bench.task, subject_.program, Precision::declared, bench.emulator->spec(),
                     subject_.may_keep_state);
  }
  return sampler_->at(axes, limit, most_run).value_or(Cost{HUGE_VAL}).warp_instructions;
}

// One block may hold all of the work, as with a long inner dimension. Only a smaller shape then shows that it ends.
double TileLeeway::predicted_work(const Axes& axes) {
  constexpr int shapes_tried = 3;
  constexpr int halvings_between_them = 3;
  Axes sampled = axes;
  for (int tried = 0; tried < shapes_tried; ++tried) {
    const double work = sampled_work(sampled, Budget::no_limit, most_for_a_prediction);
    if (std::isfinite(work)) {
      const double own_growth = budget_.instructions_needed(axes) / std::max(budget_.instructions_needed(sampled), 1.0);
      return work * std::max(points_in(axes) / points_in(sampled), own_growth);
    }
    const Axes before = sampled;
    for (int i = 0; i < halvings_between_them; ++i)
      sampled = smaller_case(subject_.bench.task, sampled, {}).value_or(sampled);
    if (sampled == before) break;
  }
  return HUGE_VAL;
}

bool TileLeeway::keeps_to_limit_at_workloads() {
  if (keeps_to_limit_) return *keeps_to_limit_;
  keeps_to_limit_ = std::ranges::all_of(subject_.bench.task.workloads, [&](const Workload& workload) {
    const Axes axes = budget_.fit_workload(workload.axes, CaseSize::workload);
    const std::uint64_t limit = budget_.instruction_limit(axes);
    return sampled_work(axes, limit, CostSampler::usual_most_run) <= static_cast<double>(limit);
  });
  return *keeps_to_limit_;
}

}  // namespace warpsmith
