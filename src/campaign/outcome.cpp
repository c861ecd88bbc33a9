#include "src/campaign/outcome.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "agents/llm/purse.hpp"
#include "harness/base/or_null.hpp"
#include "src/files/data_layout.hpp"

namespace warpsmith::campaign {
namespace {

std::vector<Projection> projections_of(const std::vector<TaskOutcome>& tasks) {
  std::map<std::pair<std::string, std::string>, std::pair<double, double>> covered_and_saved;
  for (const TaskOutcome& each : tasks) {
    if (!each.task.share || each.standing.basis.empty()) continue;
    auto& [covered, saved] = covered_and_saved[{each.device.name, each.standing.basis}];
    covered += *each.task.share;
    saved += *each.task.share * (1 - 1 / each.speedup());
  }
  std::vector<Projection> projections;
  projections.reserve(covered_and_saved.size());
  for (const auto& [where, shares] : covered_and_saved)
    projections.push_back({where.first, where.second, shares.first, 1 / (1 - shares.second)});
  return projections;
}

Json task_to_json(const TaskOutcome& outcome) {
  const auto& [task, standing, result, device] = outcome;
  const bool is_delivered = result && !task.output.empty();
  return {{"name", task.name},
          {"run", null_if_empty(task.run)},
          {"device", {{"kind", device.kind}, {"name", device.name}, {"architecture", device.architecture}}},
          {"weight", task.weight},
          {"share", or_null(task.share)},
          {"speedup", outcome.speedup()},
          {"basis", null_if_empty(standing.basis)},
          {"had_finish", result && result->had_finish},
          {"speed_of_light_share", or_null(standing.share_of_light)},
          {"candidates", standing.counts.proposals + standing.drafts},
          {"tunings", standing.counts.tunings},
          {"cost_usd", or_null(standing.cost_usd)},
          {"stopped_by", null_if_empty(task.stopped_by)},
          {"problem", null_if_empty(task.problem)},
          {"output", is_delivered ? Json(task.output) : Json()},
          {"report", is_delivered ? Json(run_report_file(task.run).string()) : Json()}};
}

}  // namespace

Outcome outcome_of(const Record& record, const KnowledgeBase& knowledge) {
  Outcome outcome{.record = record, .cost_usd = record.checks_usd};
  const auto pay = [&](std::optional<double> usd) { outcome.cost_usd = llm::sum_of_costs(outcome.cost_usd, usd); };
  for (const TaskRecord& task : record.dropped) pay(standing_of(knowledge, task.run).cost_usd);
  for (const TaskRecord& task : record.tasks) {
    TaskOutcome& each = outcome.tasks.emplace_back(TaskOutcome{task, standing_of(knowledge, task.run)});
    pay(each.standing.cost_usd);
    if (task.run.empty()) continue;
    const RunRecord run = knowledge.run(task.run);
    each.device = run.device;
    if (run.status == RunStatus::finished || run.status == RunStatus::interrupted) each.result = run.result;
  }
  std::ranges::stable_sort(outcome.tasks, std::greater(), [](const TaskOutcome& each) {
    return std::tuple(each.has_failed(), each.task.weight * (1 - 1 / each.speedup()), each.speedup());
  });
  outcome.projections = projections_of(outcome.tasks);
  return outcome;
}

Json outcome_to_json(const Outcome& outcome) {
  const Record& record = outcome.record;
  Json object{{"format", 1},
              {"campaign", record.id},
              {"file", record.file.string()},
              {"started", record.started_at},
              {"status", record.status},
              {"stopped_by", null_if_empty(record.stopped_by)},
              {"cost_usd", or_null(outcome.cost_usd)},
              {"seconds", record.used_seconds},
              {"report", page_file(record.id).string()},
              {"warnings", record.warnings},
              {"projections", Json::array()},
              {"tasks", Json::array()}};
  for (const Projection& each : outcome.projections) {
    object["projections"].push_back(
        {{"device", each.device}, {"basis", each.basis}, {"covered", each.covered}, {"speedup", each.speedup}});
  }
  for (const TaskOutcome& task : outcome.tasks) object["tasks"].push_back(task_to_json(task));
  return object;
}

std::string headline_of(const Outcome& outcome) {
  const auto faster = std::ranges::count_if(outcome.tasks, [](const TaskOutcome& task) { return task.speedup() > 1; });
  const auto failed = std::ranges::count_if(outcome.tasks, &TaskOutcome::has_failed);
  if (outcome.record.status == status::checked) {
    return fmt::format("{} of {} ready to be searched", std::ssize(outcome.tasks) - failed, outcome.tasks.size());
  }
  return fmt::format("{} of {} task{} faster{}{}", faster, outcome.tasks.size(), outcome.tasks.size() == 1 ? "" : "s",
                     outcome.record.status == status::finished ? "" : " so far",
                     failed > 0 ? fmt::format(", {} failed", failed) : "");
}

std::string describe_spending(const Outcome& outcome) {
  const Record& record = outcome.record;
  const auto seconds = static_cast<int>(record.used_seconds);
  std::string time = seconds < 120 ? fmt::format("{} s", seconds) : fmt::format("{} min", seconds / 60 % 60);
  if (seconds >= 3600) time = fmt::format("{} h {}", seconds / 3600, time);
  return fmt::format("{}{} in {}", outcome.cost_usd ? describe_dollars(outcome.cost_usd) : "an unknown cost",
                     record.max_cost_usd ? " of " + describe_dollars(record.max_cost_usd) : "", time);
}

std::string describe_gain(const TaskOutcome& task) {
  const bool was_searched = task.result || task.standing.counts.proposals + task.standing.counts.tunings > 0;
  if (task.speedup() == 1) return task.has_failed() ? "failed" : (was_searched ? "no gain" : "not begun");
  return fmt::format("{:.2f}× {}{}", task.speedup(), task.standing.basis,
                     task.result && task.result->had_finish ? "" : ", no Finish");
}

std::string describe_dollars(std::optional<double> usd) { return usd ? fmt::format("${:.2f}", *usd) : "unknown"; }

std::string describe(const Projection& projection) {
  return fmt::format(
      "Projected on {}: {:.2f}× on the profile's time in kernels, {:.0f}% of which these tasks have. It rests on {} "
      "speed-ups at the tasks' own sizes.",
      projection.device, projection.speedup, 100 * projection.covered, projection.basis);
}

}  // namespace warpsmith::campaign
