// `profile`: judges one file, and shows where its time goes.

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "harness/evaluation_json.hpp"
#include "harness/evaluation_text.hpp"
#include "harness/measure/machine_code.hpp"
#include "src/cli/configurations.hpp"
#include "src/cli/judging.hpp"

namespace warpsmith::cli {
namespace {

std::string workloads_text(const Evaluation& evaluation, const Job& job) {
  std::string text;
  for (const WorkloadProfile& checked : evaluation.workloads) {
    const auto sampled = std::ranges::find(evaluation.sampled_workloads, checked.declared_axes, &WorkloadProfile::axes);
    if (sampled == evaluation.sampled_workloads.end()) {
      text += "\n" + describe(checked, job.source);
    } else {
      text += fmt::format("\nNo output was checked at the next size, only at {}.\n{}", describe(checked.axes),
                          describe(*sampled, job.source));
    }
  }
  return text;
}

std::string hints_text(const Evaluation& evaluation, const Job& job) {
  const auto is_scaled = [](const WorkloadProfile& workload) { return workload.axes != workload.declared_axes; };
  std::string text;
  if (!job.declared_size && std::ranges::any_of(evaluation.workloads, is_scaled)) {
    text += "help: --declared-size models the full size, from sampled blocks\n";
  }
  if (!find_nvdisasm()) text += "help: with nvdisasm on PATH, this also shows the SASS's loads and places spills\n";
  return text.empty() ? "" : "\n" + text;
}

Exit profile(const Invocation& invocation, bool declared_size) {
  const auto [task, job, evaluation] = judge_candidate(
      invocation, {.measure = true, .full_counters = true, .disassemble = true, .declared_size = declared_size});
  if (evaluation.finding) return report_finding(evaluation, task, job, invocation.console);
  std::string text = fmt::format("{} on {}: correct in {} cases\n", job.file_name, describe_device(evaluation.device),
                                 evaluation.cases);
  text += describe_notes(evaluation) + workloads_text(evaluation, job);
  if (evaluation.speedup && job.source != task.baseline.text) {
    text += fmt::format("\n{:.2f}× the baseline's speed ({}{})\n", evaluation.speedup->ratio,
                        basis_of(evaluation.workloads.at(0).time),
                        evaluation.sampled_workloads.empty() ? "" : ", at the sizes checked");
  }
  invocation.console.result(evaluation_to_json(evaluation), text + hints_text(evaluation, job));
  return Exit::done;
}

constexpr const char* profile_examples = R"(
Examples:
  warpsmith profile tasks/transpose
  warpsmith profile tasks/sgemm --declared-size
  warpsmith profile my_task --configs list.csv --csv times.csv
  warpsmith profile tasks/sgemm mine.cu --set m=512 --device emulator:a100)";

Action declare_profile(Flags& flags, Options& options) {
  declare_candidate(flags, options);
  const auto declared_size = std::make_shared<bool>(false);
  flags.flag("--declared-size", *declared_size, "Model scaled-down workloads at full size, from sampled blocks");
  const auto unverified = std::make_shared<UnverifiedProfile>();
  unverified->declare(flags);
  return [=](const Invocation& invocation) {
    return unverified->is_asked() ? unverified->run(invocation) : profile(invocation, *declared_size);
  };
}

}  // namespace

const Command profile_command{"profile", "Show time, speed of light, bottlenecks and what to mend", profile_examples,
                              declare_profile};

}  // namespace warpsmith::cli
