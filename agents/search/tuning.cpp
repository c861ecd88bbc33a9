#include "agents/search/tuning.hpp"

#include <algorithm>
#include <deque>
#include <future>
#include <limits>

#include "agents/search/learning.hpp"
#include "harness/base/hash.hpp"

namespace warpsmith::agents {
namespace {

constexpr int families_worth_tuning = 4;
constexpr double share_worth_tuning = 0.75;  // Of the best speed-up.
constexpr int most_rows_modelled = 300;
constexpr int rows_modelled_per_tuning = 18;
constexpr int any_number = std::numeric_limits<int>::max();

struct PendingTuning {
  Tuner::Proposal proposal;
  int number;
  std::future<std::optional<Evaluation>> evaluation;  ///< Not valid if the ledger had the file already.
};

double ratio_of(const Version& version) { return version.speedup().value_or(Speedup{}).ratio; }

}  // namespace

Tuning::Tuning(Ledger& ledger, Forecaster& forecaster)
    : ledger_(ledger),
      forecaster_(forecaster),
      left_(std::max(ledger.request().settings.max_tunings - ledger.journal().progress().tunings, 0)),
      batch_(std::max(ledger.request().settings.max_tunings / 10, 2)) {}

bool Tuning::may_go_on(const std::stop_token& stop) const {
  return left_ > 0 && !stop.stop_requested() && !ledger_.at_speed_of_light();
}

std::vector<Version> Tuning::promising() const {
  std::vector<Version> versions = ledger_.fastest(families_worth_tuning, 1);
  const double best = versions.empty() ? 0 : ratio_of(versions.front());
  std::erase_if(versions, [&](const Version& version) {
    return exhausted_.contains(version.family) || ratio_of(version) < share_worth_tuning * best;
  });
  return versions;
}

void Tuning::work(const std::stop_token& stop) {
  while (may_go_on(stop)) {
    const std::vector<Version> versions = promising();
    if (versions.empty()) return;
    // A close runner-up may pass the leader once it is tuned, but most of what is left goes to the winner.
    const auto untuned = std::find_if(versions.begin() + 1, versions.end(),
                                      [&](const Version& version) { return !tuners_.contains(version.family); });
    const bool can_spare = untuned != versions.end() && left_ > 3 * batch_;
    tune((can_spare ? *untuned : versions.front()).family, can_spare ? batch_ : left_, any_number, stop);
  }
}

void Tuning::work_in_stages(std::optional<Clock::time_point> deadline, const std::stop_token& stop) {
  const SearchRequest& request = ledger_.request();
  const Clock::time_point start = Clock::now();
  const std::optional<Clock::time_point> last_call =
      deadline ? std::optional(start + (*deadline - start) / 5 * 4) : std::nullopt;
  const int for_winner = (left_ + 2) / 3;
  const int for_others = left_ - for_winner;
  const int at_once = std::max(request.evaluator.slots() / 2, 1);
  while (may_go_on(stop) && !ledger_.has_asking_ended() && !(last_call && Clock::now() >= *last_call)) {
    const int files = ledger_.files_settled();
    double progress = files / std::max<double>(request.settings.max_candidates, 1);
    if (last_call) progress = std::max(progress, Seconds(Clock::now() - start) / Seconds(*last_call - start));
    // The others' part comes free as the run goes on. A first batch may borrow, and a further one must leave some.
    const double spare = left_ - for_winner - (1 - std::min(progress, 1.0)) * (for_others - batch_);
    const std::vector<Version> versions = promising();
    auto next =
        std::ranges::find_if(versions, [&](const Version& version) { return !tuners_.contains(version.family); });
    if (next == versions.end() && spare >= 2 * batch_) next = versions.begin();
    if (next != versions.end() && left_ > for_winner && spare > -batch_ * (next == versions.begin() ? 1 : 0)) {
      tune(next->family, std::min(batch_, left_ - for_winner), at_once, stop);
    } else {
      ledger_.await_files(files + 1, last_call, stop);
    }
  }
  work(stop);
}

Tuner& Tuning::tuner_for(int family) {
  if (const auto found = tuners_.find(family); found != tuners_.end()) return *found->second;
  // From the family's first file, so that a resumed run retraces its steps for free, and learns from them again.
  const Version version = ledger_.version(family);
  const SearchRequest& request = ledger_.request();
  const std::uint64_t seed = derive_seed(request.seed, "tuner " + std::to_string(family));
  const std::vector<Configuration>& listed = request.settings.configurations;
  if (family == 0 && !listed.empty()) {
    // A list that can be tried whole needs no order.
    const int modelled =
        std::ssize(listed) > left_
            ? std::min(most_rows_modelled, std::min(left_, most_rows_modelled) * rows_modelled_per_tuning)
            : 0;
    return *(tuners_[0] = make_list_tuner(ledger_.slice().text(), request.task.compile_flags, listed, modelled, seed));
  }
  KnobContext context{request.task.compile_flags,
                      ledger_.slice().names_used_outside(),
                      {},
                      version.evaluation.value_or(Evaluation()).workloads,
                      version.source};
  for (const auto& [other, tuner] : tuners_) context.fixed_names.merge(tuner->fixed_names());
  return *(tuners_[family] = make_knob_tuner(version.text, version, context, seed));
}

std::vector<std::optional<double>> Tuning::model(const std::vector<std::string>& texts, const std::stop_token& stop) {
  const SearchRequest& request = ledger_.request();
  const std::optional<Seconds> limit = request.settings.max_time;
  const Clock::time_point start = Clock::now();
  const auto at_once = static_cast<std::size_t>(std::max(request.twin->slots(), 1));
  ledger_.journal().announce("modelling tunings");
  std::vector<std::optional<double>> times;
  // The model is an aid, and may not take the time that measuring needs.
  while (times.size() < texts.size() && !stop.stop_requested() && !(limit && Clock::now() - start > *limit / 5)) {
    std::vector<std::future<std::optional<double>>> batch;
    for (const std::string& text :
         std::span(texts).subspan(times.size(), std::min(at_once, texts.size() - times.size()))) {
      batch.push_back(
          std::async(std::launch::async, &Forecaster::modelled_time, &forecaster_, ledger_.slice().splice(text), stop));
    }
    for (auto& time : batch) times.push_back(time.get());
    if (std::ranges::none_of(times, &std::optional<double>::has_value) && times.size() >= 4) break;
  }
  return times;
}

void Tuning::tune(int family, int count, int at_once, const std::stop_token& stop) {
  Tuner& tuner = tuner_for(family);
  const int leave = left_ - count;
  Tuner::Prior prior;
  if (forecaster_.is_available()) prior = [&](const std::vector<std::string>& texts) { return model(texts, stop); };

  // Results count in the order proposed, so that a seed gives the same search on any number of cores.
  std::deque<PendingTuning> pending;
  const auto start_next = [&] {
    if (left_ <= leave || !may_go_on(stop) || std::ssize(pending) >= at_once || !tuner.may_look_ahead()) return false;
    std::optional<Tuner::Proposal> proposal = tuner.propose(prior);
    if (!proposal && pending.empty()) exhausted_.insert(family);
    if (!proposal) return false;
    if (const std::optional<int> known = ledger_.number_with(proposal->text)) {
      pending.push_back({std::move(*proposal), *known});
      return true;
    }
    --left_;
    const Version added = ledger_.add({.parent = proposal->parent,
                                       .origin = Origin::tuner,
                                       .change = proposal->change,
                                       .knob_changes = proposal->knob_changes},
                                      proposal->text);
    pending.push_back({std::move(*proposal), added.number});
    if (added.state == CandidateState::pending) {
      pending.back().evaluation = std::async(std::launch::async, &Ledger::evaluate, &ledger_, added, stop);
    }
    return true;
  };
  while (true) {
    if (start_next()) continue;
    if (pending.empty()) return;
    PendingTuning& oldest = pending.front();
    if (!oldest.evaluation.valid()) {
      tuner.report(oldest.proposal, ledger_.version(oldest.number));
    } else if (const std::optional<Evaluation> evaluation = oldest.evaluation.get()) {
      const Version judged = ledger_.settle(oldest.number, *evaluation);
      tuner.report(oldest.proposal, judged);
      // That a constant of one file cannot change says nothing about another file.
      if (judged.speedup()) {
        learn_from_change(ledger_, oldest.proposal.technique, ledger_.version(oldest.proposal.parent), judged);
      }
    }
    pending.pop_front();
  }
}

}  // namespace warpsmith::agents
