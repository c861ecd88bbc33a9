// `verify` and `replay`: each judges one file.

#include <nlohmann/json.hpp>

#include "harness/base/hash.hpp"
#include "harness/compile/editable.hpp"
#include "harness/evaluation_json.hpp"
#include "harness/task/task_file.hpp"
#include "src/cli/judging.hpp"
#include "src/cli/saved_case.hpp"
#include "src/files/typed_values.hpp"

namespace warpsmith::cli {
namespace {

Exit report(const Evaluation& evaluation, const Task& task, const Job& job, Console& console) {
  if (evaluation.finding) return report_finding(evaluation, task, job, console);
  console.result(evaluation_to_json(evaluation), describe_correct(evaluation, job));
  return Exit::done;
}

Exit verify(const Invocation& invocation) {
  const auto [task, job, evaluation] = judge_candidate(invocation, {.measure = false});
  return report(evaluation, task, job, invocation.console);
}

Exit replay(const Invocation& invocation) {
  const auto& [options, console, interrupt] = invocation;
  SavedCase saved(options.saved_case);
  saved.request.run_python = options.run_python;
  Settings settings = resolve_settings(options);
  if (!options.device) settings.device = device_spelling(saved.device);
  const DeviceChoice device = announce_device(settings, console);
  const Task task = load_task(saved.request);
  Job job = saved.job;
  if (!options.file.empty()) {
    job.source = as_candidate(task, read_source(options.file).text);
    job.file_name = options.file;
  } else if (content_hash({job.source}) != saved.evaluation.source_hash) {
    console.warn(options.saved_case + " was edited or is damaged: its code is not the code that failed");
  }
  console.status("judging " + job.file_name);
  const PoolOptions pool{.jobs = settings.jobs, .remembers_failures = false};
  Evaluation evaluation = evaluate(*make_evaluator(settings, saved.request, task, device, pool), job, interrupt);
  if (!evaluation.finding && !job.only_calls.empty()) {
    evaluation.warnings.emplace_back("Only the saved calls were made; `verify` judges the file in full.");
  } else if (evaluation.finding && options.file.empty()) {
    // The count of cases and the checks are then those of the verdict that is being confirmed.
    const auto finding_of = [](const Evaluation& of) { return json_text(evaluation_to_json(of)["finding"]); };
    const bool is_same =
        evaluation.verdict() == saved.evaluation.verdict() && finding_of(evaluation) == finding_of(saved.evaluation);
    if (is_same && evaluation.device.name == saved.evaluation.device.name) evaluation = saved.evaluation;
    evaluation.finding->replay = std::filesystem::absolute(options.saved_case);
  } else {
    save_case(evaluation, saved.request, task, device, job);
  }
  return report(evaluation, task, job, console);
}

constexpr const char* verify_examples = R"(
Examples:
  warpsmith verify my_file.cu                 works out its task first
  warpsmith verify tasks/softmax              the task's own source
  warpsmith verify tasks/softmax fast.cu --seed 7 --json)";

constexpr const char* replay_examples = R"(
Examples:
  warpsmith replay CASE.json              the path follows `again:` in a finding
  warpsmith replay CASE.json mended.cu    does this file pass the same calls?)";

Action declare_verify(Flags& flags, Options& options) {
  declare_candidate(flags, options);
  return verify;
}

Action declare_replay(Flags& flags, Options& options) {
  flags.argument("CASE", options.saved_case, "The file that a finding names");
  flags.optional_argument("CANDIDATE", options.file, "A mended .cu file (default: the one that failed)");
  declare_judging(flags, options);
  return replay;
}

}  // namespace

const Command verify_command{"verify", "Check that a file is correct: results, races and memory accesses",
                             verify_examples, declare_verify};

const Command replay_command{"replay", "Run a saved failing case again", replay_examples, declare_replay};

}  // namespace warpsmith::cli
