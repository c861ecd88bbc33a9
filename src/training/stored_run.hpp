#pragma once

#include <optional>
#include <string>
#include <vector>

#include "knowledge_base/knowledge_base.hpp"

namespace warpsmith::training {

/// A run as the knowledge base holds it, with what can be told of each candidate in hindsight.
class StoredRun {
 public:
  StoredRun(const KnowledgeBase& knowledge, RunRecord run);

  RunRecord record;
  std::vector<Candidate> candidates;
  std::vector<PlanRecord> plans;
  std::vector<ModelCall> calls;

  /// "measured" or "modelled"; empty if the baseline was never timed.
  [[nodiscard]] std::string basis() const;

  /// Finish's figure if it has one, else the search's. Empty unless the file is correct, and also if Finish rejected
  /// one that differs from it only in its constants.
  [[nodiscard]] std::optional<Speedup> verified_speedup(const Candidate& candidate) const;

  /// The coder's call that gave it. Null if there was none.
  [[nodiscard]] const ModelCall* call_for(const Candidate& candidate) const;

  /// Who wrote its code, whoever tuned it: a model, "none" for the user's own, or "unknown" if another run did.
  [[nodiscard]] std::string author_of(const Candidate& candidate) const;

  /// The model that was asked for this plan, or else the last to be asked for any before it.
  [[nodiscard]] std::string planner_of(int plan_number) const;

  /// The nearest ancestor that is correct, so the file that a change and its repairs started from. May be null.
  [[nodiscard]] const Candidate* start_of(const Candidate& candidate) const;

 private:
  [[nodiscard]] const Candidate& untuned(const Candidate& candidate) const;

  std::vector<bool> is_doubted_;
  std::vector<std::optional<std::size_t>> call_by_candidate_;
};

}  // namespace warpsmith::training
