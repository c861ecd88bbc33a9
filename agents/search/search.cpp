#include "agents/search/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <future>

#include "agents/search/cutoff.hpp"
#include "agents/search/finish.hpp"
#include "agents/search/first_kernel.hpp"
#include "agents/search/replay.hpp"
#include "agents/search/team.hpp"
#include "agents/search/tuning.hpp"
#include "harness/base/confinement.hpp"
#include "harness/base/error.hpp"

namespace warpsmith {
namespace {

using agents::Cutoff;
using agents::Ledger;
using agents::ModelLine;
using agents::TimeLimit;
using agents::Version;

/// What building a finalist with nvcc adds to an evaluation, with room for a busy machine.
constexpr Seconds faithful_build_time{10};

/// Runs `work` on a thread. If it throws, all other work is cut, and the future holds the error.
std::future<void> start_thread(Cutoff& cutoff, std::function<void(const std::stop_token&)> work) {
  return std::async(std::launch::async, [&cutoff, work = std::move(work)] {
    try {
      work(cutoff.token());
    } catch (...) {
      cutoff.trip();
      throw;
    }
  });
}

/// When the search must end for Finish to fit.
TimeLimit search_deadline(TimeLimit deadline, Seconds baseline_took) {
  if (!deadline) return std::nullopt;
  const Seconds left = *deadline - Clock::now();
  return deadline_after(left - std::min(time_for_finish(baseline_took), left * largest_share_for_finish));
}

/// How many plans are under way at once. Each holds a model or the evaluator, never both.
int lanes_for(const SearchRequest& request) {
  constexpr int usual_lanes = 2;
  const int asked = request.settings.parallel_calls;
  return asked > 0 ? asked : std::clamp(request.evaluator.slots(), 1, usual_lanes);
}

/// Why the asking ended, if not for want of proposals.
std::optional<StopReason> search_with_model(Ledger& ledger, ModelLine& line, agents::Adviser& adviser,
                                            TimeLimit deadline, Cutoff& cutoff) {
  agents::PlanBook book(ledger);
  agents::Forecaster forecaster(ledger);
  agents::Team team(ledger, book, line, adviser, forecaster);
  if (const agents::Recording* recording = ledger.request().recording) {
    agents::replay(*recording, ledger, book, team, cutoff.token());
    return line.closed_by();
  }
  agents::Tuning tuning(ledger, forecaster);
  std::future<void> tuner =
      start_thread(cutoff, [&](const std::stop_token& stop) { tuning.work_in_stages(deadline, stop); });
  std::vector<std::future<void>> lanes(lanes_for(ledger.request()));
  for (std::future<void>& lane : lanes)
    lane = start_thread(cutoff, [&](const std::stop_token& stop) { team.work(stop); });
  for (std::future<void>& lane : lanes) lane.get();
  ledger.end_asking();
  tuner.get();
  return team.closed_by();
}

StopReason tune_only(Ledger& ledger, const std::stop_token& stop) {
  agents::Forecaster forecaster(ledger);
  agents::Tuning tuning(ledger, forecaster);
  tuning.work(stop);
  return tuning.stopped_by();
}

void judge_given_files(Ledger& ledger, const std::vector<Candidate>& drafts, const std::stop_token& stop) {
  for (const Candidate& draft : drafts) {
    if (ledger.request().resumed.empty() || !ledger.has_seen(ledger.slice_of(draft.source)))
      ledger.judge_draft(draft, stop);
  }
}

/// `line` is null if there is no model.
StopReason search(Ledger& ledger, ModelLine* line, TimeLimit deadline, const std::stop_token& stop) {
  const SearchRequest& request = ledger.request();
  Cutoff cutoff(deadline, stop);
  // What time is left then belongs to Finish.
  if (request.ends_with != StopReason::time) ledger.judge_pending(cutoff.token());
  if (request.ends_with) return *request.ends_with;
  judge_given_files(ledger, request.given, cutoff.token());
  StopReason reason = StopReason::candidates;
  if (request.given.empty()) {
    agents::Adviser adviser(ledger);
    if (request.recording == nullptr && request.settings.configurations.empty()) {
      judge_given_files(ledger, adviser.starting_points(), cutoff.token());
    }
    if (line == nullptr) {
      reason = tune_only(ledger, cutoff.token());
    } else if (const std::optional<StopReason> closed_by =
                   search_with_model(ledger, *line, adviser, deadline, cutoff)) {
      return *closed_by;
    }
  }
  if (ledger.at_speed_of_light()) return StopReason::speed_of_light;
  return cutoff.tripped() ? StopReason::time : reason;
}

void add_counts(CandidateCounts& to, const CandidateCounts& more) {
  using Counts = CandidateCounts;
  for (int Counts::*const part : {&Counts::proposals, &Counts::timed, &Counts::rejected, &Counts::unsupported,
                                  &Counts::repeated, &Counts::unusable, &Counts::screened, &Counts::pending}) {
    to.*part += more.*part;
  }
}

TimeLimit deadline_of(const SearchRequest& request) {
  std::optional<Seconds> limit = request.settings.max_time;
  if (limit && !request.resumed.empty()) *limit -= Seconds(request.knowledge.run(request.resumed).time.used_seconds);
  return limit ? TimeLimit(request.started + std::chrono::duration_cast<Clock::duration>(*limit)) : std::nullopt;
}

/// One run, from its baseline to its result. It is stored from when it has a correct baseline, or is about to pay for
/// one.
class Run {
 public:
  Run(const SearchRequest& request, std::stop_token stop)
      : request_(request), stop_(std::move(stop)), deadline_(deadline_of(request)), cutoff_(deadline_, stop_) {}

