// The part of search.hpp that makes a new request from a stored run.

#include <fmt/core.h>

#include <cmath>
#include <map>

#include "agents/search/search.hpp"
#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

/// Whether no model had a hand in it.
bool is_only_tuned(std::span<const Candidate> candidates, const Candidate& candidate) {
  if (candidate.origin != Origin::tuner || !candidate.parent) return candidate.origin == Origin::baseline;
  return is_only_tuned(candidates, candidates[*candidate.parent]);
}

}  // namespace

Task task_of(const KnowledgeBase& knowledge, const RunRecord& run, bool may_run_python) {
  Task task = load_task(run.task);
  if (plain_text(task.definition) != plain_text(run.task_definition)) {
    throw InputError(fmt::format("{} has changed since {} began\nhelp: put it back, or begin a new run",
                                 run.task.file.string(), run.id));
  }
  task.may_run_python = may_run_python;
  const std::vector<Candidate> stored = knowledge.candidates(run.id);
  if (has_correct_baseline(stored)) task.baseline.text = stored[0].source;
  return task;
}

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

}  // namespace warpsmith
