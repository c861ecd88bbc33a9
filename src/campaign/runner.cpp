#include "src/campaign/runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <future>
#include <numeric>
#include <thread>

#include "agents/llm/retry.hpp"
#include "harness/base/pause.hpp"
#include "harness/evaluation_text.hpp"
#include "src/campaign/timekeeper.hpp"
#include "src/campaign/turns.hpp"
#include "src/campaign/weighing.hpp"

namespace warpsmith::campaign {
namespace {

constexpr Seconds stop_poll{0.2};
constexpr Seconds time_saved_every{30};
constexpr int most_outages_in_a_row = 6;
constexpr int most_empty_turns = 2;

/// A task's part in the process. Only the lane that has taken it changes it.
struct Entry {
  std::optional<Workshop::Loaded> loaded;  ///< Empty if it cannot be read.
  bool is_taken = false;
  int empty_turns = 0;  ///< In a row, that made no candidate.
};

/// A lane keeps its evaluator for as long as it stays with one task.
struct Lane {
  std::optional<std::size_t> task;
  std::unique_ptr<Evaluator> evaluator;
};

class OpeningListener : public SearchListener {
 public:
  explicit OpeningListener(std::function<void(const RunId&)> note) : note_(std::move(note)) {}
  void opened(const RunId& run) override { note_(run); }

 private:
  std::function<void(const RunId&)> note_;
};

class Runner {
 public:
  Runner(const Plan& plan, Record& record, KnowledgeBase& knowledge, Workshop& workshop, const RunnerOptions& options)
      : plan_(plan),
        record_(record),
        knowledge_(knowledge),
        workshop_(workshop),
        options_(options),
        entries_(plan.tasks.size()),
        standings_(plan.tasks.size()),
        seats_(workshop.seats()),
        rules_(plan, !seats_.empty()) {}

  void run(const std::stop_token& interrupt) {
    const KernelShares profile = plan_.weights.empty() ? KernelShares() : read_kernel_shares(plan_.weights);
    open();
    const std::stop_callback relay(interrupt, [this] { halt("interrupted", true); });
    const std::jthread watcher([this](const std::stop_token& own) { watch(own); });

    for_each_task([this](std::size_t task, Lane& /*lane*/) { load(task); });
    if (may_go_on()) for_each_task([this](std::size_t task, Lane& lane) { judge_baseline(task, lane); });
    change([&] { weigh(plan_, profile, standings_, record_); });
    if (!may_go_on()) return close(all_.stop_requested() ? status::interrupted : status::failed);
    if (!seats_.empty() && !searching_.stop_requested()) {
      const double usd = workshop_.try_keys(searching_.get_token());
      change([&] { record_.checks_usd += usd; });
    }
    if (options_.only_check) return close(status::checked);

    change([&] { record_.has_begun = true; });
    workshop_.tell(fmt::format("{}: all is checked, and the search begins", record_.id));
    in_lanes([this](Lane& lane) { take_turns(lane); });
    halt("done", false);
    for_each_task([this](std::size_t task, Lane& lane) { finish(task, lane); });
    close(all_.stop_requested() ? status::interrupted : status::finished);
  }

 private:
  void change(const std::function<void()>& edit) {
    const std::scoped_lock lock(mutex_);
    edit();
    record_.used_seconds = time_.used_seconds();
    save(record_);
  }

  void open() {
    request_stop(record_.id, StopRequest::none);
    change([&] {
      record_.status = status::running;
      record_.stopped_by.clear();
      record_.warnings.clear();
      record_.max_cost_usd = plan_.search.max_cost_usd;
      enrol(plan_, record_);
      if (time_.began_late())
        record_.warnings.emplace_back("Its time was up when it was run again, so it only gave Finish to what it had.");
    });
  }

  void close(const char* ending) {
    change([&] { record_.status = ending; });
  }

  /// Ends the turns, and with `at_once` Finish too.
  void halt(const std::string& reason, bool at_once) {
    {
      const std::scoped_lock lock(mutex_);
      if (record_.stopped_by.empty() || at_once) record_.stopped_by = reason;
    }
    searching_.request_stop();
    if (at_once) all_.request_stop();
    freed_.notify_all();
  }

