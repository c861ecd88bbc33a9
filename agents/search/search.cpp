#include "agents/search/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <thread>

#include "agents/search/first_kernel.hpp"
#include "agents/search/ledger.hpp"
#include "agents/search/team.hpp"
#include "agents/search/tuning.hpp"
#include "harness/base/confinement.hpp"
#include "harness/base/error.hpp"
#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

using agents::Ledger;
using agents::ModelLine;
using agents::Version;
using TimeLimit = std::optional<Clock::time_point>;

/// Tuned copies of one file tend to fail Finish for one reason, so they may not take every place.
constexpr int finalists_per_family = 3;

/// What building a finalist with nvcc adds to an evaluation, with room for a busy machine.
constexpr Seconds faithful_build_time{10};

/// A stop request that comes at a given time, or with an outer one.
class Cutoff {
 public:
  Cutoff(TimeLimit time, const std::stop_token& outer)
      : alarm_([this, time](const std::stop_token& own) {
          std::mutex mutex;
          std::unique_lock lock(mutex);
          std::condition_variable_any().wait_until(lock, own, time.value_or(Clock::time_point::max()),
                                                   [] { return false; });
          trip();
        }),
        relay_(outer, [this] { trip(); }) {}

  void trip() { source_.request_stop(); }
  [[nodiscard]] bool tripped() const { return source_.stop_requested(); }
  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  std::jthread alarm_;
  std::stop_callback<std::function<void()>> relay_;
};

/// Runs `work` on a thread. If it throws, all other work is cut, and the future holds the error.
std::future<void> start(Cutoff& cutoff, std::function<void(const std::stop_token&)> work) {
  return std::async(std::launch::async, [&cutoff, work = std::move(work)] {
    try {
      work(cutoff.token());
    } catch (...) {
      cutoff.trip();
      throw;
    }
  });
}

/// When the search must end for Finish to fit. That judges the baseline and a finalist anew, and gets half of the time
/// at most.
TimeLimit search_deadline(TimeLimit deadline, Seconds baseline_took) {
  if (!deadline) return std::nullopt;
  const Seconds left = *deadline - Clock::now();
  return deadline_after(left - std::min(2 * baseline_took + faithful_build_time, left / 2));
}

/// Why the asking ended, if not for want of proposals.
std::optional<StopReason> search_with_model(Ledger& ledger, ModelLine& line, const Evaluation& baseline,
                                            TimeLimit deadline, Cutoff& cutoff) {
  const SearchRequest& request = ledger.request();
  agents::Team team(ledger, line, baseline);
  agents::Tuning tuning(ledger);
  std::future<void> tuner = start(cutoff, [&](const std::stop_token& stop) { tuning.work_in_stages(deadline, stop); });
  std::vector<std::future<void>> lanes(std::clamp(request.evaluator.slots(), 1, request.settings.parallel_calls));
  for (std::future<void>& lane : lanes) lane = start(cutoff, [&](const std::stop_token& stop) { team.work(stop); });
  for (std::future<void>& lane : lanes) lane.get();
  ledger.end_asking();
  tuner.get();
  return team.closed_by();
}

void judge_given(Ledger& ledger, const std::stop_token& stop) {
  for (const Candidate& draft : ledger.request().given) {
    const Version version = ledger.add(draft, Slice(draft.source, ledger.request().task.code()).text());
    if (version.state != CandidateState::pending) continue;
    if (const auto evaluation = ledger.evaluate(version, stop)) ledger.settle(version.number, *evaluation);
  }
}

/// `line` is null if there is no model.
StopReason search(Ledger& ledger, ModelLine* line, const Evaluation& baseline, TimeLimit deadline,
                  const std::stop_token& stop) {
  Cutoff cutoff(deadline, stop);
  StopReason reason = StopReason::candidates;
  if (!ledger.request().given.empty()) {
    judge_given(ledger, cutoff.token());
  } else if (line == nullptr) {
    agents::Tuning tuning(ledger);
    tuning.work(cutoff.token());
    reason = tuning.stopped_by();
  } else if (const std::optional<StopReason> closed_by = search_with_model(ledger, *line, baseline, deadline, cutoff)) {
    return *closed_by;
  }
  if (ledger.at_speed_of_light()) return StopReason::speed_of_light;
  return cutoff.tripped() ? StopReason::time : reason;
}

std::vector<Version> finalists_of(const Ledger& ledger) {
  std::vector<Version> finalists = ledger.fastest(ledger.request().settings.finalists, finalists_per_family);
  std::erase_if(finalists, [](const Version& version) { return !version.speedup().value_or(Speedup{}).is_gain(); });
  if (finalists.empty()) return finalists;
  // A change that gained nothing is only more for the user to review.
  const auto simplest = std::ranges::find(finalists, without_ties(finalists).front().number, &Version::number);
  std::rotate(finalists.begin(), simplest, simplest + 1);
  return finalists;
}

