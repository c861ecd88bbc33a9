#include <fmt/core.h>

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/evaluation_text.hpp"
#include "knowledge_base/diff.hpp"
#include "src/report/report.hpp"
#include "src/report/sections.hpp"

namespace warpsmith {
namespace report {
namespace {

/// GitHub takes 65,536 characters in a comment.
constexpr std::size_t most_diff_bytes = 30'000;

Rows markdown_rows(std::vector<std::string> texts) {
  for (std::string& text : texts) text = as_markdown(text);
  return text_rows(texts);
}

Rows markdown_timing_rows(const Evaluation& evaluation) {
  Rows rows;
  for (const WorkloadProfile& workload : evaluation.workloads) {
    rows.push_back({{"shape", as_markdown(describe_shape(workload))},
                    {"before", as_markdown(describe(workload.baseline_time))},
                    {"after", as_markdown(describe(workload.time))},
                    {"ratio", fmt::format("{:.2f}×", time_us(workload.baseline_time) / time_us(workload.time))},
                    {"share", percent(workload.speed_of_light_share())},
                    {"time_basis", basis_of(workload.time)}});
  }
  return rows;
}

TemplateFields markdown_fields(const ReportedRun& run) {
  const Evaluation evidence = run.evidence().value_or(Evaluation());
  const std::string diff = unified_diff(run.baseline().source, run.best().source);
  return {
      {"task", as_markdown(run.record.task_name)},
      {"headline", run.headline()},
      {"basis", run.basis()},
      switch_field("faster", run.is_faster()),
      {"device", as_markdown(run.record.device.name)},
      switch_field("on_emulator", run.record.device.kind == "emulator"),
      switch_field("any_timings", !evidence.workloads.empty()),
      {"timings", markdown_timing_rows(evidence)},
      {"changes", markdown_rows(changes_up_to(run.candidates, run.result.best))},
      {"cases", run.evidence() ? std::to_string(evidence.cases) : ""},
      {"oracle", describe_oracle(evidence)},
      {"error",
       evidence.accuracy.error > 0 ? percent(std::max(evidence.accuracy.error / evidence.accuracy.limit, 0.01)) : ""},
      switch_field("had_finish", run.result.had_finish),
      {"checks", as_markdown(in_words(join(evidence.checks, ", ")))},
      {"warnings", markdown_rows(run.warnings())},
      {"diff", !diff.empty() && diff.size() <= most_diff_bytes ? fenced("diff", diff) : ""},
      {"tried", describe(count_candidates(run.candidates))},
      {"command", fenced("sh", run.record.command)},
      {"run", as_markdown(run.record.id)},
      {"version", as_markdown(run.record.version)}};
}

}  // namespace

std::string as_markdown(std::string_view text) {
  constexpr std::string_view markup = "\\`*_[]<>|~&$#";
  constexpr std::string_view joiner = "&#8288;";
  std::string escaped;
  for (const char letter : text) {
    if (contains(markup, {&letter, 1})) escaped += '\\';
    escaped += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
    if (letter == '@' || letter == '#') escaped += joiner;
  }
  return replace_all(replace_all(escaped, "://", fmt::format(":{}//", joiner)), "www.", fmt::format("www{}.", joiner));
}

}  // namespace report

std::string markdown_report(const KnowledgeBase& knowledge, const RunId& run) {
  return valid_utf8(fill_template("templates/report.md", report::markdown_fields(report::ReportedRun(knowledge, run))));
}

}  // namespace warpsmith
