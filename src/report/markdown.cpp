#include <fmt/core.h>

#include "agents/roles/version.hpp"
#include "harness/base/text.hpp"
#include "harness/evaluation_text.hpp"
#include "harness/number_text.hpp"
#include "src/report/file_diffs.hpp"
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
                    {"ratio", fmt::format("{:.2f}×", agents::workload_speedup(workload))},
                    {"share", percent(workload.speed_of_light_share())},
                    {"time_basis", basis_of(workload.time)}});
  }
  return rows;
}

std::string markdown_diff(const ReportedRun& run) {
  std::string text;
  for (const auto& [header, hunks] : file_diffs(run.baseline().source, run.best().source))
    text += fmt::format("--- {0}\n+++ {0}\n{1}", header.empty() ? run.file_name() : header, hunks);
  return !text.empty() && text.size() <= most_diff_bytes ? fenced("diff", text) : "";
}

TemplateFields markdown_fields(const ReportedRun& run) {
  const Evaluation evidence = run.evidence().value_or(Evaluation());
  return {{"task", as_markdown(run.record.task_name)},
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
          {"error", describe_error(evidence.accuracy)},
          {"author", run.is_model_written() ? as_markdown(run.record.model) : ""},
          {"headers", as_markdown(join(run.changed_headers(), ", "))},
          {"contract", run.is_faster() ? fenced("text", run.record.contract) : ""},
          switch_field("had_finish", run.result.had_finish),
          {"checks", as_markdown(in_words(join(evidence.checks, ", ")))},
          {"warnings", markdown_rows(run.warnings())},
          {"diff", markdown_diff(run)},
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