/// The first finalist that holds up, or that there was no time to judge; else the baseline.
int finish(Ledger& ledger, const std::stop_token& stop) {
  const SearchRequest& request = ledger.request();
  for (const Version& finalist : finalists_of(ledger)) {
    if (stop.stop_requested()) return finalist.number;
    ledger.journal().announce(fmt::format("finishing #{}", finalist.number));
    const auto evaluation = request.evaluator.evaluate(agents::finish_job(request, finalist.source), stop);
    if (!evaluation) return finalist.number;
    ledger.settle_finish(finalist.number, *evaluation);
    if (!evaluation->finding && evaluation->speedup && evaluation->speedup->is_gain()) return finalist.number;
    if (evaluation->finding && evaluation->verdict() != Verdict::unsupported) {
      request.knowledge.withdraw_trials(ledger.run(), finalist.number);
    }
    ledger.journal().warn(
        fmt::format("#{} did not hold up in Finish: {}.", finalist.number, describe_outcome(*evaluation)));
  }
  return 0;
}

RunStatus status_after(StopReason reason) {
  if (reason == StopReason::interrupted) return RunStatus::interrupted;
  return reason == StopReason::error ? RunStatus::failed : RunStatus::finished;
}

SearchResult conclude(Ledger& ledger, int number, StopReason reason) {
  const std::vector<Candidate> candidates = ledger.candidates();
  const Candidate& best = candidates.at(number);
  if (number != 0 && !best.finish) {
    ledger.journal().warn(
        "The result has not had Finish: it passed the search's checks, but was not rebuilt with nvcc or judged "
        "on an unseen seed.");
  }
  if (const std::optional<std::string> caveat = ledger.screen().caveat(best.source)) ledger.journal().warn(*caveat);
  SearchResult result;
  result.run = ledger.run();
  result.best = number;
  result.source = best.source;
  result.baseline = candidates.front().evaluation;
  result.had_finish = best.finish.has_value();
  result.evaluation = best.finish ? best.finish : best.evaluation;
  if (result.evaluation) result.basis = basis_of(*result.evaluation);
  if (result.evaluation && number != 0) result.speedup = result.evaluation->speedup.value_or(Speedup{});
  result.stopped_by = reason;
  result.cost_usd = ledger.journal().progress().cost_usd;
  result.warnings = ledger.journal().warnings();
  result.changes = changes_up_to(candidates, number);
  result.counts = count_candidates(candidates);
  ledger.request().knowledge.end_run(ledger.run(), status_after(reason), result);
  return result;
}

/// Whether no model had a hand in it.
bool is_only_tuned(std::span<const Candidate> candidates, const Candidate& candidate) {
  if (candidate.origin != Origin::tuner || !candidate.parent) return candidate.origin == Origin::baseline;
  return is_only_tuned(candidates, candidates[*candidate.parent]);
}

void check_request(const SearchRequest& request) {
  check(request.settings);
  if (request.task.baseline.text.empty() && !request.task.has_kernel && request.models.empty()) {
    throw InputError(fmt::format("{} has no kernel yet\nhelp: write {}, or pass --model to have a model write it",
                                 request.task.name, request.task.baseline.path.string()));
  }
  const auto is_a_models = [](const Candidate& candidate) { return candidate.origin != Origin::tuner; };
  const bool runs_models_code = !request.models.empty() || std::ranges::any_of(request.given, is_a_models);
  if (const auto gap = runs_models_code && !request.allow_unconfined ? confinement_gap() : std::nullopt) {
    throw EnvironmentError("a model's code will not be run, since " + *gap +
                           "\nhelp: pass --allow-unconfined if you trust the model, or --model none to tune only");
  }
  agents::check_prices(request);
}

void add_counts(CandidateCounts& to, const CandidateCounts& more) {
  using Counts = CandidateCounts;
  for (int Counts::*const part : {&Counts::proposals, &Counts::timed, &Counts::rejected, &Counts::unsupported,
                                  &Counts::repeated, &Counts::unusable, &Counts::pending}) {
    to.*part += more.*part;
  }
}

TimeLimit deadline_of(const SearchRequest& request) {
  const std::optional<Seconds> limit = request.settings.max_time;
  return limit ? TimeLimit(request.started + std::chrono::duration_cast<Clock::duration>(*limit)) : std::nullopt;
}

/// The way of one run. It is stored from when it has a correct baseline, or is about to pay for one.
class Run {
 public:
  Run(const SearchRequest& request, std::stop_token stop)
      : request_(request), stop_(std::move(stop)), deadline_(deadline_of(request)), cutoff_(deadline_, stop_) {}

  [[nodiscard]] SearchResult make() {
    if (request_.task.has_kernel || !request_.task.baseline.text.empty()) return improve(request_);
    // Judging an empty file names the device, and shows before any call is paid for whether the reference runs.
    const auto blank = request_.evaluator.evaluate(agents::search_job(request_, ""), cutoff_.token());
    if (!blank) return {};
    agents::Journal& journal = journal_on(blank->device);
    try {
      return write_and_improve(agents::write_first_kernel(journal, line_.value(), *blank, cutoff_.token()));
    } catch (const std::exception& error) {
      if (has_baseline_) throw;
      journal.warn(fmt::format("The run could not go on: {}", error.what()));
      static_cast<void>(give_up({}, StopReason::error));
      throw;
    }
  }

