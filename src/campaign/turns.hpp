#pragma once

#include "src/campaign/plan.hpp"
#include "src/campaign/standing.hpp"

// The rules of a campaign's turns: which task is next, how long its turn is, and when it has had its last.

namespace warpsmith::campaign {

/// The task with the greatest gets the next turn.
struct Priority {
  int short_of_minimum = 0;
  double worth = 0;

  auto operator<=>(const Priority&) const = default;
};

class TurnRules {
 public:
  /// Without a model, turns are counted in the tuner's candidates.
  TurnRules(const Plan& plan, bool has_model) : plan_(plan), has_model_(has_model) {}

  /// Until each task has had `min_candidates`, the one with fewest goes first. Then it is weight times headroom, halved
  /// for each turn that has gained nothing.
  [[nodiscard]] Priority priority_of(const Standing& standing, double weight) const;

  /// Sets the limits at which the task's next turn ends.
  void limit_to_one_turn(const Standing& standing, SearchSettings& settings) const;

  /// Whether the model has had its tries at a first kernel, and written none that is correct.
  [[nodiscard]] bool lacks_first_kernel(const Standing& standing) const;

  /// Whether it has had all the candidates that the file allows a task.
  [[nodiscard]] bool is_at_limit(const Standing& standing) const;

  /// The search itself finds a plateau of plans.
  [[nodiscard]] bool is_at_plateau_of_tunings(const Standing& standing) const;

 private:
  [[nodiscard]] int candidates_of(const Standing& standing) const;

  const Plan& plan_;
  bool has_model_;
};

}  // namespace warpsmith::campaign
