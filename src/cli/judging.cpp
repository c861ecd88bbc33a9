#include "src/cli/judging.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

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

DeviceChoice announce_device(const std::string& text, Console& console) {
  DeviceChoice device = choose_device(text);
  if (!device.warning.empty()) console.warn(device.warning);
  return device;
}

Exit exit_for(Verdict verdict) {
  if (verdict == Verdict::correct) return Exit::done;
  return verdict == Verdict::unsupported ? Exit::cannot_judge : Exit::failed;
}

std::string describe_checks(const Evaluation& evaluation, std::string_view indent) {
  const auto& [error, limit] = evaluation.accuracy;
  return fmt::format("{} cases against {} ({})\n{}{}", evaluation.cases,
                     evaluation.oracle == "reference" ? "the fp64 reference" : "the baseline's results",
                     error > 0 ? fmt::format("error at most {:.0f}% of the limit", std::ceil(100 * error / limit))
                               : "no error beyond the last bit",
                     indent, replace_all(join(evaluation.checks, ", "), "_", " "));
}

Exit report_finding(Evaluation evaluation, const TaskRequest& task, const DeviceChoice& device, const Job& job,
                    Console& console) {
  Finding& finding = evaluation.finding.value();
  finding.replay = save_case({task, device.text(), job});
  console.result(evaluation_to_json(evaluation),
                 fmt::format("{}: {}  again: warpsmith replay {}\n", name_of(finding.verdict),
                             describe(finding, job.file_name, job.source), finding.replay));
  return exit_for(finding.verdict);
}

}  // namespace warpsmith::cli