 private:
  agents::Journal& journal_on(const DeviceName& device) {
    agents::Journal& journal = journal_ ? *journal_ : journal_.emplace(request_, device);
    if (!line_ && !request_.models.empty()) line_.emplace(journal);
    return journal;
  }

  [[nodiscard]] SearchResult write_and_improve(const agents::FirstKernel& first) {
    if (!first.is_correct()) {
      const StopReason limit = cutoff_.tripped() ? StopReason::time : StopReason::candidates;
      return give_up(first.last.value_or(Version()), line_.value().closed_by().value_or(limit));
    }
    Task task = request_.task;
    task.baseline.text = first.last.value().source;
    journal_.value().warn(agents::grounds_of_first_kernel(task));
    const std::unique_ptr<Evaluator> evaluator = request_.evaluator_for(task);
    SearchResult result = improve({task,
                                   *evaluator,
                                   request_.knowledge,
                                   request_.settings,
                                   request_.seed,
                                   request_.models,
                                   request_.command,
                                   request_.listener,
                                   request_.started,
                                   request_.task_request,
                                   {},
                                   request_.rivals});
    if (result.baseline_rejected()) {
      return give_up({.state = CandidateState::judged, .source = result.source, .evaluation = result.baseline},
                     StopReason::error);
    }
    result.first_kernel = task.baseline.text;
    add_counts(result.counts, first.counts);
    return result;
  }

  /// Ends a run that has no correct first kernel. The last try, if any, is stored in its place.
  [[nodiscard]] SearchResult give_up(const Candidate& last, StopReason reason) {
    const agents::Journal& journal = journal_.value();
    SearchResult result;
    result.run = journal.run();
    result.source = last.source;
    result.baseline = last.evaluation;
    result.stopped_by = stop_.stop_requested() ? StopReason::interrupted : reason;
    result.cost_usd = journal.progress().cost_usd;
    result.warnings = journal.warnings();
    request_.knowledge.save_candidate(result.run, last);
    request_.knowledge.end_run(result.run, stop_.stop_requested() ? RunStatus::interrupted : RunStatus::failed, result);
    return result;
  }

  [[nodiscard]] SearchResult improve(const SearchRequest& request) {
    const Clock::time_point before = Clock::now();
    Job job = agents::search_job(request, request.task.baseline.text);
    job.check_task = true;
    const auto baseline = request.evaluator.evaluate(job, cutoff_.token());
    const TimeLimit search_ends = search_deadline(deadline_, Clock::now() - before);
    if (baseline && !baseline->weakness.empty()) throw InputError(baseline->weakness);
    if (baseline && baseline->finding) return {.source = request.task.baseline.text, .baseline = baseline};

    Ledger ledger(request, journal_on(baseline ? baseline->device : DeviceName{}), baseline);
    has_baseline_ = true;
    StopReason reason = StopReason::time;
    int best = 0;
    try {
      if (baseline) reason = search(ledger, line_ ? &*line_ : nullptr, *baseline, search_ends, cutoff_.token());
      if (!baseline) ledger.journal().warn("The run ended before the baseline was judged.");
      best = finish(ledger, cutoff_.token());
    } catch (const std::exception& error) {
      ledger.journal().warn(fmt::format("The run could not go on: {}", error.what()));
      const std::vector<Version> finalists = finalists_of(ledger);
      const auto standing = std::ranges::find_if(finalists, [](const Version& version) { return !version.finish; });
      (void)conclude(ledger, standing == finalists.end() ? 0 : standing->number, StopReason::error);
      throw;
    }
    return conclude(ledger, best, stop_.stop_requested() ? StopReason::interrupted : reason);
  }

  const SearchRequest& request_;
  std::stop_token stop_;
  TimeLimit deadline_;
  Cutoff cutoff_;
  std::optional<agents::Journal> journal_;
  std::optional<ModelLine> line_;
  bool has_baseline_ = false;
};

}  // namespace

std::vector<Candidate> finalists_to_retime(std::span<const Candidate> candidates, int result, int limit) {
  std::multimap<double, const Candidate*, std::greater<>> ranked;
  for (const Candidate& candidate : candidates) {
    const std::optional<Speedup> speedup = candidate.speedup();
    if (!speedup || candidate.number == 0 || (candidate.finish && candidate.finish->finding)) continue;
    ranked.emplace(candidate.number == result ? HUGE_VAL : speedup->ratio, &candidate);
  }
  std::vector<Candidate> drafts;
  for (const auto& [rank, candidate] : ranked) {
    if (std::ssize(drafts) == limit) break;
    drafts.push_back({.parent = 0,
                      .origin = is_only_tuned(candidates, *candidate) ? Origin::tuner : Origin::coder,
                      .change = join(changes_up_to(candidates, candidate->number), "; "),
                      .plan = candidate->plan,
                      .source = candidate->source});
  }
  return drafts;
}

SearchResult run_search(const SearchRequest& request, const std::stop_token& stop) {
  check_request(request);
  return Run(request, stop).make();
}

}  // namespace warpsmith
