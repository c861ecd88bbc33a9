#include "harness/evaluation.hpp"

#include <algorithm>

namespace warpsmith {

double WorkloadProfile::sol_score() const {
  const double left = time_us(time) - speed_of_light_us;
  const double headroom = std::max(time_us(baseline_time) - speed_of_light_us, 0.0);
  return left <= 0 ? 1 : headroom / (headroom + left);
}

std::optional<double> Evaluation::sol_score() const {
  if (workloads.empty()) return std::nullopt;
  double weights = 0;
  double sum = 0;
  for (const WorkloadProfile& workload : workloads) {
    weights += workload.weight;
    sum += workload.weight * workload.sol_score();
  }
  return sum / weights;
}

bool Evaluation::is_near_speed_of_light(double share) const {
  return !workloads.empty() && std::ranges::all_of(workloads, [&](const WorkloadProfile& workload) {
    const double least = workload.roofline.split_precision_us.value_or(workload.speed_of_light_us);
    // A time below it shows that the task can be done with less than was counted, so nothing is known of what is left.
    const double reached = least / time_us(workload.time);
    return reached >= share && reached <= 1.1;
  });
}

}  // namespace warpsmith
