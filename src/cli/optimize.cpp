// `optimize`, `retime` and `resume`: each makes a run, or goes on with one.

#include <algorithm>
#include <cmath>

#include "agents/llm/purse.hpp"
#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "src/cli/campaign.hpp"
#include "src/cli/judging.hpp"
#include "src/cli/run_setup.hpp"
#include "src/cli/search_flags.hpp"
#include "src/cli/search_run.hpp"
#include "src/files/data_layout.hpp"
#include "src/files/destinations.hpp"

namespace warpsmith::cli {
namespace {

/// The flags that only `optimize` has.
struct OptimizeFlags {
  ConfigurationFlags listed;
  std::optional<int> parallel_calls;
  std::string record_to;
};

bool is_replay(const llm::ModelChoice& choice) { return llm::provider_of(choice.model) == "replay"; }

/// A file if there is one of that name, else a run.
agents::Recording recording_named(const std::string& name) {
  std::error_code unreadable;
  const bool is_file = std::filesystem::exists(name, unreadable) || contains(name, "/") || name.ends_with(".json");
  return is_file ? agents::Recording(Path(name)) : agents::Recording(KnowledgeBase::for_reading(), name);
}

/// The recording says what is tried, so only limits that are given as flags count.
void prepare_replay(const Options& options, RunStart& start) {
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

void list_configurations(const Invocation& invocation, RunStart& start) {
  if (!start.setup.listed.are_given()) return;
  start.settings.search.configurations =
      load_configurations(start.setup.listed, start.task, start.task.baseline, invocation.console).settings;
}

/// Before a task is worked out, which may already cost money.
void require_room_for_results(const Options& options, const Path& recording = {}) {
  require_writable_file(options.output, "-o");
  require_place_for_report(recording, "--record");
  if (is_same_file(options.output, recording)) throw InputError("-o and --record name the same file");
  require_writable_data(runs_folder());
}

Exit optimize(const Invocation& invocation, const OptimizeFlags& flags) {
  require_room_for_results(invocation.options, flags.record_to);
  RunStart start{
      .settings = resolve_settings(invocation.options), .request = requested_task(invocation), .time = Clock::now()};
  start.task = load_task(start.request);
  start.setup.record_to = flags.record_to;
  start.setup.drafting_usd = start.settings.purse->spent_usd();
  start.settings.search.parallel_calls = flags.parallel_calls.value_or(start.settings.search.parallel_calls);
  if (std::ranges::any_of(start.settings.models, is_replay)) prepare_replay(invocation.options, start);
  start.setup.listed = flags.listed;
  list_configurations(invocation, start);
  if (flags.listed.are_given()) {
    SearchSettings& search = start.settings.search;
    search.max_tunings = invocation.options.max_tunings.value_or(static_cast<int>(search.configurations.size()));
  }
  return make_run(invocation, start);
}

/// The settings are the caller's to fill in.
RunStart start_from(const KnowledgeBase& knowledge, const RunRecord& run, const Options& options) {
  RunStart start{.request = run.task, .task = task_of(knowledge, run, options.run_python), .time = Clock::now()};
  start.request.run_python = options.run_python;
  return start;
}

void give_finalists(const KnowledgeBase& knowledge, const RunRecord& run, RunStart& start) {
  start.given = finalists_to_retime(knowledge.candidates(run.id), run.result ? run.result->best : 0,
                                    start.settings.search.finalists);
  if (start.given.empty()) throw InputError(run.id + " has no correct candidate to time");
  start.setup.retimed = run.id;
  start.settings.models.clear();
  start.settings.require_measured = true;
}

Exit retime(const Invocation& invocation) {
  const KnowledgeBase knowledge = KnowledgeBase::for_reading();
  const RunRecord run = knowledge.run(invocation.options.run);
  RunStart start = start_from(knowledge, run, invocation.options);
  start.settings = resolve_settings(invocation.options);
  give_finalists(knowledge, run, start);
  require_room_for_results(invocation.options);
  // A settings file that names the emulator is meant for searches.
  if (!invocation.options.device && !start.settings.device.starts_with("gpu")) start.settings.device = "auto";
  return make_run(invocation, start);
}

Exit resume(const Invocation& typed) {
  if (const std::optional<Exit> status = resume_campaign(typed)) return *status;
  const KnowledgeBase knowledge = KnowledgeBase::for_reading();
  const RunRecord run = knowledge.run(typed.options.run);
  static_cast<void>(knowledge.claim_run(run.id));  // To say so first, if it is running.
  const RunSetup setup = read_setup(run);
  if (!setup.campaign.empty()) {
    throw InputError(run.id + " is part of a campaign, which holds its budget\nhelp: run `warpsmith resume " +
                     setup.campaign + "`");
  }
  Options options = options_to_resume(run, typed.options);
  require_room_for_results(options);
  require_writable_data(run_folder(run.id));
  attach_cluster(options, typed.console, typed.interrupt);
  const Invocation invocation{options, typed.console, typed.interrupt};
  RunStart start = start_from(knowledge, run, options);
  start.settings =
      resolve_settings(options, run.settings, setup.drafting_usd + knowledge.call_totals(run.id).charged_usd);
  options.draft_cost_usd = setup.drafting_usd;
  start.resumed = run.id;
  start.setup = setup;
  if (std::ranges::any_of(start.settings.models, is_replay)) {
    throw InputError("a replay costs nothing, and is not resumed\nhelp: run it again");
  }
  if (!setup.retimed.empty()) give_finalists(knowledge, knowledge.run(setup.retimed), start);
  list_configurations(invocation, start);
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

constexpr const char* resume_examples = R"(
Examples:
  warpsmith resume softmax-1
  warpsmith resume softmax-1 --max-candidates 60 --max-cost 5    go further

It keeps the run's models and limits unless you give others. A limit counts what the run has used so far.)";

void declare_run_output(Flags& flags, Options& options) {
  flags.option("-o,--output", options.output, "OUT.cu",
               "Where to write the result, or OUT.patch for a patch (default: in the run's folder)");
  declare_allow_unconfined(flags, options);
}

Action declare_optimize(Flags& flags, Options& options) {
  declare_task(flags, options);
  declare_run_output(flags, options);
  declare_model(flags, options);
  declare_search(flags, options);
  const auto own = std::make_shared<OptimizeFlags>();
  Flags search = flags.section("The search");
  search.option("--parallel-calls", own->parallel_calls, "N", "Keep this many calls to models under way at once");
  search.option("--record", own->record_to, "FILE", "Save the models' replies, for --model replay/FILE");
  own->listed.declare(search);
  return [own](const Invocation& invocation) { return optimize(invocation, *own); };
}

Action declare_retime(Flags& flags, Options& options) {
  flags.argument("RUN", options.run, "As `warpsmith runs` lists it");
  declare_run_output(flags, options);
  declare_judging(flags, options);
  return retime;
}

Action declare_resume(Flags& flags, Options& options) {
  flags.argument("RUN", options.run, "As `warpsmith runs` lists it, or a campaign");
  declare_run_output(flags, options);
  declare_judging(flags, options);
  declare_model(flags, options);
  declare_search(flags, options);
  return resume;
}

}  // namespace

const Command optimize_command{"optimize", "Search for a faster file, and write the best one verified",
                               optimize_examples, declare_optimize};

const Command resume_command{"resume", "Go on with a run or campaign that was cut short", resume_examples,
                             declare_resume};

const Command retime_command{"retime", "Measure an earlier run's fastest files on a GPU", retime_examples,
                             declare_retime};

}  // namespace warpsmith::cli
