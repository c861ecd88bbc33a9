#include "src/score/totals.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace warpsmith::score {

Totals totals_of(std::span<const TaskScore> tasks) {
  Totals totals{.tasks = static_cast<int>(tasks.size())};
  if (tasks.empty()) return totals;
  const auto logarithm = [](double ratio) { return std::log(std::max(ratio, least_ratio)); };
  double speedups = 0;
  double rivals = 0;
  for (const TaskScore& task : tasks) {
    totals.correct += task.fault ? 0 : 1;
    totals.sol_score += task.sol_score;
    speedups += logarithm(task.speedup);
    for (std::size_t i = 0; i < totals.fast_p.size(); ++i)
      totals.fast_p[i] += task.speedup > fast_p_thresholds[i] ? 1 : 0;
    if (!task.over_rival) continue;
    ++totals.tasks_with_rivals;
    rivals += logarithm(*task.over_rival);
  }
  totals.sol_score /= totals.tasks;
  for (double& share : totals.fast_p) share /= totals.tasks;
  totals.geomean_speedup = std::exp(speedups / totals.tasks);
  totals.over_rivals = std::exp(rivals / std::max(totals.tasks_with_rivals, 1));
  return totals;
}

std::vector<Totals> totals_by_category(std::span<const TaskScore> tasks) {
  std::map<std::string, std::vector<TaskScore>> groups;
  for (const TaskScore& task : tasks) groups[task.category].push_back(task);
  std::vector<Totals> all;
  all.reserve(groups.size());
  for (const auto& [category, own] : groups) all.emplace_back(totals_of(own)).category = category;
  return all;
}

}  // namespace warpsmith::score
