#include "src/training/stored_run.hpp"

#include <deque>
#include <map>

namespace warpsmith::training {

StoredRun::StoredRun(const KnowledgeBase& knowledge, RunRecord run)
    : record(std::move(run)),
      candidates(knowledge.candidates(record.id)),
      plans(knowledge.plans(record.id)),
      calls(knowledge.model_calls(record.id)),
      is_doubted_(candidates.size()),
      call_by_candidate_(candidates.size()) {
  // Within a plan, each answer of the coder about a file gave the next candidate with that parent.
  std::map<std::pair<int, int>, std::deque<std::size_t>> answers;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const ModelCall& call = calls[i];
    if (call.role == "coder" && call.was_answered()) answers[{call.plan_number, call.about}].push_back(i);
  }
  for (const Candidate& candidate : candidates) {
    if (candidate.finish && candidate.finish->finding && candidate.finish->verdict() != Verdict::unsupported) {
      is_doubted_.at(untuned(candidate).number) = true;
    }
    std::deque<std::size_t>& left = answers[{candidate.plan_number, candidate.parent.value_or(0)}];
    if (left.empty()) continue;
    if (candidate.origin == Origin::baseline) {
      // A model wrote the first kernel, and its last try stood.
      call_by_candidate_.at(candidate.number) = left.back();
      left.clear();
    } else if (candidate.origin == Origin::coder || candidate.origin == Origin::repair) {
      call_by_candidate_.at(candidate.number) = left.front();
      left.pop_front();
    }
  }
}

std::string StoredRun::basis() const {
  return candidates.empty() || !candidates.front().evaluation ? "" : basis_of(*candidates.front().evaluation);
}

const Candidate& StoredRun::untuned(const Candidate& candidate) const {
  const bool is_tuned = candidate.origin == Origin::tuner && candidate.parent;
  return is_tuned ? untuned(candidates.at(*candidate.parent)) : candidates.at(candidate.number);
}

std::optional<Speedup> StoredRun::verified_speedup(const Candidate& candidate) const {
  if (!candidate.speedup() || candidate.number == 0) return candidate.speedup();
  if (!candidate.finish) return is_doubted_.at(untuned(candidate).number) ? std::nullopt : candidate.speedup();
  return candidate.finish->finding ? std::nullopt : candidate.finish->speedup;
}

const ModelCall* StoredRun::call_for(const Candidate& candidate) const {
  const std::optional<std::size_t> index = call_by_candidate_.at(candidate.number);
  return index ? &calls[*index] : nullptr;
}

std::string StoredRun::author_of(const Candidate& candidate) const {
  const Candidate& written = untuned(candidate);
  if (const ModelCall* call = call_for(written)) return call->model;
  return written.origin == Origin::baseline ? "none" : "unknown";
}

std::string StoredRun::planner_of(int plan_number) const {
  const ModelCall* latest = nullptr;
  for (const ModelCall& call : calls) {
    if (call.role != "planner" || !call.was_answered() || call.plan_number > plan_number) continue;
    if (latest == nullptr || call.plan_number >= latest->plan_number) latest = &call;
  }
  return latest != nullptr ? latest->model : "unknown";
}

const Candidate* StoredRun::start_of(const Candidate& candidate) const {
  if (!candidate.parent) return nullptr;
  const Candidate& parent = candidates.at(*candidate.parent);
  return parent.speedup() ? &parent : start_of(parent);
}

}  // namespace warpsmith::training
