#include "src/report/report.hpp"

#include <fmt/core.h>

#include <map>

#include "agents/text_template.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "harness/evaluation_text.hpp"
#include "knowledge_base/diff.hpp"

namespace warpsmith {
namespace {

using Rows = std::vector<TemplateFields>;

/// Past this many candidates, only the winner's ancestors carry their diffs, so that the page still opens quickly.
constexpr std::size_t most_diffs = 200;

struct Subject {
  RunRecord run;
  std::vector<Candidate> candidates;
  RunResult result;

  [[nodiscard]] const Candidate& baseline() const { return candidates.at(0); }
  [[nodiscard]] const Candidate& best() const { return candidates.at(result.best); }
  [[nodiscard]] const std::optional<Evaluation>& evidence() const {
    return best().finish ? best().finish : best().evaluation;
  }
};

/// For a run that has not ended.
RunResult result_so_far(const std::vector<Candidate>& candidates) {
  RunResult result{.warnings = {"This run has not ended. The page shows the best so far, which has not had Finish."}};
  for (const Candidate& candidate : candidates) {
    const Speedup speedup = candidate.speedup().value_or(Speedup{});
    if (candidate.finish || !speedup.is_gain() || speedup.ratio <= result.speedup.ratio) continue;
    result.best = candidate.number;
    result.speedup = speedup;
    result.basis = basis_of(*candidate.evaluation);
  }
  return result;
}

Rows text_rows(const std::vector<std::string>& texts) {
  Rows rows;
  for (const std::string& text : texts) rows.push_back({{"text", text}});
  return rows;
}

Rows diff_rows(std::string_view before, std::string_view after) {
  Rows rows;
  for (const std::string diff = unified_diff(before, after); const std::string_view line : split_lines(diff)) {
    const char* kind = line[0] == '+' ? "add" : (line[0] == '-' ? "cut" : (line[0] == '@' ? "hunk" : "same"));
    rows.push_back({{"kind", kind}, {"line", line}});
  }
  return rows;
}

TemplateFields verdict_fields(const Subject& subject) {
  const RunResult& result = subject.result;
  std::string headline = "Nothing faster found";
  std::string basis = result.basis == "modelled" ? "modelled; not run on a GPU" : result.basis;
  if (result.best != 0) {
    headline = fmt::format("{}{:.2f}× faster", result.basis == "modelled" ? "About " : "", result.speedup.ratio);
    if (result.basis == "measured") {
      basis += fmt::format("; 95% interval {:.2f}× to {:.2f}×", result.speedup.low, result.speedup.high);
    }
  }
  std::vector<std::string> warnings = result.warnings;
  if (const auto& evidence = subject.evidence()) {
    warnings.insert(warnings.end(), evidence->warnings.begin(), evidence->warnings.end());
    std::ranges::copy(caveats_of(*evidence), std::back_inserter(warnings));
  }
  return {{"headline", headline},
          {"basis", basis},
          switch_field("faster", result.best != 0),
          {"best", std::to_string(result.best)},
          {"stopped_by", subject.run.result ? replace_all(name_of(result.stopped_by), "_", " ") : ""},
          {"tried", describe(count_candidates(subject.candidates))},
          {"warnings", text_rows(warnings)},
          {"changes", text_rows(changes_up_to(subject.candidates, result.best))},
          {"diff", diff_rows(subject.baseline().source, subject.best().source)},
          {"best_source", plain_text(subject.best().source)}};
}

std::string accuracy_text(const std::optional<Evaluation>& evaluation) {
  return evaluation ? describe(evaluation->accuracy) : "";
}

Rows workload_rows(const Evaluation& evaluation) {
  Rows rows;
  for (const WorkloadProfile& workload : evaluation.workloads) {
    rows.push_back({{"axes", describe(workload.axes)},
                    {"declared", workload.axes == workload.declared_axes ? "" : describe(workload.declared_axes)},
                    {"before", describe(workload.baseline_time)},
                    {"after", describe(workload.time)},
                    {"ratio", fmt::format("{:.2f}×", time_us(workload.baseline_time) / time_us(workload.time))},
                    {"time_basis", basis_of(workload.time)},
                    {"light", describe(Modelled{workload.speed_of_light_us})},
                    {"share", fmt::format("{:.0f}", 100 * workload.speed_of_light_us / time_us(workload.time))},
                    {"bound", workload.bound}});
  }
  return rows;
}

std::string profile_text(const std::optional<Evaluation>& evaluation, std::string_view source) {
  if (!evaluation) return {};
  std::vector<std::string> parts;
  for (const WorkloadProfile& workload : evaluation->workloads) parts.push_back(describe(workload, source));
  return join(parts, "\n");
}

/// One row, or none if nothing was judged.
Rows evidence_rows(const Subject& subject) {
  const std::optional<Evaluation>& evidence = subject.evidence();
  if (!evidence) return {};
  return {TemplateFields{{"cases", std::to_string(evidence->cases)},
                         {"oracle", evidence->oracle},
                         {"checks", join(evidence->checks, ", ")},
                         {"printed", evidence->printed},
                         {"compiler", evidence->compiler},
                         {"evidence_seed", std::to_string(evidence->seed)},
                         switch_field("had_finish", subject.result.had_finish),
                         switch_field("emulated", evidence->device.kind == "emulator"),
                         {"error_before", accuracy_text(subject.baseline().evaluation)},
                         {"error_after", accuracy_text(evidence)},
                         {"workloads", workload_rows(*evidence)},
                         {"profile_before", profile_text(subject.baseline().evaluation, subject.baseline().source)},
                         {"profile_after", profile_text(evidence, subject.best().source)}}};
}

std::string finding_text(const Subject& subject, const Candidate& candidate) {
  const std::optional<Evaluation>& last = candidate.finish ? candidate.finish : candidate.evaluation;
  if (!last || !last->finding) return {};
  return describe(*last->finding, subject.run.source_file.filename().string(), candidate.source);
}

Rows candidate_rows(const Subject& subject) {
  std::vector<bool> is_ancestor(subject.candidates.size());
  for (std::optional<int> at = subject.result.best; at; at = subject.candidates.at(*at).parent) is_ancestor[*at] = true;
  Rows rows;
  for (const Candidate& candidate : subject.candidates) {
    if (!candidate.parent) continue;
    const bool on_path = is_ancestor.at(candidate.number);
    const bool with_diff = !candidate.source.empty() && (on_path || subject.candidates.size() <= most_diffs);
    const std::string finding = finding_text(subject, candidate);
    rows.push_back(
        {{"number", std::to_string(candidate.number)},
         {"parent", std::to_string(*candidate.parent)},
         {"origin", name_of(candidate.origin)},
         {"change", candidate.change},
         {"outcome", describe_outcome(candidate)},
         {"finish", candidate.finish ? describe_outcome(*candidate.finish) : ""},
         {"tone", !finding.empty() ? "bad" : (candidate.speedup().value_or(Speedup{}).is_gain() ? "good" : "quiet")},
         switch_field("on_path", on_path),
         switch_field("has_diff", with_diff),
         {"plan", candidate.plan},
         {"finding", finding},
         {"note", candidate.evaluation ? candidate.note : ""},
         {"own_diff",
          with_diff ? diff_rows(subject.candidates.at(*candidate.parent).source, candidate.source) : Rows{}}});
  }
  return rows;
}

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

TemplateFields run_fields(const Subject& subject) {
  const RunRecord& run = subject.run;
  return {{"run", run.id},
          {"task", run.task_name},
          {"file", run.source_file.filename().string()},
          {"device", run.device.name},
          {"device_kind", run.device.kind},
          {"model", run.model},
          {"status", name_of(run.status)},
          {"started", run.started_at},
          {"ended", run.ended_at},
          {"command", run.command},
          {"seed", std::to_string(run.seed)},
          {"version", run.version},
          {"settings", run.settings},
          {"contract", run.contract},
          {"definition", plain_text(run.task_definition)},
          {"baseline_hash", content_hash({subject.baseline().source})},
          {"best_hash", content_hash({subject.best().source})}};
}

}  // namespace

void write_report(const KnowledgeBase& knowledge, const RunId& run, const Path& file) {
  Subject subject{knowledge.run(run), knowledge.candidates(run)};
  if (subject.candidates.empty()) subject.candidates.emplace_back();  // Killed before its baseline was stored.
  subject.result = subject.run.result ? *subject.run.result : result_so_far(subject.candidates);

  const Rows lessons = lesson_rows(knowledge, run);
  const Rows costs = cost_rows(knowledge.model_calls(run));
  TemplateFields fields{{"evidence", evidence_rows(subject)},
                        {"candidates", candidate_rows(subject)},
                        {"lessons", lessons},
                        {"costs", costs},
                        switch_field("any_lessons", !lessons.empty()),
                        switch_field("any_costs", !costs.empty())};
  for (const TemplateFields& part : {run_fields(subject), verdict_fields(subject)}) {
    fields.insert(fields.end(), part.begin(), part.end());
  }
  write_file(file, fill_template("templates/report.html", fields));
}

}  // namespace warpsmith