  [[nodiscard]] SearchResult make() {
    if (!request_.resumed.empty()) {
      journal_on(request_.knowledge.run(request_.resumed).device);
      std::vector<Candidate> stored = request_.knowledge.candidates(request_.resumed);
      if (has_correct_baseline(stored)) return go_on(std::move(stored));
    }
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
    SearchResult result = improve({.task = task,
                                   .evaluator = *evaluator,
                                   .knowledge = request_.knowledge,
                                   .settings = request_.settings,
                                   .seed = request_.seed,
                                   .models = request_.models,
                                   .rivals = request_.rivals,
                                   .allow_unconfined = request_.allow_unconfined,
                                   .twin = request_.twin != nullptr ? evaluator.get() : nullptr,
                                   .recording = request_.recording,
                                   .pauses = request_.pauses});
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
    if (baseline && !baseline->weakness.empty()) throw InputError(baseline->weakness);
    if (baseline && baseline->finding) return {.source = request.task.baseline.text, .baseline = baseline};

    Ledger ledger(request, journal_on(baseline ? baseline->device : DeviceName{}), baseline);
    ledger.journal().set_baseline_time(Clock::now() - before);
    return search_and_finish(ledger);
  }

  [[nodiscard]] SearchResult go_on(std::vector<Candidate> stored) {
    agents::Journal& journal = journal_.value();
    Ledger ledger(request_, journal, std::move(stored));
    if (request_.task.has_kernel) return search_and_finish(ledger);
    const int drafts = request_.knowledge.call_totals(journal.run()).drafts;
    journal.count_paid_proposals(drafts);
    journal.warn(agents::grounds_of_first_kernel(request_.task));
    SearchResult result = search_and_finish(ledger);
    result.first_kernel = request_.task.baseline.text;
    result.counts.proposals += drafts;
    return result;
  }

  [[nodiscard]] SearchResult search_and_finish(Ledger& ledger) {
    const bool is_judged = ledger.lineage(0).is_correct;
    const TimeLimit search_ends =
        request_.pauses ? deadline_ : search_deadline(deadline_, ledger.journal().baseline_time());
    has_baseline_ = true;
    StopReason reason = StopReason::time;
    int best = 0;
    try {
      if (is_judged) reason = search(ledger, line_ ? &*line_ : nullptr, search_ends, cutoff_.token());
      if (!is_judged) ledger.journal().warn("The run ended before the baseline was judged.");
      best = agents::finish(ledger, cutoff_.token());
    } catch (const std::exception& error) {
      ledger.journal().warn(fmt::format("The run could not go on: {}", error.what()));
      const std::vector<Version> finalists = agents::finalists_of(ledger);
      const auto standing = std::ranges::find_if(finalists, [](const Version& version) { return !version.finish; });
      agents::conclude(ledger, standing == finalists.end() ? 0 : standing->number, StopReason::error);
      throw;
    }
    return agents::conclude(ledger, best, stop_.stop_requested() ? StopReason::interrupted : reason);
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

Seconds time_for_finish(Seconds baseline_took) { return 2 * baseline_took + faithful_build_time; }

void check_request(const SearchRequest& request) {
  check(request.settings);
  if (request.task.baseline.text.empty() && !request.task.has_kernel && request.models.empty()) {
    throw InputError(fmt::format("{} has no kernel yet\nhelp: write {}, or pass --model to have a model write it",
                                 request.task.name, request.task.baseline.path.string()));
  }
  const auto is_by_a_model = [](const Candidate& candidate) { return candidate.origin != Origin::tuner; };
  const bool runs_models_code = !request.models.empty() || std::ranges::any_of(request.given, is_by_a_model);
  if (const auto gap = runs_models_code && !request.allow_unconfined ? confinement_gap() : std::nullopt) {
    throw EnvironmentError("a model's code will not be run, since " + *gap +
                           "\nhelp: pass --allow-unconfined if you trust the model, or --model none to tune only");
  }
  agents::check_prices(request);
  if (request.recording != nullptr) agents::check_recording(*request.recording, request.task);
}

SearchResult run_search(const SearchRequest& request, const std::stop_token& stop) {
  check_request(request);
  return Run(request, stop).make();
}

}  // namespace warpsmith
