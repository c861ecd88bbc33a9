// `optimize` and `retime`: each makes a run.

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "agents/llm/purse.hpp"
#include "agents/roles/version.hpp"
#include "agents/search/recording.hpp"
#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "harness/evaluation_json.hpp"
#include "src/cli/configurations.hpp"
#include "src/cli/judging.hpp"
#include "src/cli/models.hpp"
#include "src/cli/result_files.hpp"
#include "src/cli/run_json.hpp"
#include "src/cli/saved_case.hpp"
#include "src/cli/search_flags.hpp"
#include "src/cli/search_view.hpp"
#include "src/cli/settings.hpp"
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

Exit deliver(const SearchResult& result, const Task& task, const KnowledgeBase& knowledge, const ResultWriter& writer,
             const Invocation& invocation) {
  if (result.evaluation && result.evaluation->source_hash != content_hash({result.source})) {
    throw EnvironmentError("the result of " + result.run + " is not the file that was judged, so it is not delivered");
  }
  const Path folder = data_folder() / "runs" / result.run;
  const Path report = folder / "report.html";
  write_report(knowledge, result.run, report);
  const ResultFiles files = writer.write(result.source, folder);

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

/// What a run starts from.
struct Start {
  Settings settings;
  TaskRequest request;
  Task task;
  std::vector<Candidate> given;
  Clock::time_point time;
  std::optional<agents::Recording> recording;  ///< To replay.
  Path record_to;
};

/// The flags that only `optimize` has.
struct SearchFlags {
  ConfigurationFlags listed;
  std::optional<int> parallel_calls;
  std::string record_to;
};

bool is_replay(const llm::ModelChoice& choice) { return llm::provider_of(choice.model) == "replay"; }

/// A file if there is one of that name, else a run.
agents::Recording recording_named(const std::string& name) {
  std::error_code unreadable;
  const bool is_file = std::filesystem::exists(name, unreadable) || contains(name, "/") || name.ends_with(".json");
  return is_file ? agents::Recording(Path(name)) : agents::Recording(KnowledgeBase(), name);
}

/// The recording says what is tried, so only limits that are given as flags count.
void prepare_replay(const Options& options, Start& start) {
  Settings& settings = start.settings;
  if (settings.models.size() > 1) throw InputError("a replay answers for every role, so name no other model beside it");
  const std::string& model = settings.models.front().model;
  const agents::Recording& recording = start.recording.emplace(recording_named(model.substr(model.find('/') + 1)));
  settings.seed = options.seed.value_or(recording.seed());
  const auto most = static_cast<int>(recording.files().size() + recording.plans().size());
  settings.search.max_candidates = options.max_candidates.value_or(most);
  settings.search.max_calls = options.max_calls.value_or(0);
  settings.search.repairs = most;
  settings.search.plateau = 0;
  settings.search.speed_of_light_share = HUGE_VAL;
}

Exit make_run(const Invocation& invocation, const Start& start) {
  const auto& [options, console, interrupt] = invocation;
  const auto& [settings, request, task, given, started, recording, record_to] = start;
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
  SearchResult result =
      run_search({task, *pool, knowledge, settings.search, settings.seed, models, options.command_line, &view, started,
                  request, given, may_run_rivals(task, device, invocation), options.allow_unconfined, evaluator_for,
                  device.gpu ? pool.get() : nullptr, recording ? &*recording : nullptr},
                 interrupt);
  if (!record_to.empty() && !result.run.empty()) agents::Recording(knowledge, result.run).save(record_to);
  result.cost_usd = llm::sum_of_costs(result.cost_usd, options.draft_cost_usd);
  if (!result.baseline) {
    if (interrupt.stop_requested()) return report_interrupt(console);
    if (!result.run.empty() && task.baseline.text.empty() && result.source.empty()) {
      throw EnvironmentError("the model wrote no first kernel; stopped by: " + std::string(name_of(result.stopped_by)));
    }
    throw EnvironmentError("the time ran out before the baseline was judged; raise --max-time");
  }
  if (result.baseline->finding) {
    if (interrupt.stop_requested()) return report_interrupt(console);
    console.warn(task.has_kernel ? "a search needs a correct baseline, so none was started"
                                 : "the model wrote no correct first kernel; stopped by: " +
                                       std::string(name_of(result.stopped_by)));
    const Job job{result.source, task.baseline.path, settings.seed};
    Evaluation baseline = *result.baseline;
    baseline.finding->replay = save_case(request, task, device.text(), job, baseline);
    return report_finding(baseline, task, job, console);
  }
  if (result.first_kernel.empty()) return deliver(result, task, knowledge, writer, invocation);
  Task begun = task;
  begun.baseline = {data_folder() / "runs" / result.run / "first.cu", result.first_kernel};
  write_file(begun.baseline.path, begun.baseline.text);
  return deliver(result, begun, knowledge, writer, invocation);
}

Exit optimize(const Invocation& invocation, const SearchFlags& flags) {
  const ConfigurationFlags& listed = flags.listed;
  Start start{
      .settings = resolve_settings(invocation.options), .request = requested_task(invocation), .time = Clock::now()};
  start.task = load_task(start.request);
  start.record_to = flags.record_to;
  start.settings.search.parallel_calls = flags.parallel_calls.value_or(start.settings.search.parallel_calls);
  if (std::ranges::any_of(start.settings.models, is_replay)) prepare_replay(invocation.options, start);
  if (listed.are_given()) {
    SearchSettings& search = start.settings.search;
    search.configurations = load_configurations(listed, start.task, start.task.baseline, invocation.console).settings;
    search.max_tunings = invocation.options.max_tunings.value_or(static_cast<int>(search.configurations.size()));
  }
  return make_run(invocation, start);
}

Exit retime(const Invocation& invocation) {
  const KnowledgeBase knowledge;
  const RunRecord run = knowledge.run(invocation.options.run);
  const std::vector<Candidate> candidates = knowledge.candidates(run.id);
  Start start{.settings = resolve_settings(invocation.options),
              .request = run.task,
              .task = load_task(run.task),
              .time = Clock::now()};
  if (plain_text(start.task.definition) != plain_text(run.task_definition)) {
    throw InputError(run.task.file.string() + " has changed since " + run.id +
                     "; put it back, or time the files with `compare`");
  }
  start.request.run_python = start.task.may_run_python = invocation.options.run_python;
  // The user may have merged the result since.
  start.task.baseline.text = candidates.at(0).source;
  start.given = finalists_to_retime(candidates, run.result ? run.result->best : 0, start.settings.search.finalists);
  if (start.given.empty()) throw InputError(run.id + " has no correct candidate to time");
  start.settings.models.clear();
  start.settings.require_measured = true;
  // A settings file that names the emulator is meant for searches.
  if (!invocation.options.device && !start.settings.device.starts_with("gpu")) start.settings.device = "auto";
  return make_run(invocation, start);
}

constexpr const char* optimize_examples = R"(
Examples:
  warpsmith optimize tasks/softmax -o fast.cu
  warpsmith optimize my_task --model openai/gpt-6.2-sol --max-cost 1 --max-time 10m
  warpsmith optimize my_task --model compatible/NAME --base-url http://localhost:8000/v1
  warpsmith optimize my_task --model mailbox/prompts     answer the prompt files yourself
  warpsmith optimize my_task --model replay/my_task-1    an earlier run again, offline

Without --model, only the kernel's own constants are tuned and nothing leaves this machine.
Ctrl-C keeps the best so far.)";