  /// For the Finish of each task that has, or may soon have, a finalist.
  [[nodiscard]] Seconds time_kept_back() {
    const std::scoped_lock lock(mutex_);
    Seconds total{};
    Seconds longest{};
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      if (standings_[i].speedup == 1 && !entries_[i].is_taken) continue;
      const Seconds own = time_for_finish(Seconds(standings_[i].time.baseline_seconds));
      total += own;
      longest = std::max(longest, own);
    }
    return std::max(longest, total / options_.lanes);
  }

  void watch(const std::stop_token& own) {
    Clock::time_point saved = Clock::now();
    do {
      if (const StopRequest request = requested_stop(record_.id); request != StopRequest::none)
        halt("stopped", request == StopRequest::now);
      if (time_.must_end_turns(time_kept_back())) halt("time", false);
      if (time_.must_end_finish()) finishing_.request_stop();
      if (Clock::now() - saved < time_saved_every) continue;
      saved = Clock::now();
      try {
        change([] {});
      } catch (const EnvironmentError&) {
        halt("error", true);
      }
    } while (pause(stop_poll, own));
  }

  /// What one lane throws ends them all.
  void in_lanes(const std::function<void(Lane&)>& work) {
    std::vector<std::future<void>> lanes(std::min<std::size_t>(options_.lanes, entries_.size()));
    for (std::future<void>& each : lanes) {
      each = std::async(std::launch::async, [&] {
        try {
          Lane lane;
          work(lane);
        } catch (...) {
          halt("error", true);
          throw;
        }
      });
    }
    for (std::future<void>& each : lanes) each.get();
  }

  /// The largest weighted gain first, in case the time runs out.
  void for_each_task(const std::function<void(std::size_t, Lane&)>& work) {
    std::vector<std::size_t> order(entries_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(),
                             [&](std::size_t i) { return record_.tasks[i].weight * (1 - 1 / standings_[i].speedup); });
    std::atomic<std::size_t> next = 0;
    in_lanes([&](Lane& lane) {
      for (std::size_t at = next++; at < order.size() && !all_.stop_requested(); at = next++) work(order[at], lane);
    });
  }

  void fail(std::size_t task, const std::string& problem) {
    change([&] {
      record_.tasks[task].problem = problem;
      record_.tasks[task].stopped_by = name_of(StopReason::error);
    });
    workshop_.tell(fmt::format("{}: {}", plan_.tasks[task].name, problem));
  }

  [[nodiscard]] bool may_go_on() const {
    const auto is_sound = [](const TaskRecord& task) { return task.problem.empty(); };
    if (all_.stop_requested()) return false;
    // Once money is spent, one task's trouble must not hold up the rest.
    return plan_.skip_broken || record_.has_begun ? std::ranges::any_of(record_.tasks, is_sound)
                                                  : std::ranges::all_of(record_.tasks, is_sound);
  }

  void refresh(std::size_t task) {
    Standing standing = standing_of(knowledge_, record_.tasks[task].run);
    const std::scoped_lock lock(mutex_);
    standings_[task] = std::move(standing);
  }

  void load(std::size_t task) {
    refresh(task);
    try {
      entries_[task].loaded = workshop_.load(task, record_.tasks[task].run);
      if (entries_[task].loaded->task.baseline.text.empty() && seats_.empty())
        throw InputError("it has no kernel yet, and no model is named to write one");
    } catch (const std::runtime_error& error) {
      change([&] { record_.tasks[task].is_bad_input = dynamic_cast<const InputError*>(&error) != nullptr; });
      fail(task, error.what());
    }
  }

