#include "src/campaign/weighing.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace warpsmith::campaign {

void enrol(const Plan& plan, Record& record) {
  std::vector<TaskRecord> earlier = std::exchange(record.tasks, {});
  std::ranges::move(std::exchange(record.dropped, {}), std::back_inserter(earlier));
  for (const PlannedTask& task : plan.tasks) {
    TaskRecord& entry = record.tasks.emplace_back(TaskRecord{task.name, task.device});
    const auto same = std::ranges::find_if(
        earlier, [&](const TaskRecord& each) { return each.name == task.name && each.device == task.device; });
    if (same == earlier.end()) continue;
    entry.run = std::exchange(same->run, "");
    entry.output = same->output;
  }
  std::ranges::copy_if(earlier, std::back_inserter(record.dropped),
                       [](const TaskRecord& each) { return !each.run.empty(); });
}

void weigh(const Plan& plan, const KernelShares& profile, const std::vector<Standing>& standings, Record& record) {
  constexpr std::size_t most_others = 5;
  std::vector<std::vector<std::string>> patterns;
  for (std::size_t i = 0; i < plan.tasks.size(); ++i) {
    std::vector<std::string>& own = patterns.emplace_back(plan.tasks[i].kernels);
    if (own.empty()) std::ranges::transform(standings[i].kernels, std::back_inserter(own), function_in);
    if (!profile.empty()) record.tasks[i].share = 0;
  }
  record.other_kernels.clear();
  for (const auto& [kernel, share] : profile) {
    std::map<std::string, std::vector<std::size_t>> takers;  // By device, since each has the whole program.
    for (std::size_t i = 0; i < patterns.size(); ++i) {
      if (fits_any(kernel, patterns[i])) takers[plan.tasks[i].device].push_back(i);
    }
    if (takers.empty()) record.other_kernels.emplace_back(kernel, share);
    for (const auto& [device, tasks] : takers) {
      for (const std::size_t i : tasks) *record.tasks[i].share += share / static_cast<double>(tasks.size());
    }
  }
  std::ranges::sort(record.other_kernels, std::greater(), &NamedValues::value_type::second);
  record.other_kernels.resize(std::min(record.other_kernels.size(), most_others));

  for (std::size_t i = 0; i < plan.tasks.size(); ++i) {
    TaskRecord& task = record.tasks[i];
    task.weight = plan.tasks[i].weight.value_or(task.share.value_or(1));
    if (task.share != 0 || plan.tasks[i].weight || !task.problem.empty()) continue;
    record.warnings.push_back(
        fmt::format("No kernel of {} is in {}, so it comes last. Name them in `kernels`, or give it a `weight`.",
                    task.name, plan.weights.filename().string()));
  }
}

}  // namespace warpsmith::campaign
