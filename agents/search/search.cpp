#include "agents/search/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <thread>

#include "agents/search/ledger.hpp"
#include "agents/search/team.hpp"
#include "agents/search/tuning.hpp"
#include "harness/base/confinement.hpp"
#include "harness/base/error.hpp"
#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

using agents::Ledger;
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
std::optional<StopReason> search_with_model(Ledger& ledger, const Evaluation& baseline, TimeLimit deadline,
                                            Cutoff& cutoff) {
  const SearchRequest& request = ledger.request();
  agents::Team team(ledger, *request.provider, baseline);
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
    const Version version = ledger.add(draft, Slice(draft.source, ledger.request().task.call).text());
    if (version.state != CandidateState::pending) continue;
    if (const auto evaluation = ledger.evaluate(version, stop)) ledger.settle(version.number, *evaluation);
  }
}

StopReason search(Ledger& ledger, const Evaluation& baseline, TimeLimit deadline, const std::stop_token& stop) {
  Cutoff cutoff(deadline, stop);
  StopReason reason = StopReason::candidates;
  if (!ledger.request().given.empty()) {
    judge_given(ledger, cutoff.token());
  } else if (ledger.request().provider == nullptr) {
    agents::Tuning tuning(ledger);
    tuning.work(cutoff.token());
    reason = tuning.stopped_by();
  } else if (const std::optional<StopReason> closed_by = search_with_model(ledger, baseline, deadline, cutoff)) {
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
    ledger.announce(fmt::format("finishing #{}", finalist.number));
    const auto evaluation = request.evaluator.evaluate(agents::finish_job(request, finalist.source), stop);
    if (!evaluation) return finalist.number;
    ledger.settle_finish(finalist.number, *evaluation);
    if (!evaluation->finding && evaluation->speedup && evaluation->speedup->is_gain()) return finalist.number;
    if (evaluation->finding && evaluation->verdict() != Verdict::unsupported) {
      request.knowledge.withdraw_trials(ledger.run(), finalist.number);
    }
    ledger.warn(fmt::format("#{} did not hold up in Finish: {}.", finalist.number, describe_outcome(*evaluation)));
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
    ledger.warn(
        "The result has not had Finish: it passed the search's checks, but was not rebuilt with nvcc or judged "
        "on an unseen seed.");
  }
  if (const std::optional<std::string> caveat = ledger.screen().caveat(best.source)) ledger.warn(*caveat);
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
  result.cost_usd = ledger.cost();
  result.warnings = ledger.warnings();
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
  const auto is_a_models = [](const Candidate& candidate) { return candidate.origin != Origin::tuner; };
  const bool runs_models_code = request.provider != nullptr || std::ranges::any_of(request.given, is_a_models);
  if (const auto gap = runs_models_code && !request.allow_unconfined ? confinement_gap() : std::nullopt) {
    throw EnvironmentError("a model's code will not be run, since " + *gap +
                           "\nhelp: pass --allow-unconfined if you trust the model, or --model none to tune only");
  }
  if (request.settings.max_cost_usd && request.provider != nullptr && !agents::has_known_price(*request.provider)) {
    throw InputError(fmt::format(
        "the price of {} is unknown, so a cost limit cannot be kept\n"
        "help: add its price to the table of models, or limit the run by --max-candidates or --max-time instead",
        request.model));
  }
}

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
  TimeLimit deadline;
  if (const auto limit = request.settings.max_time) {
    deadline = request.started + std::chrono::duration_cast<Clock::duration>(*limit);
  }
  const Cutoff cutoff(deadline, stop);

  const Clock::time_point before = Clock::now();
  Job job = agents::search_job(request, request.task.baseline.text);
  job.check_task = true;
  const auto baseline = request.evaluator.evaluate(job, cutoff.token());
  if (baseline && !baseline->weakness.empty()) throw InputError(baseline->weakness);
  const Seconds baseline_took = Clock::now() - before;
  if (baseline && baseline->finding) return {.source = request.task.baseline.text, .baseline = baseline};

  Ledger ledger(request, baseline);
  StopReason reason = StopReason::time;
  int best = 0;
  try {
    if (baseline) reason = search(ledger, *baseline, search_deadline(deadline, baseline_took), cutoff.token());
    if (!baseline) ledger.warn("The run ended before the baseline was judged.");
    best = finish(ledger, cutoff.token());
  } catch (const std::exception& error) {
    ledger.warn(fmt::format("The run could not go on: {}", error.what()));
    const std::vector<Version> finalists = finalists_of(ledger);
    const auto standing = std::ranges::find_if(finalists, [](const Version& version) { return !version.finish; });
    (void)conclude(ledger, standing == finalists.end() ? 0 : standing->number, StopReason::error);
    throw;
  }
  return conclude(ledger, best, stop.stop_requested() ? StopReason::interrupted : reason);
}

}  // namespace warpsmith
