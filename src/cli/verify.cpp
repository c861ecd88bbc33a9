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
  for (const std::string& warning : evaluation.warnings) text += "  " + warning + "\n";
  for (const WorkloadProfile& workload : evaluation.workloads) text += "\n" + describe(workload, job.source);
  if (evaluation.speedup && !is_baseline) {
    text += fmt::format("\n{:.2f}× the baseline's speed ({})\n", evaluation.speedup->ratio,
                        basis_of(evaluation.workloads.at(0).time));
  }
  return text;
}

Exit judge(const Invocation& invocation, const TaskRequest& request, const Task& task, const Settings& settings,
           Job job) {
  Console& console = invocation.console;
  const DeviceChoice device = announce_device(settings, console);
  job.rivals = job.measure && may_run_rivals(task, device, invocation);
  console.status("judging " + job.file_name);
  const std::optional<Evaluation> evaluation =
      WorkerPool(request, task, device, {.jobs = settings.jobs}).evaluate(job, invocation.interrupt);
  if (!evaluation) return report_interrupt(console);
  if (evaluation->finding) return report_finding(*evaluation, request, device, job, console);
  console.result(evaluation_to_json(*evaluation), describe_correct(*evaluation, job, job.source == task.baseline.text));
  return Exit::done;
}

Exit judge_candidate(const Invocation& invocation, bool measure) {
  const Options& options = invocation.options;
  const Settings settings = resolve_settings(options);
  const TaskRequest request = requested_task(options);
  const Task task = load_task(request);
  const SourceFile file = options.file.empty() ? task.baseline : read_source(options.file);
  return judge(invocation, request, task, settings,
               {.source = file.text,
                .file_name = file.path,
                .seed = settings.seed,
                .measure = measure,
                .faithful = options.nvcc,
                .full_counters = measure});
}

}  // namespace

Exit verify(const Invocation& invocation) { return judge_candidate(invocation, false); }

Exit profile(const Invocation& invocation) { return judge_candidate(invocation, true); }

Exit replay(const Invocation& invocation) {
  const Options& options = invocation.options;
  const SavedCase saved = read_case(options.file);
  Settings settings = resolve_settings(options);
  settings.device = options.device.value_or(saved.device);
  return judge(invocation, saved.task, load_task(saved.task), settings, saved.job);
}

}  // namespace warpsmith::cli
