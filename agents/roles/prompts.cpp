#include "agents/roles/prompts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "harness/base/text.hpp"
#include "harness/evaluation_text.hpp"
#include "knowledge_base/diff.hpp"

namespace warpsmith::agents {
namespace {

constexpr std::size_t most_tried = 20;
constexpr int most_diffs = 2;
constexpr std::size_t longest_foreign_diff = 1500;
constexpr std::size_t longest_diff = 8000;
constexpr std::size_t longest_finding = 6000;
constexpr std::size_t longest_note = 800;

/// In a fence that nothing in the text can close.
std::string profile_of(const Version& version) {
  if (!version.evaluation) return {};
  std::vector<std::string> parts;
  for (const WorkloadProfile& workload : version.evaluation->workloads) {
    parts.emplace_back(trim(describe(workload, version.source)));
  }
  if (const auto& [error, limit, baseline_error] = version.evaluation->accuracy; error > 0) {
    parts.push_back(
        fmt::format("Its error is at most {:.0f}% of what the harness allows.", std::ceil(100 * error / limit)));
  }
  return join(parts, "\n\n");
}

std::string standing_of(const Version& version) {
  return version.parent ? describe_outcome(version) + " against the baseline" : "the baseline";
}

/// What the tuner has made of this file, so that the planner does not ask for it again.
std::string tunings_of(const Version& parent, std::span<const Candidate> candidates) {
  std::vector<std::string> tunings;
  for (const Candidate& candidate : candidates) {
    if (candidate.origin == Origin::tuner && candidate.parent == parent.number && candidate.evaluation) {
      tunings.push_back(candidate.change + ": " + describe_outcome(candidate));
    }
  }
  return join(tunings, "; ");
}

}  // namespace

PromptWriter::PromptWriter(const Task& task, const Evaluation& baseline,
                           const std::vector<std::string>& names_used_outside)
    : file_name_(task.baseline.path.filename()), category_(task.category) {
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

std::string PromptWriter::lessons_text(std::span<const Lesson> lessons) const {
  std::vector<TemplateFields> rows;
  int diffs = 0;
  for (const Lesson& lesson : lessons) {
    // A bare name, such as a constant that did not help some other kernel, teaches nothing.
    if (lesson.diff.empty() && lesson.advice.empty()) continue;
    // A whole rewrite of another kind of operator is long, and its advice says as much.
    const bool is_apt = lesson.situation.category == category_ || lesson.diff.size() <= longest_foreign_diff;
    const bool with_diff = !lesson.diff.empty() && is_apt && diffs++ < most_diffs;
    rows.push_back({{"technique", lesson.technique},
                    {"evidence", describe_evidence(lesson)},
                    {"architecture", lesson.situation.architecture},
                    {"symptom", lesson.symptom},
                    {"advice", shortened(lesson.advice, longest_note)},
                    {"diff", with_diff ? fenced("diff", shortened(lesson.diff, longest_diff)) : ""}});
  }
  return std::string(trim(fill_template("prompts/lessons.md", {{"lessons", rows}})));
}

std::string PromptWriter::finding_of(const Version& version) const {
  if (!version.evaluation || !version.evaluation->finding) return {};
  Finding finding = *version.evaluation->finding;
  finding.replay.clear();  // A path on this machine is of no use to a model.
  return fenced("text", shortened(describe(finding, file_name_, version.source), longest_finding));
}

llm::Prompt PromptWriter::planner(const Version& parent, std::span<const Tried> tried,
                                  std::span<const Candidate> candidates, std::span<const Lesson> lessons,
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
                            {"tunings", tunings_of(parent, candidates)},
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

llm::Prompt PromptWriter::first_kernel(const Task& task, const Attempt& attempt) const {
  const bool is_python = task.has_python_reference();
  const std::string reference =
      task.reference ? fenced(is_python ? "python" : "cuda", plain_text(task.reference->text)) : "";
  const Version broken = attempt.broken.value_or(Version());
  return {"coder", fill_template("prompts/first_kernel_system.md", {{"contract", contract_}}),
          fill_template("prompts/first_kernel.md",
                        {{"reference", reference},
                         switch_field("is_python", is_python),
                         {"source", fenced("cuda", broken.text)},
                         {"verdict", broken.evaluation ? name_of(broken.evaluation->verdict()) : ""},
                         {"finding", finding_of(broken)},
                         {"complaint", attempt.complaint}})};
}

llm::Prompt PromptWriter::verifier(const Attempt& attempt, const Version& judged) const {
  // A rewrite's diff is the file again, with the old one mixed in.
  const std::string diff = unified_diff(attempt.parent.text, judged.text);
  const bool is_small = diff.size() < std::min(judged.text.size() / 2, longest_diff);
  return prompt("verifier", {{"source", fenced("cuda", judged.text)},
                             {"plan", attempt.plan.text.empty() ? attempt.plan.technique : attempt.plan.text},
                             {"verdict", judged.evaluation ? name_of(judged.evaluation->verdict()) : ""},
                             {"finding", finding_of(judged)},
                             {"diff", is_small ? fenced("diff", diff) : ""},
                             {"standing_before", standing_of(attempt.parent)},
                             {"profile_before", profile_of(attempt.parent)},
                             {"standing", standing_of(judged)},
                             {"profile", profile_of(judged)}});
}

}  // namespace warpsmith::agents
