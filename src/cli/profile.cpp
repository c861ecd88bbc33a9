// `profile`: judges one file, and shows where its time goes.

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "harness/evaluation_json.hpp"
#include "harness/evaluation_text.hpp"
#include "src/cli/judging.hpp"

namespace warpsmith::cli {
namespace {

Exit profile(const Invocation& invocation) {
  const std::optional<Judged> judged = judge_candidate(invocation, {.measure = true, .full_counters = true});
  if (!judged) return report_interrupt(invocation.console);
  const auto& [task, job, evaluation] = *judged;
  if (evaluation.finding) return report_finding(evaluation, task, job, invocation.console);
  std::string text = describe_correct(evaluation, job);
  for (const WorkloadProfile& workload : evaluation.workloads) text += "\n" + describe(workload, job.source);
  if (evaluation.speedup && job.source != task.baseline.text) {
    text += fmt::format("\n{:.2f}× the baseline's speed ({})\n", evaluation.speedup->ratio,
                        basis_of(evaluation.workloads.at(0).time));
  }
  invocation.console.result(evaluation_to_json(evaluation), text);
  return Exit::done;
}

constexpr const char* profile_examples = R"(
Examples:
  warpsmith profile tasks/transpose
  warpsmith profile tasks/sgemm mine.cu --set m=512 --device emulator:a100)";

Action declare_profile(Flags& flags, Options& options) {
  declare_candidate(flags, options);
  return profile;
}

}  // namespace

const Command profile_command{"profile", "Show time, counters, bottleneck and speed of light", profile_examples,
                              declare_profile};

}  // namespace warpsmith::cli
