#include <fmt/core.h>

#include <map>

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

/// A sum is unknown once any of its parts is.
template <class Number>
void add_to(std::optional<Number>& sum, const std::optional<Number>& part) {
  sum = sum && part ? std::optional(*sum + *part) : std::nullopt;
}

Rows cost_rows(const std::vector<ModelCall>& calls) {
  struct Total {
    int calls = 0;
    std::optional<std::int64_t> input_tokens = 0;
    std::optional<std::int64_t> output_tokens = 0;
    std::optional<double> cost_usd = 0;
  };
  std::map<std::string, Total> by_role;
  Total all;
  for (const ModelCall& call : calls) {
    if (!call.was_answered()) continue;
    for (Total* total : {&by_role[call.role], &all}) {
      ++total->calls;
      add_to(total->input_tokens, call.input_tokens);
      add_to(total->output_tokens, call.output_tokens);
      add_to(total->cost_usd, call.cost_usd);
    }
  }
  const auto row = [](std::string_view role, const Total& total) -> TemplateFields {
    const auto count = [](std::optional<std::int64_t> tokens) { return tokens ? std::to_string(*tokens) : "unknown"; };
    return {{"role", role},
            {"calls", std::to_string(total.calls)},
            {"input", count(total.input_tokens)},
            {"output", count(total.output_tokens)},
            {"cost", total.cost_usd ? fmt::format("${:.4f}", *total.cost_usd) : "unknown"}};
  };
  Rows rows;
  for (const auto& [role, total] : by_role) rows.push_back(row(role, total));
  if (!rows.empty()) rows.push_back(row("all", all));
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
