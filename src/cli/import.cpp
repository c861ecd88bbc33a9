#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/emulator/emulator.hpp"
#include "harness/measure/device_spec.hpp"
#include "harness/python/bridge.hpp"
#include "harness/python/reference.hpp"
#include "harness/task/task_file.hpp"
#include "harness/verify/oracle/survey.hpp"
#include "src/cli/commands.hpp"
#include "src/files/destinations.hpp"

namespace warpsmith::cli {
namespace {

struct ImportFlags {
  std::string path;
  std::string workloads;
  std::vector<std::string> ranges;
};

/// Runs the reference as a verdict would, at a small shape, and says what came out.
void try_reference(Task task, Json& entry) {
  task.may_run_python = true;
  const std::unique_ptr<emulator::Emulator> device = emulator::make_emulator(load_device_spec("h100"));
  PythonReference reference(task, *device, std::nullopt);
  const std::optional<Axes>& axes = reference.tried_at();
  if (!axes) {
    entry["notes"].push_back("Its reference was not tried, since even its smallest shape is large.");
    return;
  }
  const std::unique_ptr<Processor> processor = make_host_processor();
  const Outputs outputs = reference.call(*processor, {*axes}, {}).outputs;
  Json tried{{"axes", Json::object()}, {"outputs", Json::array()}};
  for (const auto& [name, value] : *axes) tried["axes"][name] = value;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& tensor = task.tensors[i];
    if (!tensor.is_output()) continue;
    const std::vector<double> values = values_of(*processor, outputs[i]);
    const bool is_finite = std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
    tried["outputs"].push_back({{"name", tensor.name}, {"shape", tensor.extents(*axes)}, {"finite", is_finite}});
    if (std::ranges::any_of(values, [](double value) { return std::isnan(value); })) {
      entry["notes"].push_back("`" + tensor.name + "` held NaN in a trial; check the inputs' ranges.");
    }
  }
  entry["tried"] = std::move(tried);
}

/// Throws InputError.
void import_one(const ImportFlags& flags, const Invocation& invocation, Json& entry) {
  const Options& options = invocation.options;
  const Path folder = entry.at("task").get<std::string>();
  if (std::filesystem::exists(folder / "task.toml") && !options.force) {
    throw InputError((folder / "task.toml").string() + " exists\nhelp: pass --force to replace it, or -o DIR");
  }
  require_writable_folder(folder, "-o");
  const Json reply = ask_python({{"to", "import"},
                                 {"file", entry.at("source")},
                                 {"folder", folder.string()},
                                 {"force", options.force},
                                 {"run_python", options.run_python},
                                 {"workloads", flags.workloads},
                                 {"sizes", options.sizes},
                                 {"ranges", flags.ranges}},
                                invocation.interrupt);
  for (const auto& [name, text] : reply.at("files").items()) write_file(folder / name, text.get<std::string>());
  entry["notes"] = reply.at("notes");
  const Task task = load_task(folder / "task.toml");
  if (options.run_python) try_reference(task, entry);
}

std::string describe_import(const Json& entry) {
  const auto indented = [](const Json& text) { return "    " + replace_all(text.get<std::string>(), "\n", "\n    "); };
  if (entry.contains("error"))
    return "FAILED " + entry["source"].get<std::string>() + "\n" + indented(entry["error"]["message"]) + "\n";
  std::string text = "wrote " + entry["task"].get<std::string>() + "\n";
  for (const Json& note : entry["notes"]) text += indented(note) + "\n";
  return text;
}

Exit report_imports(const Json& entries, Console& console) {
  const auto count_with = [&](const char* key) {
    return std::count_if(entries.begin(), entries.end(), [&](const Json& entry) { return entry.contains(key); });
  };
  const auto failed = count_with("error");
  const auto imported = std::ssize(entries) - failed;
  std::string text;
  for (const Json& entry : entries) text += describe_import(entry);
  text += fmt::format("\n{} of {} imported; the reference of {} ran at a small shape.\n", imported, entries.size(),
                      count_with("tried"));
  if (imported > 0) {
    text += fmt::format("Next: warpsmith optimize {} --run-python --model PROVIDER/NAME\n",
                        entries.size() == 1 ? entries[0]["task"].get<std::string>() : "TASK");
  }
  console.result({{"format", 1}, {"imported", imported}, {"failed", failed}, {"tasks", entries}}, text);
  return failed == 0 ? Exit::done : Exit::failed;
}

Exit import_tasks(const ImportFlags& flags, const Invocation& invocation) {
  const auto& [options, console, interrupt] = invocation;
  Json entries =
      ask_python(
          {{"to", "import"}, {"find", flags.path}, {"output", options.output}, {"run_python", options.run_python}},
          interrupt)
          .at("found");
  for (Json& entry : entries) {
    if (interrupt.stop_requested()) throw Interrupted();
    console.status("importing " + entry["source"].get<std::string>());
    try {
      import_one(flags, invocation, entry);
    } catch (const InputError& error) {
      if (entries.size() == 1) throw;
      entry["error"] = {{"message", error.what()}};
    }
  }
  return report_imports(entries, console);
}

constexpr const char* import_examples = R"(
Examples:
  warpsmith import KernelBench/level1/23_Softmax.py --run-python -o softmax
  warpsmith import KernelBench/level2 --run-python -o level2     a task for each problem
  warpsmith import rmsnorm/definition.json                       with the workloads beside it

WARPSMITH_PYTHON names the Python to use (default: python3).)";

Action declare_import(Flags& flags, Options& options) {
  const auto own = std::make_shared<ImportFlags>();
  flags.argument("PATH", own->path,
                 "A KernelBench problem, a SOL-ExecBench or flashinfer-bench definition, or a folder");
  flags.option("-o,--output", options.output, "DIR", "The task's folder, or for many the one to hold theirs");
  flags.option("--workloads", own->workloads, "FILE.jsonl", "A definition's workloads, if they are not in their place");
  flags.repeatable("--set", options.sizes, "AXIS=VALUE", "Change that size in every workload");
  flags.repeatable("--range", own->ranges, "NAME=LOW:HIGH", "The values that an input may hold");
  declare_force(flags, options, "Replace a task that is there");
  flags.flag("--run-python", options.run_python, "Run the problem's Python, which has no sandbox");
  return [own](const Invocation& invocation) {
    try {
      return import_tasks(*own, invocation);
    } catch (const EnvironmentError&) {
      if (!invocation.interrupt.stop_requested()) throw;
      throw Interrupted();
    }
  };
}

}  // namespace

const Command import_command{"import", "Make tasks of KernelBench, SOL-ExecBench or flashinfer-bench problems",
                             import_examples, declare_import};

}  // namespace warpsmith::cli