  /// Resumes the task's run, or begins it, with what `adjust` asks. Empty if it failed.
  std::optional<SearchResult> search(std::size_t task, Lane& lane, const std::stop_token& stop,
                                     const std::function<void(SearchRequest&)>& adjust) {
    Workshop::Loaded& loaded = entries_[task].loaded.value();
    OpeningListener listener([&](const RunId& run) { change([&] { record_.tasks[task].run = run; }); });
    std::optional<SearchResult> result;
    try {
      if (lane.task != task) {
        lane = {};
        lane = {task, workshop_.evaluator(task, loaded)};
      }
      SearchRequest request{.task = loaded.task,
                            .evaluator = *lane.evaluator,
                            .knowledge = knowledge_,
                            .settings = plan_.search,
                            .listener = &listener,
                            .task_request = loaded.request};
      request.settings.max_time.reset();
      std::ranges::copy(plan_.tasks[task].hints, std::back_inserter(request.settings.hints));
      request.evaluator_for = [&](const Task& begun) { return workshop_.evaluator(task, {loaded.request, begun}); };
      request.resumed = record_.tasks[task].run;
      request.pauses = true;
      {
        const std::scoped_lock lock(mutex_);
        request.models = seats_;
      }
      workshop_.complete(task, request);
      adjust(request);
      result = run_search(request, stop);
    } catch (const std::runtime_error& error) {
      lane = {};
      fail(task, error.what());
    }
    if (result && !result->first_kernel.empty() && loaded.task.baseline.text.empty()) {
      loaded.task.baseline.text = result->first_kernel;
      lane = {};
    }
    refresh(task);
    return result;
  }

  void judge_baseline(std::size_t task, Lane& lane) {
    if (!record_.tasks[task].problem.empty() || standings_[task].has_baseline || searching_.stop_requested()) return;
    const Task& own = entries_[task].loaded.value().task;
    if (!own.has_kernel) return;
    const std::optional<SearchResult> result = search(
        task, lane, searching_.get_token(), [](SearchRequest& request) { request.ends_with = StopReason::candidates; });
    if (!result || !result->baseline) return;
    if (const std::optional<Finding>& finding = result->baseline->finding) {
      return fail(task, fmt::format("the baseline is not correct: {}: {}", name_of(finding->verdict),
                                    describe(*finding, own.baseline.path.string(), own.baseline.text)));
    }
    workshop_.tell(fmt::format("{}: the baseline is correct, at {:.0f}% of the speed of light ({})",
                               plan_.tasks[task].name, 100 * standings_[task].share_of_light.value_or(0),
                               result->basis));
  }

  /// Waits while the only tasks that are left are in other lanes.
  [[nodiscard]] std::optional<std::size_t> take_next() {
    std::unique_lock lock(mutex_);
    while (!searching_.stop_requested()) {
      std::optional<std::size_t> best;
      const auto priority = [&](std::size_t i) { return rules_.priority_of(standings_[i], record_.tasks[i].weight); };
      for (std::size_t i = 0; i < entries_.size(); ++i) {
        if (!entries_[i].is_taken && record_.tasks[i].stopped_by.empty() && (!best || priority(i) > priority(*best)))
          best = i;
      }
      if (best) entries_[*best].is_taken = true;
      if (best || std::ranges::none_of(entries_, &Entry::is_taken)) return best;
      freed_.wait_for(lock, stop_poll);
    }
    return std::nullopt;
  }

  void take_turns(Lane& lane) {
    while (const std::optional<std::size_t> task = take_next()) {
      const std::optional<StopReason> reason = take_turn(*task, lane);
      if (reason == StopReason::cost) halt("cost", false);
      if (reason == StopReason::provider_failed) sit_out_outage(*task);
      const bool ends_the_task = reason && reason != StopReason::cost && reason != StopReason::provider_failed;
      change([&] {
        entries_[*task].is_taken = false;
        if (ends_the_task) record_.tasks[*task].stopped_by = name_of(*reason);
      });
      freed_.notify_all();
    }
  }

