#include "src/cli/judging.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/editable.hpp"
#include "harness/evaluation_json.hpp"
#include "harness/task/task_file.hpp"
#include "src/cli/bare_file.hpp"
#include "src/cli/saved_case.hpp"
#include "src/cli/wait_notice.hpp"

namespace warpsmith::cli {

namespace {

void require_usable(const Inference& inference, const Options& options) {
  if (inference.outcome == Inference::Outcome::incomplete) throw InputError(describe_problem(inference, options.task));
  if (!inference.includer.empty() && !(options.file.empty() && options.files.empty())) {
    throw InputError(
        fmt::format("{} is only a part of {}, so no file can stand in for it alone\nhelp: give that file, "
                    "and versions of it",
                    options.task, inference.includer.string()));
  }
  if (inference.burden.empty()) return;
  if (const Settings settings = resolve_settings(options); find_device(settings, settings.device).gpu) return;
  throw EnvironmentError(fmt::format(
      "{} is too large to check in the emulator: {}\nhelp: make the sizes smaller in the file or with -D, or use "
      "a GPU. To wait for it, run `warpsmith init` with the same flags, and give its task.toml",
      options.task, inference.burden));
}

TaskRequest inferred_task(const Invocation& invocation) {
  const std::string& file = invocation.options.task;
  const Inference inference =
      infer_bare_file(invocation, invocation.options.names_model() ? Drafting::if_incomplete : Drafting::never);
  require_usable(inference, invocation.options);
  if (inference.problem.empty()) {
    std::string shown =
        fmt::format("{} has no task file, so this one was worked out (`warpsmith init` writes it):\n", file);
    for (const std::string_view line : split_lines(inference.definition))
      shown += line.empty() ? "" : fmt::format("  {}\n", line);
    invocation.console.progress(shown + inference.default_sizes);
  }
  return {.file = keep_inferred_task(inference, file), .notes = inference.notes};
}

/// For a finding on the task's own source.
std::string doubt_of_inferred_task(const Task& task) {
  return fmt::format(
      "the task was worked out, so it may be what is at fault. If your program never passes such sizes or values, run "
      "`warpsmith init {}` with the same flags, rule them out in its task.toml (`min`, `max`, `multiple_of`, `range`, "
      "`structure`), and verify that.",
      task.baseline.path.filename().string());
}

}  // namespace

TaskRequest requested_task(const Invocation& invocation) {
  const Options& options = invocation.options;
  if (is_bare_file(options)) return inferred_task(invocation);
  TaskRequest request{.file = find_task(options.task), .sizes = options.sizes, .run_python = options.run_python};
  if (!options.launcher.empty()) {
    throw InputError(
        "--launcher is for a .cu file; a task names its own in `call`\nhelp: give the .cu file, or leave the flag out");
  }
  const Path source = options.compile_commands.empty() ? Path() : load_task(request.file).baseline.path;
  request.compile_flags = compile_flags_for(source, false, invocation);
  return request;
}

DeviceChoice announce_device(const Settings& settings, Console& console) {
  const bool any_will_do = settings.device == "auto";
  DeviceChoice device;
  try {
    device = find_device(settings, settings.require_measured && any_will_do ? "gpu" : settings.device);
  } catch (const EnvironmentError& error) {
    if (!settings.require_measured) throw;
    throw EnvironmentError(std::string("measured times need a GPU: ") + error.what());
  }
  if (settings.require_measured && !device.gpu) {
    throw EnvironmentError("measured times need a GPU, and the device chosen is the emulator; use --device gpu");
  }
  device.max_memory_bytes = settings.max_memory_bytes;
  if (!device.warning.empty()) console.warn(device.warning);
  return device;
}

bool may_run_rivals(const Task& task, const DeviceChoice& device, const Invocation& invocation) {
  if (task.rivals.empty() || invocation.options.rivals) return invocation.options.rivals;
  if (!device.gpu) return false;
  std::error_code missing;
  if (std::filesystem::equivalent(task.file, shipped_folder() / "tasks" / task.name / "task.toml", missing))
    return true;
  invocation.console.warn(
      "the task's rivals are not timed, since their code has no sandbox; read it, then pass --rivals");
  return false;
}

Judged judge_candidate(const Invocation& invocation, Job asked) {
  const auto& [options, console, interrupt] = invocation;
  const Settings settings = resolve_settings(options);
  const TaskRequest request = requested_task(invocation);
  Task task = load_task(request);
  if (options.file.empty() && !task.has_kernel) {
    throw InputError(
        fmt::format("{0} has no kernel yet\nhelp: name a .cu file to judge, write {1}, or have a model write it: "
                    "warpsmith optimize {0} --model PROVIDER/NAME",
                    options.task, task.baseline.path.string()));
  }
  const DeviceChoice device = announce_device(settings, console);
  Job job = std::move(asked);
  job.source = options.file.empty() ? task.baseline.text : as_candidate(task, read_source(options.file).text);
  job.file_name = options.file.empty() ? task.baseline.path.string() : options.file;
  job.seed = settings.seed;
  job.faithful = options.nvcc;
  job.rivals = job.measure && may_run_rivals(task, device, invocation);
  job.python_rivals = job.measure && task.may_run_python;
  job.check_task = !job.measure && job.source == task.baseline.text;
  console.status("judging " + job.file_name);
  const std::jthread notice =
      notice_of_wait(console, "judging " + job.file_name, "Smaller sizes, with --set, take less.");
  Evaluation evaluation = evaluate(*make_evaluator(settings, request, task, device), job, interrupt);
  if (!evaluation.weakness.empty()) evaluation.warnings.push_back(evaluation.weakness);
  save_case(evaluation, request, task, device, job);
  return {std::move(task), std::move(job), std::move(evaluation)};
}

Evaluation evaluate(Evaluator& evaluator, const Job& job, const std::stop_token& interrupt) {
  std::optional<Evaluation> evaluation = evaluator.evaluate(job, interrupt);
  if (!evaluation) throw Interrupted();
  return std::move(*evaluation);
}

Exit exit_for(Verdict verdict) {
  if (verdict == Verdict::correct) return Exit::done;
  return verdict == Verdict::unsupported ? Exit::cannot_judge : Exit::failed;
}

Exit report_finding(const Evaluation& found, const Task& task, const Job& job, Console& console) {
  Evaluation evaluation = found;
  Finding& finding = evaluation.finding.value();
  const bool has_run = finding.verdict != Verdict::compile_error && finding.verdict != Verdict::unsupported;
  if (const std::string doubt = job.source == task.baseline.text ? doubt_of(finding, task) : ""; !doubt.empty()) {
    finding.verdict = Verdict::unsupported;
    finding.message = doubt + ": " + finding.message;
  }
  const Verdict verdict = evaluation.verdict();
  Json object = evaluation_to_json(evaluation);
  std::string text = describe_failure(evaluation, job);
  for (const std::string& warning : is_inferred(task) ? evaluation.warnings : std::vector<std::string>())
    text += "  " + warning + "\n";
  const bool can_go_on = verdict == Verdict::race || verdict == Verdict::uninitialized_read ||
                         verdict == Verdict::memory_error || verdict == Verdict::sync_error;
  if (job.source == task.baseline.text && can_go_on) {
    const std::string help =
        std::ranges::count(task.allowed, verdict) > 0
            ? "mend it and run again. `allow` does not cover it, since a kernel cannot go on after this one."
            : fmt::format(
                  "mend it and run again. If it is harmless, put allow = [\"{}\"] at the top of {}.", name_of(verdict),
                  is_inferred(task) ? "the task.toml that `warpsmith init` writes" : task.file.filename().string());
    object["finding"]["help"] = help;
    text += "help: " + help + "\n";
  }
  if (job.source == task.baseline.text && has_run && is_inferred(task)) {
    const std::string doubt = doubt_of_inferred_task(task);
    object["finding"]["help"] = can_go_on ? object["finding"]["help"].get<std::string>() + " But " + doubt : doubt;
    text += "help: " + doubt + "\n";
  }
  console.result(object, text);
  return exit_for(verdict);
}

}  // namespace warpsmith::cli
