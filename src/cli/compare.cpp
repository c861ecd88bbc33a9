#include <fmt/core.h>

#include <future>
#include <nlohmann/json.hpp>

#include "harness/compile/editable.hpp"
#include "harness/evaluation_json.hpp"
#include "harness/evaluation_text.hpp"
#include "harness/task/task_file.hpp"
#include "knowledge_base/records.hpp"
#include "src/cli/judging.hpp"
#include "src/cli/saved_case.hpp"

namespace warpsmith::cli {
namespace {

struct Compared {
  Job job;
  Evaluation evaluation;
};

std::string versus_baseline(const Evaluation& evaluation) {
  const Speedup speedup = evaluation.speedup.value_or(Speedup());
  const bool measured = basis_of(evaluation) == "measured";
  const std::string interval = measured ? fmt::format(" ± {:.2f}", (speedup.high - speedup.low) / 2) : "";
  return fmt::format("{:.2f}{}×{}", speedup.ratio, interval, speedup.low <= 1 && speedup.high >= 1 ? " (a tie)" : "");
}

/// A block of times for each workload, then each file's speed-up or its finding.
std::string side_by_side(const std::vector<Compared>& files) {
  std::size_t width = 14;
  for (const Compared& file : files) width = std::max(width, file.job.file_name.size());
  const auto row = [&](std::string_view label, std::string_view text) {
    return fmt::format("  {}  {}\n", column(label, width), text);
  };
  const auto time_row = [&](std::string_view label, const Timing& time) {
    return row(label, fmt::format("{}{}", column(describe(time), 18), basis_of(time)));
  };

  std::string text;
  const auto timed = std::ranges::find_if(files, [](const Compared& file) { return !file.evaluation.finding; });
  for (std::size_t i = 0; timed != files.end() && i < timed->evaluation.workloads.size(); ++i) {
    const WorkloadProfile& workload = timed->evaluation.workloads[i];
    text += describe_shape(workload) + " on " + describe_device(timed->evaluation.device) + "\n" +
            time_row("baseline", workload.baseline_time);
    for (const auto& [job, evaluation] : files) {
      if (!evaluation.finding) text += time_row(job.file_name, evaluation.workloads.at(i).time);
    }
    for (const RivalProfile& rival : workload.rivals) text += time_row(rival.name, rival.time);
    text += time_row("speed of light", Modelled{workload.speed_of_light_us}) + "\n";
  }
  if (timed != files.end()) text += fmt::format("Speed-up over the baseline ({})\n", basis_of(timed->evaluation));
  for (const auto& [job, evaluation] : files) {
    text += row(job.file_name,
                evaluation.finding ? std::string(name_of(evaluation.verdict())) : versus_baseline(evaluation));
  }
  for (const auto& [job, evaluation] : files) {
    if (evaluation.finding) text += "\n" + job.file_name + ": " + describe_failure(evaluation, job);
    if (evaluation.finding) continue;
    for (const std::string& caveat : caveats_of(evaluation)) text += job.file_name + ": " + caveat + "\n";
  }
  return text;
}

Exit compare(const Invocation& invocation) {
  const Options& options = invocation.options;
  const Settings settings = resolve_settings(options);
  const TaskRequest request = requested_task(invocation);
  const Task task = load_task(request);
  std::vector<Compared> files;
  files.reserve(options.files.size());
  for (const std::string& name : options.files) {
    files.push_back({{.source = as_candidate(task, read_source(name).text),
                      .file_name = name,
                      .seed = settings.seed,
                      .faithful = options.nvcc}});
  }
  const DeviceChoice device = announce_device(settings, invocation.console);

  const bool rivals = may_run_rivals(task, device, invocation);
  for (Compared& file : files) {
    file.job.rivals = rivals;
    file.job.python_rivals = task.may_run_python;
  }

  const std::unique_ptr<Evaluator> pool = make_evaluator(settings, request, task, device);
  std::vector<std::future<Evaluation>> pending;
  pending.reserve(files.size());
  for (const Compared& file : files) {
    pending.push_back(std::async(std::launch::async, [&] { return evaluate(*pool, file.job, invocation.interrupt); }));
  }
  Exit status = Exit::done;
  Json list = Json::array();
  for (std::size_t i = 0; i < files.size(); ++i) {
    auto& [job, evaluation] = files[i];
    invocation.console.status("judging " + job.file_name);
    evaluation = pending[i].get();
    save_case(evaluation, request, task, device, job);
    // A kernel that failed matters more than one that could not be judged.
    if (evaluation.finding && status != Exit::failed) status = exit_for(evaluation.verdict());
    list.push_back(
        {{"file", job.file_name}, {"speedup", evaluation.speedup ? Json(evaluation.speedup->ratio) : Json()}});
    list.back().update(evaluation_to_json(evaluation));
  }
  invocation.console.result({{"format", 1}, {"files", list}}, side_by_side(files));
  return status;
}

constexpr const char* compare_examples = R"(
Example:
  warpsmith compare tasks/softmax online.cu two_pass.cu --require measured)";

Action declare_compare(Flags& flags, Options& options) {
  declare_task(flags, options);
  flags.arguments("CANDIDATES", options.files, "The .cu files, each timed against the task's own source");
  declare_nvcc(flags, options);
  return compare;
}

}  // namespace

const Command compare_command{"compare", "Verify and time files side by side", compare_examples, declare_compare};

}  // namespace warpsmith::cli
