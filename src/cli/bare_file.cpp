#include "src/cli/bare_file.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <iostream>

#include "agents/llm/purse.hpp"
#include "agents/roles/task_draft.hpp"
#include "harness/base/confinement.hpp"
#include "harness/base/error.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/paths.hpp"
#include "harness/base/text.hpp"
#include "harness/base/toml_value.hpp"
#include "harness/compile/compile_commands.hpp"
#include "harness/device_choice.hpp"
#include "harness/task/task_file.hpp"
#include "harness/worker/inference_worker.hpp"
#include "src/cli/models.hpp"
#include "src/cli/wait_notice.hpp"
#include "src/files/data_layout.hpp"
#include "src/files/typed_values.hpp"

namespace warpsmith::cli {
namespace {

namespace fs = std::filesystem;
using Outcome = Inference::Outcome;

constexpr std::string_view inferred_file_name = "inferred.toml";
constexpr std::string_view guesses_file_name = "guesses.txt";

Inference run_inference(const InferenceRequest& request, const Invocation& invocation) {
  invocation.console.status("probing " + invocation.options.task);
  std::optional<Inference> inference;
  {
    const std::jthread notice = notice_of_wait(invocation.console, "building and probing " + invocation.options.task,
                                               "`warpsmith init` keeps the task, so that this is done only once.");
    inference = infer_in_worker(request, invocation.interrupt);
  }
  invocation.console.status("");
  if (!inference) throw Interrupted();
  return std::move(*inference);
}

std::string ask_for_launcher(const Inference& inference, const Invocation& invocation) {
  const bool can_ask = isatty(STDIN_FILENO) != 0 && isatty(STDERR_FILENO) != 0;
  std::string list = invocation.options.task + " has several launchers:\n";
  for (std::size_t i = 0; i < inference.launchers.size(); ++i)
    list += fmt::format("  {}{}\n", can_ask ? fmt::format("{:2}. ", i + 1) : "", inference.descriptions[i]);
  const std::string help = "help: name one, as in --launcher " + inference.launchers[0];
  if (!can_ask) throw InputError(list + help);
  std::cerr << list << "Which one? " << std::flush;
  for (pollfd input{STDIN_FILENO, POLLIN, 0}; poll(&input, 1, 100) == 0;) {
    if (invocation.interrupt.stop_requested()) throw Interrupted();
  }
  std::string answer;
  if (!std::getline(std::cin, answer) || trim(answer).empty()) throw InputError("no launcher was chosen\n" + help);
  const std::size_t number = std::strtoul(answer.c_str(), nullptr, 10);
  return number >= 1 && number <= inference.launchers.size() ? inference.launchers[number - 1]
                                                             : std::string(trim(answer));
}

/// Takes the model's draft if probes bear it out.
void try_draft(Inference& inference, InferenceRequest request, const Settings& settings, const Invocation& invocation) {
  const llm::Seat seat = drafting_seat(settings, invocation.console);
  const TemporaryFolder folder;
  request.draft = folder.path() / "draft.toml";
  Inference drafted = inference;
  drafted.notes = {fmt::format("{} drafted this task, and probes agree with it.", seat.name)};
  const bool has_other_files = inference.definition.starts_with("launcher");
  const std::string other_files =
      inference.definition.substr(0, has_other_files ? inference.definition.find('\n') + 1 : 0);
  const auto check = [&](const std::string& definition) -> std::string {
    drafted.definition = other_files + definition;
    write_file(request.draft, task_file_text(drafted, request.file, folder.path()));
    try {
      return run_inference(request, invocation).problem;
    } catch (const InputError& error) {
      return error.what();
    }
  };
  invocation.console.status("asking " + seat.name + " for a draft");
  const agents::DraftResult result = agents::draft_task(
      {read_source(request.file).text, inference, request.sizes, settings.search.max_cost_usd, check, seat.purse.get()},
      *seat.provider, invocation.interrupt);
  invocation.options.draft_cost_usd = llm::sum_of_costs(invocation.options.draft_cost_usd, result.cost_usd);
  if (invocation.interrupt.stop_requested()) throw Interrupted();
  invocation.console.progress(
      fmt::format("{} was asked for {} draft(s), at {}", seat.name, result.drafts,
                  result.cost_usd ? fmt::format("${:.2f}", *result.cost_usd) : "an unknown price"));
  if (!result.problem.empty()) return invocation.console.warn("the model's draft is not used: " + result.problem);
  drafted.outcome = Outcome::done;
  drafted.problem.clear();
  inference = std::move(drafted);
}

}  // namespace

bool is_bare_file(const Options& options) {
  const Path path = options.task;
  const std::string extension = lower_case(path.extension().string());
  if (!fs::is_regular_file(path) || (extension != ".cu" && extension != ".cuh")) return false;
  const Path beside = path_meant(path.parent_path(), "task.toml");
  if (!options.launcher.empty() || !fs::is_regular_file(beside)) return true;
  const TomlValue task = TomlValue::read(beside);
  const TomlValue* source = task.find("source");
  std::error_code missing;
  return !fs::equivalent(path_meant(path.parent_path(), source != nullptr ? source->text() : "kernel.cu"), path,
                         missing);
}

std::vector<std::string> compile_flags_for(const Path& source, bool looks_for_project, const Invocation& invocation) {
  const Options& options = invocation.options;
  ProjectFlags project;
  if (lower_case(options.compile_commands) != "none" && (looks_for_project || !options.compile_commands.empty()))
    project = project_flags(source, options.compile_commands);
  if (!project.announcement.empty()) invocation.console.progress(project.announcement);
  const Path here = fs::current_path();
  for (const std::string& folder : options.include_folders)
    project.flags.push_back(checked_compile_flag("-I" + expand_home(folder), here));
  for (const std::string& macro : options.macros) project.flags.push_back(checked_compile_flag("-D" + macro, here));
  return std::move(project.flags);
}

Inference infer_bare_file(const Invocation& invocation, Drafting drafting) {
  const Options& options = invocation.options;
  const Settings settings = resolve_settings(options);
  InferenceRequest request{fs::absolute(options.task), compile_flags_for(options.task, true, invocation),
                           options.launcher, options.sizes};
  if (settings.device.starts_with("emulator")) request.emulated = choose_device(settings.device).emulated;
  Inference inference = run_inference(request, invocation);
  if (inference.outcome == Outcome::ambiguous) {
    request.launcher = ask_for_launcher(inference, invocation);
    inference = run_inference(request, invocation);
  }
  if (inference.outcome == Outcome::unsupported) throw EnvironmentError(options.task + ": " + inference.problem);
  // A draft could only explain a fault away.
  const bool wants_draft = inference.outcome == Outcome::incomplete
                               ? drafting != Drafting::never && !inference.launcher.empty()
                               : drafting == Drafting::always && inference.outcome == Outcome::done;
  if (wants_draft && !settings.models.empty()) try_draft(inference, request, settings, invocation);
  return inference;
}

std::string describe_problem(const Inference& inference, const std::string& file) {
  std::string text = fmt::format("no task could be worked out for {}: {}", file, inference.problem);
  if (contains(inference.problem, "\nhelp: ")) return text;
  text += fmt::format("\nhelp: `warpsmith init {} --launcher {}` writes a task.toml with all the rest; fill in:", file,
                      inference.launcher);
  for (const std::string_view line : split_lines(inference.definition)) {
    if (contains(line, fill_in_mark)) text.append("\n  ").append(trim(line.substr(0, line.find(fill_in_mark))));
  }
  return text;
}

Path guesses_file_of(const Task& task) { return task.file.parent_path() / guesses_file_name; }

bool is_inferred(const Task& task) {
  return task.file.filename() == inferred_file_name && fs::exists(guesses_file_of(task));
}

std::string doubt_of(const Finding& finding, const Task& task) {
  constexpr double large_bytes = 1 << 20;
  if (!is_inferred(task)) return "";
  if (finding.verdict == Verdict::timeout && finding.axes.size() == task.axes.size() &&
      task.footprint(finding.axes) > large_bytes)
    return "its work depends on its values, and with those drawn it is too much to emulate at these sizes";
  const std::string guessed = finding.verdict == Verdict::memory_error ? read_file(guesses_file_of(task)) : "";
  return guessed.empty() ? "" : "this is either a bug or the doing of what was guessed (" + guessed + ")";
}

Path keep_inferred_task(const Inference& inference, const Path& source) {
  const Path all = inferred_tasks_folder();
  // A task has its folder's name.
  const Path folder = all / content_hash({task_file_text(inference, source, all)}).substr(0, 12) / source.stem();
  write_file(folder / inferred_file_name, task_file_text(inference, source, folder));
  write_file(folder / guesses_file_name, inference.guesses);
  return fs::canonical(folder / inferred_file_name);
}

}  // namespace warpsmith::cli
