#include "agents/roles/prompts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "agents/roles/device_sheet.hpp"
#include "agents/roles/replies.hpp"
#include "agents/roles/side_by_side.hpp"
#include "harness/base/text.hpp"
#include "harness/evaluation_text.hpp"
#include "knowledge_base/diff.hpp"

namespace warpsmith::agents {
namespace {

constexpr std::size_t longest_diff = 8000;
constexpr std::size_t longest_finding = 6000;
constexpr std::size_t longest_note = 800;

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

bool launches_several_kernels(const Version& version) {
  const auto has_several = [](const WorkloadProfile& workload) { return workload.kernels.size() > 1; };
  return version.evaluation && std::ranges::any_of(version.evaluation->workloads, has_several);
}

/// "1.40× at n=8; 0.90× at n=4096, which is slower than the baseline". Empty with one workload.
std::string standing_by_workload(const Version& version) {
  if (!version.evaluation || version.evaluation->workloads.size() < 2) return {};
  std::vector<std::string> parts;
  for (const WorkloadProfile& workload : version.evaluation->workloads) {
    parts.push_back(fmt::format("{:.2f}× at {}{}", workload_speedup(workload), describe(workload.axes),
                                is_made_slower(workload) ? ", which is slower than the baseline" : ""));
  }
  return join(parts, "; ");
}

std::vector<TemplateFields> hint_rows(const std::vector<std::string>& hints) {
  std::vector<TemplateFields> rows;
  for (const std::string& hint : hints) {
    if (!trim(hint).empty()) rows.push_back({{"hint", trim(hint)}});
  }
  return rows;
}

void add_mate(const Attempt& attempt, TemplateFields& fields) {
  if (!attempt.mate) return;
  fields.insert(fields.end(), {{"mate", std::to_string(attempt.mate->number)},
                               {"mate_standing", standing_of(*attempt.mate)},
                               {"mate_by_workload", standing_by_workload(*attempt.mate)},
                               {"mate_source", fenced("cuda", attempt.mate->text)}});
}

}  // namespace

PromptWriter::PromptWriter(const Task& task, const DeviceName& device,
                           const std::vector<std::string>& names_used_outside, const std::vector<std::string>& hints)
    : file_name_(task.baseline.path.filename()),
      hints_(hint_rows(hints)),
      contract_(trim(fill_template("prompts/contract.md", {{"task", trim(describe(task))},
                                                           {"names_used_outside", join(names_used_outside, ", ")},
                                                           {"device", device_sheet(device)},
                                                           switch_field("any_hints", !hints_.empty()),
                                                           {"hints", hints_}}))) {}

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

TemplateFields PromptWriter::planner_fields(const Attempt& attempt, const Briefing& briefing) const {
  const Version& parent = attempt.parent;
  std::vector<TemplateFields> tried;
  tried.reserve(briefing.tried.size());
  for (const Tried& plan : briefing.tried) {
    tried.push_back({{"technique", plan.technique},
                     {"from", std::to_string(plan.parent)},
                     {"outcome", plan.outcome},
                     {"note", replace_all(shortened(plan.note, longest_note), "\n", " ")}});
  }
  TemplateFields fields{{"number", std::to_string(parent.number)},
                        {"standing", standing_of(parent)},
                        {"by_workload", standing_by_workload(parent)},
                        {"source", fenced("cuda", parent.text)},
                        {"profile", profile_of(parent)},
                        switch_field("several_kernels", launches_several_kernels(parent)),
                        {"variants", side_by_side(parent, briefing.variants)},
                        switch_field("any_tried", !tried.empty()),
                        {"tried", tried},
                        {"tunings", briefing.tunings},
                        {"advice", trim(briefing.advice)},
                        switch_field("any_hints", !hints_.empty()),
                        {"hints", hints_},
                        {"most_plans", briefing.plans_wanted > 1 ? std::to_string(briefing.plans_wanted) : ""},
                        switch_field("may_name_none", briefing.may_name_none)};
  add_mate(attempt, fields);
  return fields;
}

llm::Prompt PromptWriter::planner(const Attempt& attempt, const Briefing& briefing) const {
  llm::Prompt full = prompt("planner", planner_fields(attempt, briefing));
  const Briefing bare{.may_name_none = briefing.may_name_none};
  full.shorter = fill_template("prompts/planner.md", planner_fields({.parent = attempt.parent}, bare));
  return full;
}

llm::Prompt PromptWriter::coder(const Attempt& attempt) const {
  llm::Prompt full = prompt("coder", coder_fields(attempt, trim(attempt.advice)));
  if (!attempt.advice.empty()) full.shorter = fill_template("prompts/coder.md", coder_fields(attempt, ""));
  return full;
}

TemplateFields PromptWriter::coder_fields(const Attempt& attempt, std::string_view advice) const {
  const Version& shown = attempt.broken ? *attempt.broken : attempt.parent;
  TemplateFields fields{{"source", fenced("cuda", shown.text)},
                        {"profile", profile_of(shown)},
                        {"plan", attempt.plan.text},
                        {"verdict", shown.evaluation ? name_of(shown.evaluation->verdict()) : ""},
                        {"finding", finding_of(shown)},
                        {"diagnosis", attempt.diagnosis},
                        {"advice", advice},
                        {"complaint", attempt.complaint}};
  if (!attempt.broken) add_mate(attempt, fields);
  return fields;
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
