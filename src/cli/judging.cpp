#include "src/cli/judging.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/evaluation_json.hpp"
#include "harness/evaluation_text.hpp"
#include "harness/task/task_file.hpp"
#include "src/cli/saved_case.hpp"

namespace warpsmith::cli {

TaskRequest requested_task(const Options& options) {
  TaskRequest request{find_task(options.task), {}, options.sizes};
  const Path here = std::filesystem::current_path();
  for (const std::string& folder : options.include_folders)
    request.compile_flags.push_back(checked_compile_flag("-I" + folder, here));
  for (const std::string& macro : options.macros)
    request.compile_flags.push_back(checked_compile_flag("-D" + macro, here));
  return request;
}

DeviceChoice announce_device(const Settings& settings, Console& console) {
  const bool any_will_do = lower_case(settings.device) == "auto";
  DeviceChoice device;
  try {
    device = choose_device(settings.require_measured && any_will_do ? "gpu" : settings.device);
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

Exit exit_for(Verdict verdict) {
  if (verdict == Verdict::correct) return Exit::done;
  return verdict == Verdict::unsupported ? Exit::cannot_judge : Exit::failed;
}

std::string describe_checks(const Evaluation& evaluation, std::string_view indent) {
  constexpr std::size_t width = 88;
  std::string checks;
  for (const std::string& name : evaluation.checks) {
    const bool is_full = checks.size() - (checks.rfind('\n') + 1) + name.size() > width;
    if (!checks.empty()) checks.append(is_full ? ",\n" : ", ").append(is_full ? indent : "");
    checks += replace_all(name, "_", " ");
  }
  const auto& [error, limit] = evaluation.accuracy;
  return fmt::format("{} cases against {} ({})\n{}{}", evaluation.cases,
                     evaluation.oracle == "reference" ? "the fp64 reference" : "the baseline's results",
                     error > 0 ? fmt::format("error at most {:.0f}% of the limit", std::ceil(100 * error / limit))
                               : "no error beyond the last bit",
                     indent, checks);
}

std::string describe_device(const DeviceName& device) {
  return (device.kind == "gpu" ? "" : "an emulated ") + device.name;
}

std::string describe_failure(const Finding& finding, const Job& job) {
  return fmt::format("{}: {}  again: warpsmith replay {}\n", name_of(finding.verdict),
                     describe(finding, job.file_name, job.source), finding.replay);
}

Exit report_interrupt(Console& console) {
  console.error("interrupted");
  return Exit::interrupted;
}

Exit report_finding(Evaluation evaluation, const TaskRequest& task, const DeviceChoice& device, const Job& job,
                    Console& console) {
  Finding& finding = evaluation.finding.value();
  finding.replay = save_case({task, device.text(), job});
  console.result(evaluation_to_json(evaluation), describe_failure(finding, job));
  return exit_for(finding.verdict);
}

}  // namespace warpsmith::cli
