#include "src/cli/search_run.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "agents/llm/purse.hpp"
#include "agents/roles/version.hpp"
#include "harness/base/error.hpp"
#include "harness/base/hash.hpp"
#include "harness/evaluation_json.hpp"
#include "src/cli/judging.hpp"
#include "src/cli/models.hpp"
#include "src/cli/result_files.hpp"
#include "src/cli/run_json.hpp"
#include "src/cli/saved_case.hpp"
#include "src/cli/search_view.hpp"
#include "src/files/data_layout.hpp"
#include "src/report/report.hpp"

namespace warpsmith::cli {
namespace {

Json slower_workloads(const SearchResult& result) {
  Json slower = Json::array();
  if (!result.evaluation || !result.found_faster()) return slower;
  for (const WorkloadProfile& workload : result.evaluation->workloads) {
    if (!agents::is_made_slower(workload)) continue;
    slower.push_back({{"axes", axes_to_json(workload.axes)}, {"speedup", agents::workload_speedup(workload)}});
  }
  return slower;
}

/// Trouble with it must not keep the result from being delivered.
void save_recording(const KnowledgeBase& knowledge, const RunId& run, const Path& file, Console& console) {
  try {
    agents::Recording(knowledge, run).save(file);
  } catch (const EnvironmentError& error) {
    console.warn(fmt::format("{}\nhelp: --model replay/{} replays it without that file", error.what(), run));
  }
}

Exit deliver(const SearchResult& result, const Task& task, const KnowledgeBase& knowledge, const ResultWriter& writer,
             const Invocation& invocation) {
  const ResultFiles files = write_result(result, knowledge, writer);
  const Path report = run_report_file(result.run);

  Json object{{"format", 1}, {"run", result.run}, {"output", std::filesystem::absolute(files.output).string()}};
  if (!files.patch.empty()) {
    object["patch"] = std::filesystem::absolute(files.patch).string();
    object["patch_root"] = files.patch_root.string();
  }
  add_result(object, result);
  object["candidates"] = result.counts.proposals;
  object["tunings"] = result.counts.tunings;
  object["outcomes"] = outcomes_to_json(result.counts);
  add_usage(object, knowledge.model_calls(result.run));
  object["changes"] = result.changes;
  object["slower_workloads"] = slower_workloads(result);
  if (!result.first_kernel.empty()) object["first_kernel"] = task.baseline.path.string();
  object["report"] = report.string();
  if (result.evaluation) object["evaluation"] = evaluation_to_json(*result.evaluation);
  invocation.console.progress("");
  invocation.console.result(object, describe_result(result, task, files, report));

  if (result.stopped_by == StopReason::interrupted) return Exit::interrupted;
  return result.stopped_by == StopReason::provider_failed ? Exit::cannot_judge : Exit::done;
}

}  // namespace

ResultFiles write_result(const SearchResult& result, const KnowledgeBase& knowledge, const ResultWriter& writer) {
  if (result.evaluation && result.evaluation->source_hash != content_hash({result.source})) {
    throw EnvironmentError("the result of " + result.run + " is not the file that was judged, so it is not delivered");
  }
  const Path folder = run_folder(result.run);
  try {
    ResultFiles files = writer.write(result.source, folder);
    write_report(knowledge, result.run, run_report_file(result.run));
    return files;
  } catch (const EnvironmentError& error) {
    std::error_code missing;
    const bool has_copy = std::filesystem::exists(folder / "best.cu", missing);
    throw EnvironmentError(fmt::format("{}\nhelp: the result is kept in {}; `warpsmith resume {}` writes it again",
                                       error.what(), (has_copy ? folder : knowledge_base_file()).string(), result.run));
  }
}

Exit make_run(const Invocation& invocation, const RunStart& start) {
  const auto& [options, console, interrupt] = invocation;
  const auto& [settings, request, task, given, started, recording, resumed, setup] = start;
  const ResultWriter writer(task, options.output);
  const std::vector<llm::Seat> models =
      recording ? std::vector<llm::Seat>{{settings.models.front().model, recording->provider()}}
                : seat_models(settings, console);
  const DeviceChoice device = announce_device(settings, console);

  KnowledgeBase knowledge;
  const std::unique_ptr<Evaluator> pool = make_evaluator(settings, request, task, device);
  const auto evaluator_for = [&](const Task& begun) {
    return make_evaluator(start.settings, start.request, begun, device);
  };
  SearchView view(settings.search, !models.empty(), console);
  console.status("judging the baseline");
  SearchResult result = run_search({.task = task,
                                    .evaluator = *pool,
                                    .knowledge = knowledge,
                                    .settings = settings.search,
                                    .seed = settings.seed,
                                    .models = models,
                                    .command = options.command_line,
                                    .listener = &view,
                                    .started = started,
                                    .task_request = request,
                                    .given = given,
                                    .rivals = may_run_rivals(task, device, invocation),
                                    .allow_unconfined = options.allow_unconfined,
                                    .evaluator_for = evaluator_for,
                                    .twin = device.gpu ? pool.get() : nullptr,
                                    .recording = recording ? &*recording : nullptr,
                                    .resumed = resumed,
                                    .setup = setup_text(setup, options, settings, device)},
                                   interrupt);
  result.cost_usd = llm::sum_of_costs(result.cost_usd, options.draft_cost_usd);
  if (!setup.record_to.empty() && !result.run.empty()) save_recording(knowledge, result.run, setup.record_to, console);
  if (!result.baseline) {
    if (interrupt.stop_requested()) throw Interrupted();
    if (!result.run.empty() && task.baseline.text.empty() && result.source.empty()) {
      throw EnvironmentError("the model wrote no first kernel; stopped by: " + std::string(name_of(result.stopped_by)));
    }
    throw EnvironmentError("the time ran out before the baseline was judged; raise --max-time");
  }
  if (result.baseline->finding) {
    if (interrupt.stop_requested()) throw Interrupted();
    console.warn(task.has_kernel ? "a search needs a correct baseline, so none was started"
                                 : "the model wrote no correct first kernel; stopped by: " +
                                       std::string(name_of(result.stopped_by)));
    const Job job{result.source, task.baseline.path, settings.seed};
    Evaluation baseline = *result.baseline;
    save_case(baseline, request, task, device, job);
    return report_finding(baseline, task, job, console);
  }
  if (models.empty() && given.empty() && !result.found_faster() && !interrupt.stop_requested()) {
    console.progress("Only the kernel's constants were tuned. With --model, a model also rewrites it.");
  }
  if (result.first_kernel.empty()) return deliver(result, task, knowledge, writer, invocation);
  Task begun = task;
  begun.baseline = {run_folder(result.run) / "first.cu", result.first_kernel};
  write_file(begun.baseline.path, begun.baseline.text);
  return deliver(result, begun, knowledge, writer, invocation);
}

}  // namespace warpsmith::cli
