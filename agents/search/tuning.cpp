#include "agents/search/tuning.hpp"

#include <algorithm>
#include <deque>
#include <future>
#include <limits>

#include "agents/search/learning.hpp"
#include "harness/base/hash.hpp"

namespace warpsmith::agents {
namespace {

constexpr int families_worth_tuning = 3;
constexpr double share_worth_tuning = 0.75;  // Of the best speed-up.

/// How many proposals may await their results. Few at first, when each result teaches most. It does not follow the
/// machine, and results count in the order proposed, so that a seed gives the same search on any number of cores.
std::size_t look_ahead(int tunings_made) { return std::clamp(tunings_made / 8, 2, 16); }

struct Pending {
  Tuner::Proposal proposal;
  int number;
  std::future<std::optional<Evaluation>> evaluation;
};

}  // namespace

void Tuning::work_in_stages(std::optional<Clock::time_point> deadline, const std::stop_token& stop) {
  const Clock::time_point start = Clock::now();
  const auto after_fifths = [&](int fifths) {
    return deadline ? std::optional(start + (*deadline - start) / 5 * fifths) : std::nullopt;
  };
  spend(left_ / 3, stop);
  ledger_.await_files((ledger_.request().settings.max_candidates + 1) / 2, after_fifths(2), stop);
  spend(left_ / 3, stop);
  ledger_.await_files(std::numeric_limits<int>::max(), after_fifths(4), stop);
  work(stop);
}

void Tuning::spend(int count, const std::stop_token& stop) {
  const SearchRequest& request = ledger_.request();
  const int leave = left_ - count;
  const auto ratio = [](const Version& version) { return version.speedup().value_or(Speedup{}).ratio; };
  const std::vector<Version> fastest = ledger_.fastest(families_worth_tuning, 1);
  for (const Version& version : fastest) {
    if (left_ == leave || ratio(version) < share_worth_tuning * ratio(fastest.front())) break;
    const std::uint64_t seed = derive_seed(request.seed, "tuner " + std::to_string(version.family));
    const auto listed = std::span(request.settings.configurations)
                            .first(version.family == 0 ? request.settings.configurations.size() : 0);
    tune(tuners_.try_emplace(version.family, version.text, version, request.task.compile_flags, seed, listed)
             .first->second,
         leave, stop);
  }
}

void Tuning::tune(Tuner& tuner, int leave, const std::stop_token& stop) {
  std::deque<Pending> pending;
  const auto start_next = [&] {
    if (left_ == leave || stop.stop_requested() || ledger_.at_speed_of_light()) return false;
    std::optional<Tuner::Proposal> proposal = tuner.propose();
    if (!proposal) return false;
    if (ledger_.has_seen(proposal->text)) return true;
    --left_;
    const Version version =
        ledger_.add({.parent = proposal->parent, .origin = Origin::tuner, .change = proposal->change}, proposal->text);
    if (version.state == CandidateState::pending) {
      pending.push_back({std::move(*proposal), version.number,
                         std::async(std::launch::async, &Ledger::evaluate, &ledger_, version, stop)});
    }
    return true;
  };
  while (true) {
    if (pending.size() < look_ahead(ledger_.request().settings.max_tunings - left_) && start_next()) continue;
    if (pending.empty()) return;
    Pending& oldest = pending.front();
    if (const std::optional<Evaluation> evaluation = oldest.evaluation.get()) {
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
