// `verify`, `profile` and `replay`: each judges one file.

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "harness/evaluation_json.hpp"
#include "harness/evaluation_text.hpp"
#include "harness/task/task_file.hpp"
#include "src/cli/judging.hpp"
#include "src/cli/saved_case.hpp"

namespace warpsmith::cli {
namespace {

std::string describe_correct(const Evaluation& evaluation, const Job& job, bool is_baseline) {
  std::string text = fmt::format("correct: {} on {}, seed {}\n  {}\n", job.file_name,
                                 describe_device(evaluation.device), job.seed, describe_checks(evaluation, "  "));
  for (const std::vector<std::string>& lines : {caveats_of(evaluation), evaluation.warnings}) {
    for (const std::string& line : lines) text += "  " + line + "\n";
  }
  text += describe_printed(evaluation);
  for (const WorkloadProfile& workload : evaluation.workloads) text += "\n" + describe(workload, job.source);
  if (evaluation.speedup && !is_baseline) {
    text += fmt::format("\n{:.2f}× the baseline's speed ({})\n", evaluation.speedup->ratio,
                        basis_of(evaluation.workloads.at(0).time));
  }
  return text;
}

Exit report(const Evaluation& evaluation, const Task& task, const Job& job, Console& console) {
  if (evaluation.finding) return report_finding(evaluation, task, job, console);
  console.result(evaluation_to_json(evaluation), describe_correct(evaluation, job, job.source == task.baseline.text));
  return Exit::done;
}

Exit judge_candidate(const Invocation& invocation, bool measure) {
  const auto& [options, console, interrupt] = invocation;
  const Settings settings = resolve_settings(options);
  const TaskRequest request = requested_task(options);
  const Task task = load_task(request);
  const SourceFile file = options.file.empty() ? task.baseline : read_source(options.file);
  const DeviceChoice device = announce_device(settings, console);
  const Job job{.source = file.text,
                .file_name = file.path,
                .seed = settings.seed,
                .measure = measure,
                .faithful = options.nvcc,
                .full_counters = measure,
                .rivals = measure && may_run_rivals(task, device, invocation),
                .check_task = !measure && file.text == task.baseline.text};
  console.status("judging " + job.file_name);
  std::optional<Evaluation> evaluation =
      WorkerPool(request, task, device, {.jobs = settings.jobs}).evaluate(job, interrupt);
  if (!evaluation) return report_interrupt(console);
  if (!evaluation->weakness.empty()) evaluation->warnings.push_back(evaluation->weakness);
  if (evaluation->finding) evaluation->finding->replay = save_case(request, task, device.text(), job, *evaluation);
  return report(*evaluation, task, job, console);
}

Exit verify(const Invocation& invocation) { return judge_candidate(invocation, false); }

Exit profile(const Invocation& invocation) { return judge_candidate(invocation, true); }

Exit replay(const Invocation& invocation) {
  const auto& [options, console, interrupt] = invocation;
  const SavedCase saved(options.saved_case);
  Settings settings = resolve_settings(options);
  settings.device = options.device.value_or(saved.device);
  const DeviceChoice device = announce_device(settings, console);
  const Task task = load_task(saved.request);
  Job job = saved.job;
  if (!options.file.empty()) {
    job.source = read_source(options.file).text;
    job.file_name = options.file;
  }
  console.status("judging " + job.file_name);
  std::optional<Evaluation> evaluation =
      WorkerPool(saved.request, task, device, {.jobs = settings.jobs, .remembers_failures = false})
          .evaluate(job, interrupt);
  if (!evaluation) return report_interrupt(console);
  if (!evaluation->finding && !job.only_calls.empty()) {
    evaluation->warnings.emplace_back("Only the saved calls were made; `verify` judges the file in full.");
  } else if (evaluation->finding && options.file.empty()) {
    // The count of cases and the checks are then those of the verdict that is being confirmed.
    const auto finding_of = [](const Evaluation& of) { return json_text(evaluation_to_json(of)["finding"]); };
    const bool is_same =
        evaluation->verdict() == saved.evaluation.verdict() && finding_of(*evaluation) == finding_of(saved.evaluation);
    if (is_same && evaluation->device.name == saved.evaluation.device.name) evaluation = saved.evaluation;
    evaluation->finding->replay = std::filesystem::absolute(options.saved_case);
  } else if (evaluation->finding) {
    evaluation->finding->replay = save_case(saved.request, task, device.text(), job, *evaluation);
  }
  return report(*evaluation, task, job, console);
}

constexpr const char* verify_examples = R"(
Examples:
  warpsmith verify tasks/softmax              the task's own source
  warpsmith verify tasks/softmax fast.cu --seed 7 --json)";

constexpr const char* profile_examples = R"(
Examples:
  warpsmith profile tasks/transpose
  warpsmith profile tasks/sgemm mine.cu --set m=512 --device emulator:a100)";

Action declare_verify(Flags& flags, Options& options) {
  declare_candidate(flags, options);
  return verify;
}

Action declare_profile(Flags& flags, Options& options) {
  declare_candidate(flags, options);
  return profile;
}

Action declare_replay(Flags& flags, Options& options) {
  flags.argument("CASE", options.saved_case, "The file that a finding names");
  flags.optional_argument("CANDIDATE", options.file, "A mended .cu file (default: the one that failed)");
  return replay;
}

}  // namespace

const Command verify_command{"verify", "Judge one file", verify_examples, declare_verify};

const Command profile_command{"profile", "Show time, counters, bottleneck and speed of light", profile_examples,
                              declare_profile};

const Command replay_command{"replay", "Run a saved failing case again", "", declare_replay};

}  // namespace warpsmith::cli