  /// Gives why the task can have no further turn now, if it cannot.
  [[nodiscard]] std::optional<StopReason> take_turn(std::size_t task, Lane& lane) {
    const Standing before = standings_[task];
    workshop_.tell(fmt::format("{}: searching", plan_.tasks[task].name));
    const std::optional<SearchResult> result = search(task, lane, searching_.get_token(), [&](SearchRequest& request) {
      rules_.limit_to_one_turn(before, request.settings);
    });
    if (!result) return StopReason::error;
    const Standing& now = standings_[task];
    const StopReason reason = result->stopped_by;
    workshop_.tell(fmt::format("{}: {:.2f}× ({}) after {}", plan_.tasks[task].name, now.speedup, result->basis,
                               describe(now.counts)));
    if (reason == StopReason::provider_failed) return reason;
    change([&] { outages_ = 0; });
    if (reason == StopReason::interrupted) return std::nullopt;
    if (reason != StopReason::candidates && reason != StopReason::tunings) return reason;
    if (rules_.lacks_first_kernel(now)) {
      fail(task, "the model wrote no correct first kernel");
      return StopReason::error;
    }
    if (rules_.is_at_limit(now)) return reason;
    if (rules_.is_at_plateau_of_tunings(now)) return StopReason::plateau;
    const auto made = [](const Standing& each) { return each.counts.proposals + each.counts.tunings + each.drafts; };
    int& empty = entries_[task].empty_turns;
    empty = made(now) > made(before) ? 0 : empty + 1;
    return empty >= most_empty_turns ? std::optional(StopReason::exhausted) : std::nullopt;
  }

  /// Each lane meets the same outage, and waits by itself.
  void sit_out_outage(std::size_t task) {
    const std::vector<ModelCall> failed = knowledge_.calls_with_outcome(record_.tasks[task].run, "failed");
    const std::string problem = "The provider failed" + (failed.empty() ? "" : ": " + failed.back().reply);
    bool is_hopeless = false;
    change([&] {
      is_hopeless = ++outages_ >= most_outages_in_a_row * std::min<int>(options_.lanes, entries_.size());
      if (is_hopeless && record_.stopped_by.empty()) record_.warnings.push_back(problem);
    });
    if (is_hopeless) return halt("provider_failed", false);
    workshop_.tell(fmt::format("{}\nTrying again in {:.0f} s", problem, plan_.outage_wait.count()));
    if (!pause(plan_.outage_wait, searching_.get_token())) return;
    std::vector<llm::Seat> fresh = workshop_.seats();
    const std::scoped_lock lock(mutex_);
    seats_ = std::move(fresh);
  }

  void finish(std::size_t task, Lane& lane) {
    TaskRecord& own = record_.tasks[task];
    change([&] {
      if (own.stopped_by.empty()) own.stopped_by = record_.stopped_by;
    });
    if (!entries_[task].loaded || !standings_[task].has_baseline) return;
    const std::stop_callback relay(all_.get_token(), [this] { finishing_.request_stop(); });
    const std::optional<SearchResult> result = search(task, lane, finishing_.get_token(), [&](SearchRequest& request) {
      request.pauses = false;
      request.ends_with = stored_as<StopReason>(own.stopped_by);
    });
    if (!result) return;
    try {
      const Path output = workshop_.deliver(task, *result);
      change([&] { own.output = output.string(); });
    } catch (const std::runtime_error& error) {
      fail(task, error.what());
    }
  }

  const Plan& plan_;
  Record& record_;
  KnowledgeBase& knowledge_;
  Workshop& workshop_;
  const RunnerOptions options_;
  const Timekeeper time_{plan_, record_};

  std::stop_source searching_;
  std::stop_source finishing_;
  std::stop_source all_;

  std::mutex mutex_;  ///< For the record, and all below.
  std::condition_variable freed_;
  std::vector<Entry> entries_;
  std::vector<Standing> standings_;
  std::vector<llm::Seat> seats_;
  const TurnRules rules_;
  int outages_ = 0;
};

}  // namespace

void run_campaign(const Plan& plan, Record& record, KnowledgeBase& knowledge, Workshop& workshop,
                  const RunnerOptions& options, const std::stop_token& interrupt) {
  try {
    Runner(plan, record, knowledge, workshop, options).run(interrupt);
  } catch (const std::runtime_error& error) {
    if (record.tasks.empty()) throw;
    record.status = interrupt.stop_requested() ? status::interrupted : status::failed;
    record.warnings.emplace_back(error.what());
    save(record);
    throw;
  }
}

double charged_usd(const Record& record, const KnowledgeBase& knowledge) {
  double usd = record.checks_usd;
  for (const std::vector<TaskRecord>* tasks : {&record.tasks, &record.dropped}) {
    for (const TaskRecord& task : *tasks) usd += knowledge.call_totals(task.run).charged_usd;
  }
  return usd;
}

}  // namespace warpsmith::campaign