constexpr const char* retime_examples = R"(
Example:
  warpsmith retime softmax-1 -o fast.cu

The result is a new run, whose times are all measured.)";

void declare_run_output(Flags& flags, Options& options) {
  flags.option("-o,--output", options.output, "OUT.cu",
               "Where to write the result, or OUT.patch for a patch (default: in the run's folder)");
  flags.flag("--allow-unconfined", options.allow_unconfined,
             "Build and run a model's code even where this machine cannot confine it");
}

Action declare_optimize(Flags& flags, Options& options) {
  declare_task(flags, options);
  declare_run_output(flags, options);
  declare_model(flags, options);
  declare_search(flags, options);
  const auto own = std::make_shared<SearchFlags>();
  flags.option("--parallel-calls", own->parallel_calls, "N", "Keep this many plans under way at once");
  flags.option("--record", own->record_to, "FILE", "Save the run, for --model replay/FILE");
  own->listed.declare(flags);
  return [own](const Invocation& invocation) { return optimize(invocation, *own); };
}

Action declare_retime(Flags& flags, Options& options) {
  flags.argument("RUN", options.run, "As `warpsmith runs` lists it");
  declare_run_output(flags, options);
  return retime;
}

}  // namespace

const Command optimize_command{"optimize", "Search for a faster file, and write the best one verified",
                               optimize_examples, declare_optimize};

const Command retime_command{"retime", "Measure an earlier run's finalists on a GPU", retime_examples, declare_retime};

}  // namespace warpsmith::cli
