#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "harness/base/text.hpp"
#include "harness/compile/editable.hpp"
#include "harness/evaluation_json.hpp"
#include "harness/python/bridge.hpp"
#include "harness/python/exported_kernel.hpp"
#include "harness/task/task_file.hpp"
#include "knowledge_base/knowledge_base.hpp"
#include "src/cli/judging.hpp"
#include "src/cli/saved_case.hpp"
#include "src/cli/training_export.hpp"
#include "src/files/destinations.hpp"

namespace warpsmith::cli {
namespace {

struct ExportFlags {
  std::string format = "torch";
  std::string backward;
  std::string backward_file;
};

struct FileToExport {
  TaskRequest request;
  Task task;
  SourceFile file;
};

FileToExport result_of_run(const KnowledgeBase& knowledge, const RunRecord& run, const Options& options) {
  if (!run.result || run.status == RunStatus::failed) throw InputError(run.id + " has no result to export");
  FileToExport chosen{run.task};
  chosen.request.run_python = options.run_python;
  chosen.task = load_task(chosen.request);
  const std::vector<Candidate> candidates = knowledge.candidates(run.id);
  // The user may have merged the result since.
  chosen.task.baseline.text = candidates.at(0).source;
  chosen.file = {run.id + ".cu", candidates.at(run.result->best).source};
  return chosen;
}

/// `name` is a run, or else a task.
FileToExport find_file_to_export(const std::string& name, const std::string& file, const Invocation& invocation) {
  if (file.empty() && !std::filesystem::exists(name)) {
    const KnowledgeBase knowledge = KnowledgeBase::for_reading();
    const std::vector<RunRecord> runs = knowledge.runs();
    const auto run = std::ranges::find(runs, name, &RunRecord::id);
    if (run != runs.end()) return result_of_run(knowledge, *run, invocation.options);
  }
  Options options = invocation.options;
  options.task = name;
  FileToExport chosen{requested_task({options, invocation.console, invocation.interrupt})};
  chosen.task = load_task(chosen.request);
  if (file.empty() && !chosen.task.has_kernel) {
    throw InputError(name + " has no kernel yet\nhelp: name a .cu file after it, or export the run that wrote one");
  }
  chosen.file = chosen.task.baseline;
  if (!file.empty()) chosen.file = {file, as_candidate(chosen.task, read_source(file).text)};
  return chosen;
}

/// Judges it as its user will build it, and adds it to `kernels` if it is correct.
Exit add_verified(const FileToExport& chosen, const Invocation& invocation, Json& kernels, Json& verdicts) {
  const auto& [request, task, file] = chosen;
  const Settings settings = resolve_settings(invocation.options);
  const DeviceChoice device = announce_device(settings, invocation.console);
  const Job job{.source = file.text, .file_name = file.path, .seed = settings.seed, .measure = false, .faithful = true};
  invocation.console.status("judging " + job.file_name);
  Evaluation evaluation = evaluate(*make_evaluator(settings, request, task, device), job, invocation.interrupt);
  if (evaluation.finding) {
    invocation.console.warn("only a correct file is exported");
    save_case(evaluation, request, task, device, job);
    return report_finding(evaluation, task, job, invocation.console);
  }
  for (const std::string& warning : evaluation.warnings) invocation.console.warn(warning);
  kernels.push_back(exported_kernel(task, file.text, evaluation));
  verdicts.push_back(evaluation_to_json(evaluation));
  return Exit::done;
}

/// Writes none if any is in the way.
std::vector<std::string> write_exported(const Json& files, bool force) {
  std::vector<std::string> paths;
  for (const auto& [path, text] : files.items()) {
    if (!force && std::filesystem::exists(path) && read_file(path) != text.get<std::string>()) {
      throw InputError(path + " exists\nhelp: pass --force to replace it, or name another place with -o");
    }
    require_writable_file(path, "-o");
    paths.push_back(path);
  }
  for (const std::string& path : paths) write_file(path, files[path].get<std::string>());
  return paths;
}

Exit export_kernel(const ExportFlags& flags, const Invocation& invocation) {
  const Options& options = invocation.options;
  if (flags.backward.empty() && !flags.backward_file.empty()) throw InputError("--backward-file needs --backward TASK");
  if (!flags.backward.empty() && flags.format != "torch") throw InputError("--backward goes only with --to torch");
  if (flags.format == "torch" || options.output.empty()) {
    require_writable_folder(options.output.empty() ? "." : options.output, "-o");
  } else {
    require_writable_file(options.output, "-o");
  }
  std::vector<FileToExport> files{find_file_to_export(options.task, options.file, invocation)};
  if (!flags.backward.empty()) files.push_back(find_file_to_export(flags.backward, flags.backward_file, invocation));
  for (const FileToExport& chosen : files) require_exportable(chosen.task);

  Json kernels = Json::array();
  Json verdicts = Json::array();
  for (const FileToExport& chosen : files) {
    if (const Exit exit = add_verified(chosen, invocation, kernels, verdicts); exit != Exit::done) return exit;
  }
  const Json reply =
      ask_python({{"to", "export"}, {"format", flags.format}, {"output", options.output}, {"kernels", kernels}});
  const std::vector<std::string> paths = write_exported(reply.at("files"), options.force);
  std::string text;
  for (const Json& kernel : kernels) text += kernel.at("evidence").get<std::string>() + "\n";
  for (const std::string& path : paths) text += "  wrote " + path + "\n";
  for (const Json& note : reply.at("notes")) text += note.get<std::string>() + "\n";
  invocation.console.result({{"format", 1},
                             {"to", flags.format},
                             {"output", reply.at("output")},
                             {"files", paths},
                             {"notes", reply.at("notes")},
                             {"evaluations", verdicts}},
                            text);
  return Exit::done;
}

template <training::Dataset Kind>
Exit export_runs(const ExportFlags& flags, const Invocation& invocation) {
  return export_training_data(Kind, flags.format, invocation);
}

struct ExportFormat {
  const char* name;
  Exit (*write)(const ExportFlags&, const Invocation&);
};

constexpr std::array export_formats{ExportFormat{"torch", export_kernel},
                                    ExportFormat{"kernelbench", export_kernel},
                                    ExportFormat{"sol", export_kernel},
                                    ExportFormat{"trajectories", export_runs<training::Dataset::trajectories>},
                                    ExportFormat{"preferences", export_runs<training::Dataset::preferences>},
                                    ExportFormat{"traces", export_runs<training::Dataset::traces>}};

std::vector<std::string> export_format_names() {
  std::vector<std::string> names;
  std::ranges::transform(export_formats, std::back_inserter(names), &ExportFormat::name);
  return names;
}

Exit export_as_asked(ExportFlags flags, const Invocation& invocation) {
  flags.format = lower_case(flags.format);
  const auto* format = std::ranges::find(export_formats, flags.format, &ExportFormat::name);
  if (format != export_formats.end()) return format->write(flags, invocation);
  throw InputError(fmt::format("--to {}: there is no such format; {}", flags.format,
                               suggestion(flags.format, export_format_names())));
}

constexpr const char* export_examples = R"(
Examples:
  warpsmith export softmax-1 -o fast_softmax               a run's result, as a PyTorch op
  warpsmith export my_task fast.cu --backward my_backward  with autograd
  warpsmith export 23_Softmax-1 --to kernelbench --run-python
  warpsmith export all --to preferences -o pairs.jsonl     training data, as JSON Lines

TASK may also be a run, and for training data `all`. A file to be wrapped is verified first, built by nvcc.)";

Action declare_export(Flags& flags, Options& options) {
  const auto own = std::make_shared<ExportFlags>();
  declare_task(flags, options);
  flags.optional_argument("CANDIDATE", options.file, "A .cu file (default: the task's own source)");
  flags.option("--to", own->format, join(export_format_names(), "|"),
               "The first three wrap a file (default: torch); the rest are training data");
  flags.option("-o,--output", options.output, "PATH",
               "A folder for torch, else a file (default: named after the task or the data)");
  flags.option("--backward", own->backward, "TASK", "A task or run that computes the gradients");
  flags.option("--backward-file", own->backward_file, "FILE.cu", "A file for that task (default: its own source)");
  declare_force(flags, options, "Replace files that are there");
  return [own](const Invocation& invocation) { return export_as_asked(*own, invocation); };
}

}  // namespace

const Command export_command{"export", "Wrap a verified file for PyTorch or a benchmark, or write training data",
                             export_examples, declare_export};

}  // namespace warpsmith::cli
