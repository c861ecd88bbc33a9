#include "agents/roles/prompts.hpp"

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/evaluation_text.hpp"
#include "knowledge_base/diff.hpp"

namespace warpsmith::agents {
namespace {

constexpr std::size_t most_tried = 20;
constexpr int most_diffs = 3;
constexpr std::size_t longest_diff = 8000;
constexpr std::size_t longest_finding = 6000;
constexpr std::size_t longest_note = 800;

/// In a fence that nothing in the text can close.
std::string fenced(std::string_view tag, std::string_view text) {
  std::string fence = "```";
  while (contains(text, fence)) fence += '`';
  return fence + std::string(tag) + "\n" + std::string(text) + (text.ends_with('\n') ? "" : "\n") + fence;
}

std::string profile_of(const Version& version) {
  if (!version.evaluation) return {};
  std::vector<std::string> parts;
  for (const WorkloadProfile& workload : version.evaluation->workloads) {
    parts.emplace_back(trim(describe(workload, version.source)));
  }
  return join(parts, "\n\n");
}

std::string standing_of(const Version& version) {
  return version.parent ? describe_outcome(version) + " against the baseline" : "the baseline";
}

std::string lessons_text(std::span<const Lesson> lessons) {
  std::vector<TemplateFields> rows;
  int diffs = 0;
  for (const Lesson& lesson : lessons) {
    const bool with_diff = !lesson.diff.empty() && diffs++ < most_diffs;
    rows.push_back({{"technique", lesson.technique},
                    {"evidence", describe_evidence(lesson)},
                    {"architecture", lesson.situation.architecture},
                    {"symptom", lesson.symptom},
                    {"advice", shortened(lesson.advice, longest_note)},
                    {"diff", with_diff ? fenced("diff", shortened(lesson.diff, longest_diff)) : ""}});
  }
  return std::string(trim(fill_template("prompts/lessons.md", {{"lessons", rows}})));
}

}  // namespace

PromptWriter::PromptWriter(const Task& task, const Evaluation& baseline,
                           const std::vector<std::string>& names_used_outside)
    : file_name_(task.baseline.path.filename()) {
  const bool is_emulated = baseline.device.kind == "emulator";
  contract_ = trim(fill_template("prompts/contract.md",
                                 {{"task", trim(describe(task))},
                                  {"names_used_outside", join(names_used_outside, ", ")},
                                  {"device", baseline.device.name},
                                  {"architecture", baseline.device.architecture},
                                  {"emulator", is_emulated ? fill_template("prompts/emulator.md", {}) : ""}}));
}

llm::Prompt PromptWriter::prompt(const std::string& role, const TemplateFields& fields) const {
  return {role, fill_template("prompts/" + role + "_system.md", {{"contract", contract_}}),
          fill_template("prompts/" + role + ".md", fields)};
}

std::string PromptWriter::finding_of(const Version& version) const {
  if (!version.evaluation || !version.evaluation->finding) return {};
  Finding finding = *version.evaluation->finding;
  finding.replay.clear();  // A path on this machine is of no use to a model.
  return fenced("text", shortened(describe(finding, file_name_, version.source), longest_finding));
}

llm::Prompt PromptWriter::planner(const Version& parent, std::span<const Tried> tried, std::span<const Lesson> lessons,
                                  std::span<const Technique> techniques) const {
  std::vector<TemplateFields> tried_rows;
  for (const Tried& plan : tried.last(std::min(tried.size(), most_tried))) {
    tried_rows.push_back({{"technique", plan.technique},
                          {"from", std::to_string(plan.parent)},
                          {"outcome", plan.outcome},
                          {"note", replace_all(shortened(plan.note, longest_note), "\n", " ")}});
  }
  std::vector<TemplateFields> technique_rows;
  for (const Technique& technique : techniques) {
    technique_rows.push_back({{"name", technique.name},
                              {"symptom", technique.symptom},
                              {"method", technique.method},
                              {"backfires", technique.backfires}});
  }
  return prompt("planner", {{"number", std::to_string(parent.number)},
                            {"standing", standing_of(parent)},
                            {"source", fenced("cuda", parent.text)},
                            {"profile", profile_of(parent)},
                            switch_field("any_tried", !tried.empty()),
                            {"tried", tried_rows},
                            {"lessons", lessons_text(lessons)},
                            {"techniques", technique_rows}});
}

llm::Prompt PromptWriter::coder(const Attempt& attempt) const {
  const Version& shown = attempt.broken ? *attempt.broken : attempt.parent;
  return prompt("coder", {{"source", fenced("cuda", shown.text)},
                          {"profile", profile_of(shown)},
                          {"plan", attempt.plan.text},
                          {"verdict", shown.evaluation ? name_of(shown.evaluation->verdict()) : ""},
                          {"finding", finding_of(shown)},
                          {"diagnosis", attempt.diagnosis},
                          {"lessons", lessons_text(attempt.lessons)},
                          {"complaint", attempt.complaint}});
}

llm::Prompt PromptWriter::verifier(const Attempt& attempt, const Version& judged) const {
  return prompt("verifier",
                {{"source", fenced("cuda", judged.text)},
                 {"plan", attempt.plan.text.empty() ? attempt.plan.technique : attempt.plan.text},
                 {"verdict", judged.evaluation ? name_of(judged.evaluation->verdict()) : ""},
                 {"finding", finding_of(judged)},
                 {"diff", fenced("diff", shortened(unified_diff(attempt.parent.text, judged.text), longest_diff))},
                 {"standing_before", standing_of(attempt.parent)},
                 {"profile_before", profile_of(attempt.parent)},
                 {"standing", standing_of(judged)},
                 {"profile", profile_of(judged)}});
}

}  // namespace warpsmith::agents
