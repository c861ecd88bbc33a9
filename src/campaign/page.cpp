#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "harness/base/text.hpp"
#include "harness/evaluation_text.hpp"
#include "harness/number_text.hpp"
#include "src/campaign/outcome.hpp"
#include "src/report/sections.hpp"

namespace warpsmith::campaign {
namespace {

using report::Rows;
using report::text_rows;

std::string why_it_stopped(const std::string& reason) {
  static const std::map<std::string, std::string> words{{"cost", "the money ran out"},
                                                        {"time", "the time ran out"},
                                                        {"stopped", "`campaign stop`"},
                                                        {"done", "every task has stopped"},
                                                        {"plateau", "its last tries gained nothing"},
                                                        {"planner", "the planner saw no more to gain"},
                                                        {"speed_of_light", "it is at the speed of light"},
                                                        {"exhausted", "nothing was left to try"},
                                                        {"refused", "the model refused"},
                                                        {"provider_failed", "the provider stayed down"},
                                                        {"candidates", "max_candidates was reached"},
                                                        {"tunings", "max_tunings was reached"},
                                                        {"calls", "max_calls was reached"}};
  const auto found = words.find(reason);
  return found == words.end() ? reason : found->second;
}

TemplateFields evidence_of(const TaskOutcome& task, const KnowledgeBase& knowledge) {
  if (!task.result || !task.standing.has_baseline) return {};
  const RunRecord run = knowledge.run(task.task.run);
  const std::vector<Candidate> candidates = knowledge.candidates(task.task.run);
  const Candidate& best = candidates.at(task.result->best);
  const Evaluation& evaluation = best.finish ? *best.finish : best.evaluation.value();
  std::vector<std::string> warnings = task.result->warnings;
  std::ranges::copy(evaluation.warnings, std::back_inserter(warnings));
  std::ranges::copy(caveats_of(evaluation), std::back_inserter(warnings));
  std::vector<std::string> times;
  times.reserve(evaluation.workloads.size());
  for (const WorkloadProfile& workload : evaluation.workloads) {
    const std::string after = best.number != 0 ? " → " + describe(workload.time) : "";
    times.push_back(fmt::format("{}: {}{}, {}", describe_shape(workload), describe(workload.baseline_time), after,
                                basis_of(workload.time)));
  }
  return {{"cautions", text_rows(warnings)},
          {"times", text_rows(times)},
          {"changes", join(changes_up_to(candidates, best.number), "; ")},
          {"checked", fmt::format("{} cases against {}; the error is {}", evaluation.cases, describe_oracle(evaluation),
                                  report::describe_error(evaluation.accuracy))},
          {"checks", report::in_words(join(evaluation.checks, ", "))},
          {"contract", run.contract},
          switch_field("has_diff", best.number != 0),
          {"diff", report::diff_rows(candidates[0].source, best.source, run.source_file.filename().string())}};
}

TemplateFields task_fields(const TaskOutcome& outcome, const KnowledgeBase& knowledge, std::size_t place) {
  const auto& [task, standing, result, device] = outcome;
  TemplateFields fields = evidence_of(outcome, knowledge);
  const TemplateFields own{{"anchor", std::to_string(place)},
                           {"name", task.name},
                           {"gain", describe_gain(outcome)},
                           {"tone", outcome.has_failed() ? "bad" : (outcome.speedup() > 1 ? "good" : "quiet")},
                           {"weight", task.share ? percent(*task.share) : fmt::format("{:g}", task.weight)},
                           {"light", standing.share_of_light ? percent(*standing.share_of_light) : ""},
                           {"device", (device.kind == "emulator" ? "an emulated " : "") + device.name},
                           {"tried", describe(standing.counts)},
                           {"cost", describe_dollars(standing.cost_usd)},
                           {"why", why_it_stopped(task.stopped_by)},
                           {"problem", task.problem},
                           {"run", task.run},
                           {"output", result ? task.output : ""}};
  std::ranges::copy(own, std::back_inserter(fields));
  return fields;
}

}  // namespace

Path page_file(const std::string& id) { return folder_of(id) / "report.html"; }

void write_page(const Outcome& outcome, const KnowledgeBase& knowledge) {
  const Record& record = outcome.record;
  Rows tasks;
  for (const TaskOutcome& task : outcome.tasks) tasks.push_back(task_fields(task, knowledge, tasks.size()));
  Rows projections;
  for (const Projection& each : outcome.projections) projections.push_back({{"text", describe(each)}});
  Rows others;
  for (const auto& [kernel, share] : record.other_kernels)
    others.push_back({{"kernel", kernel}, {"share", percent(share)}});
  const bool is_profiled =
      std::ranges::any_of(record.tasks, [](const TaskRecord& task) { return task.share.has_value(); });
  write_file(page_file(record.id),
             fill_template("templates/campaign.html", {{"campaign", record.id},
                                                       {"headline", headline_of(outcome)},
                                                       {"file", record.file.string()},
                                                       {"started", record.started_at},
                                                       {"status", record.status},
                                                       switch_field("can_resume", record.can_resume()),
                                                       {"ended_by", why_it_stopped(record.stopped_by)},
                                                       {"spent", describe_spending(outcome)},
                                                       {"warnings", text_rows(record.warnings)},
                                                       {"projections", projections},
                                                       {"weight_head", is_profiled ? "Share of profile" : "Weight"},
                                                       {"tasks", tasks},
                                                       switch_field("any_others", !others.empty()),
                                                       {"others", others},
                                                       {"definition", record.text}}));
}

}  // namespace warpsmith::campaign
