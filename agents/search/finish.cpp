#include "agents/search/finish.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "agents/search/learning.hpp"
#include "harness/evaluation_text.hpp"

namespace warpsmith::agents {
namespace {

/// Tuned copies of one file tend to fail Finish for one reason, so they may not take every place.
constexpr int finalists_per_family = 3;

RunStatus status_after(StopReason reason, bool pauses) {
  if (reason == StopReason::interrupted) return RunStatus::interrupted;
  if (reason == StopReason::error) return RunStatus::failed;
  return pauses ? RunStatus::paused : RunStatus::finished;
}

void warn_of_slower_workloads(const Evaluation& evaluation, Journal& journal) {
  for (const WorkloadProfile& workload : evaluation.workloads) {
    if (!is_made_slower(workload)) continue;
    journal.warn(fmt::format("The result is slower than the baseline at {}: {:.2f}× its speed ({}).",
                             describe_shape(workload), workload_speedup(workload), basis_of(workload.time)));
  }
}

}  // namespace

std::vector<Version> finalists_of(const Ledger& ledger) {
  std::vector<Version> finalists = ledger.fastest(ledger.request().settings.finalists, finalists_per_family);
  std::erase_if(finalists, [](const Version& version) { return !version.speedup().value_or(Speedup{}).is_gain(); });
  if (finalists.empty()) return finalists;
  // A change that gained nothing is only more for the user to review.
  const auto simplest = std::ranges::find(finalists, without_ties(finalists).front().number, &Version::number);
  std::rotate(finalists.begin(), simplest, simplest + 1);
  return finalists;
}

int finish(Ledger& ledger, const std::stop_token& stop) {
  const SearchRequest& request = ledger.request();
  for (const Version& finalist : finalists_of(ledger)) {
    std::optional<Evaluation> evaluation = finalist.finish;
    if (!evaluation) {
      if (stop.stop_requested() || request.pauses) return finalist.number;
      ledger.journal().announce(fmt::format("finishing #{}", finalist.number));
      evaluation = request.evaluator.evaluate(finish_job(request, finalist.source), stop);
      if (!evaluation) return finalist.number;
      ledger.settle_finish(finalist.number, *evaluation);
    }
    if (!evaluation->finding && evaluation->speedup && evaluation->speedup->is_gain()) return finalist.number;
    if (evaluation->finding && evaluation->verdict() != Verdict::unsupported) {
      request.knowledge.withdraw_trials(ledger.run(), finalist.number);
    }
    ledger.journal().warn(
        fmt::format("#{} did not hold up in Finish: {}.", finalist.number, describe_outcome(*evaluation)));
  }
  return 0;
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
  if (const auto& evaluation = best.finish ? best.finish : best.evaluation; evaluation && number != 0) {
    warn_of_slower_workloads(*evaluation, ledger.journal());
  }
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
  const SearchRequest& request = ledger.request();
  if (request.recording == nullptr && !request.pauses) learn_from_result(ledger, result);
  ledger.journal().store_with_time(
      [&] { request.knowledge.end_run(ledger.run(), status_after(reason, request.pauses), result); });
  return result;
}

}  // namespace warpsmith::agents
