#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "agents/search/usage.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "src/report/sections.hpp"

namespace warpsmith::report {
namespace {

Rows lesson_rows(const KnowledgeBase& knowledge, const RunId& run) {
  Rows rows;
  const auto add = [&](const char* use, const std::vector<Lesson>& lessons) {
    for (const Lesson& lesson : lessons) {
      rows.push_back({{"use", use},
                      {"technique", lesson.technique},
                      {"record", describe_evidence(lesson)},
                      {"symptom", lesson.symptom},
                      {"advice", lesson.advice}});
    }
  };
  add("recalled", knowledge.lessons_recalled(run));
  add("learned", knowledge.lessons_learned(run));
  return rows;
}

Rows cost_rows(const std::vector<ModelCall>& calls) {
  const bool has_one_model =
      std::ranges::all_of(calls, [&](const ModelCall& call) { return call.model == calls[0].model; });
  std::map<std::string, agents::UsageTotal> by_role;
  for (const ModelCall& call : calls) {
    if (call.was_answered()) by_role[has_one_model ? call.role : call.role + ", " + call.model].add(call);
  }
  const auto row = [](std::string_view role, const agents::UsageTotal& total) -> TemplateFields {
    const auto count = [](std::optional<std::int64_t> tokens) { return tokens ? std::to_string(*tokens) : "unknown"; };
    return {{"role", role},
            {"calls", std::to_string(total.calls)},
            {"input", count(total.input_tokens)},
            {"output", count(total.output_tokens)},
            {"cost", total.cost_usd ? fmt::format("${:.4f}", *total.cost_usd) : "unknown"}};
  };
  Rows rows;
  for (const auto& [role, total] : by_role) rows.push_back(row(role, total));
  if (!rows.empty()) rows.push_back(row("all", agents::usage_of(calls)));
  return rows;
}

}  // namespace

TemplateFields record_fields(const ReportedRun& run, const KnowledgeBase& knowledge) {
  const RunRecord& record = run.record;
  const Rows lessons = lesson_rows(knowledge, record.id);
  const Rows costs = cost_rows(knowledge.model_calls(record.id));
  return {{"lessons", lessons},
          switch_field("any_lessons", !lessons.empty()),
          {"costs", costs},
          switch_field("any_costs", !costs.empty()),
          {"run", record.id},
          {"task", record.task_name},
          {"file", run.file_name()},
          {"device", record.device.name},
          switch_field("on_emulator", record.device.kind == "emulator"),
          {"model", record.model},
          {"status", name_of(record.status)},
          {"started", record.started_at},
          {"ended", record.ended_at},
          {"command", record.command},
          {"seed", std::to_string(record.seed)},
          {"version", record.version},
          {"settings", record.settings},
          {"contract", record.contract},
          {"definition", plain_text(record.task_definition)},
          {"baseline_hash", content_hash({run.baseline().source})},
          {"best_hash", content_hash({run.best().source})}};
}

}  // namespace warpsmith::report
