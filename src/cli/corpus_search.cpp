#include "src/cli/corpus_search.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "agents/llm/purse.hpp"
#include "harness/compile/line_diff.hpp"
#include "src/cli/models.hpp"
#include "src/cli/result_files.hpp"
#include "src/cli/run_setup.hpp"
#include "src/files/data_layout.hpp"
#include "src/files/destinations.hpp"
#include "src/report/report.hpp"

namespace warpsmith::cli {
namespace {

/// What `resume` is to go on with: one task's share of the limits, and no folder for all results.
Options options_of_one(Options options, const SearchSettings& limits) {
  options.output.clear();
  options.max_cost = limits.max_cost_usd;
  if (limits.max_time) options.max_time = fmt::format("{:.3f}s", limits.max_time->count());
  return options;
}

/// What is wrong with a task shows when it is scored. Only what is wrong with the settings ends the command.
std::optional<Task> task_unless_broken(const TaskRequest& request) {
  try {
    return load_task(request);
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace

CorpusSearch::CorpusSearch(const Invocation& invocation, Settings settings, DeviceChoice device, Path output)
    : invocation_(invocation),
      settings_(std::move(settings)),
      device_(std::move(device)),
      output_(std::move(output)),
      models_(seat_models(settings_, invocation.console)) {}

void CorpusSearch::require_room_for(const std::vector<score::CorpusTask>& tasks) const {
  if (output_.empty()) return;
  std::vector<Path> replaced;
  for (const score::CorpusTask& task : tasks) {
    const Path file = output_ / (task.path + ".cu");
    require_writable_file(file, "-o");
    if (std::filesystem::exists(file)) replaced.push_back(file);
  }
  if (replaced.empty()) return;
  for (const score::CorpusTask& found : tasks) {
    const std::optional<Task> task = task_unless_broken({.file = found.file});
    if (!task) continue;
    for (const Path& file : replaced) require_not_an_input(file, *task, "-o");
  }
}

SearchSettings CorpusSearch::share_of_limits(int tasks_left) const {
  SearchSettings share = settings_.search;
  if (share.max_time)
    share.max_time = std::max(Seconds(*share.max_time - (Clock::now() - started_)) / tasks_left, Seconds(0.001));
  if (!share.max_cost_usd || models_.empty()) return share;
  // A call must reserve far more than it will cost, so a small share would allow none. The command's purse holds
  // anyway.
  double reserve_usd = 0;
  for (const llm::Seat& seat : models_)
    reserve_usd = std::max(reserve_usd, seat.provider->worst_cost_usd({}).value_or(0));
  share.max_cost_usd = std::max(*share.max_cost_usd - settings_.purse->spent_usd(), 0.0) / tasks_left + reserve_usd;
  return share;
}

CorpusSearch::Found CorpusSearch::keep(const score::CorpusTask& found, const Task& task, const SearchResult& result) {
  Found kept{.warnings = result.warnings};
  if (result.run.empty()) return kept;
  kept.outcome = {result.run, std::string(name_of(result.stopped_by)), result.cost_usd};
  has_provider_failed_ |= result.stopped_by == StopReason::provider_failed;
  if (!result.baseline || result.baseline_rejected()) return kept;
  const Path folder = run_folder(result.run);
  write_report(knowledge_, result.run, run_report_file(result.run));
  const std::string saved = in_encoding_of(task.baseline.path, result.source);
  write_file(folder / "best.cu", saved);
  if (!output_.empty()) write_file(output_ / (found.path + ".cu"), saved);
  if (result.found_faster() || !result.first_kernel.empty()) kept.solution = folder / "best.cu";
  return kept;
}

CorpusSearch::Found CorpusSearch::search(const score::CorpusTask& found, const SearchSettings& limits) {
  const Options& options = invocation_.options;
  const TaskRequest file{.file = found.file, .run_python = options.run_python};
  const std::optional<Task> loaded = task_unless_broken(file);
  if (!loaded || (!loaded->has_kernel && models_.empty())) return {};
  const Task& task = *loaded;
  const auto evaluator_for = [&](const Task& own) { return make_evaluator(settings_, file, own, device_); };
  const std::unique_ptr<Evaluator> pool = evaluator_for(task);
  const SearchRequest request{.task = task,
                              .evaluator = *pool,
                              .knowledge = knowledge_,
                              .settings = limits,
                              .seed = settings_.seed,
                              .models = models_,
                              .command = options.command_line,
                              .task_request = file,
                              .allow_unconfined = options.allow_unconfined,
                              .evaluator_for = evaluator_for,
                              .twin = device_.gpu ? pool.get() : nullptr,
                              .setup = setup_text({}, options_of_one(options, limits), settings_, device_)};
  check_request(request);
  try {
    return keep(found, task, run_search(request, invocation_.interrupt));
  } catch (const std::exception& error) {
    return {.warnings = {fmt::format("The search did not run to its end: {}", error.what())}};
  }
}

std::vector<score::TaskScore> CorpusSearch::search(const std::vector<score::CorpusTask>& tasks, score::Scorer& scorer) {
  require_room_for(tasks);
  std::vector<score::TaskScore> scores;
  for (score::CorpusTask task : tasks) {
    if (invocation_.interrupt.stop_requested()) {
      scores.push_back(unjudged(task));
      continue;
    }
    invocation_.console.progress(fmt::format("searching {} ({} of {})", task.path, scores.size() + 1, tasks.size()));
    const Found found = search(task, share_of_limits(static_cast<int>(tasks.size() - scores.size())));
    for (const std::string& warning : found.warnings) invocation_.console.warn(task.path + ": " + warning);
    task.solution = found.solution;
    score::TaskScore& scored = scores.emplace_back(scorer.score({task}, invocation_.interrupt).front());
    scored.search = found.outcome;
    std::ranges::copy(found.warnings, std::back_inserter(scored.warnings));
  }
  return scores;
}

}  // namespace warpsmith::cli
