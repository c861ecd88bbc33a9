#include "src/campaign/turns.hpp"

#include <algorithm>
#include <cmath>

namespace warpsmith::campaign {

int TurnRules::candidates_of(const Standing& standing) const {
  return has_model_ ? standing.counts.proposals : standing.counts.tunings;
}

Priority TurnRules::priority_of(const Standing& standing, double weight) const {
  // With a model, a turn holds as many of the tuner's candidates as of the coder's.
  const int idle_turns = standing.since_gain / plan_.turn_candidates / (has_model_ ? 2 : 1);
  return {std::max(plan_.min_candidates - candidates_of(standing), 0),
          std::ldexp(weight * standing.headroom(), -idle_turns)};
}

void TurnRules::limit_to_one_turn(const Standing& standing, SearchSettings& settings) const {
  const int short_of_minimum = plan_.min_candidates - candidates_of(standing);
  const int turn = short_of_minimum > 0 ? std::min(short_of_minimum, plan_.turn_candidates) : plan_.turn_candidates;
  settings.max_candidates = std::min(standing.counts.proposals + standing.drafts + turn, plan_.search.max_candidates);
  settings.max_tunings = std::min(standing.counts.tunings + turn, plan_.search.max_tunings);
}

bool TurnRules::lacks_first_kernel(const Standing& standing) const {
  return !standing.has_baseline && standing.drafts >= std::max(plan_.min_candidates, plan_.search.plateau);
}

bool TurnRules::is_at_limit(const Standing& standing) const {
  return candidates_of(standing) >= (has_model_ ? plan_.search.max_candidates : plan_.search.max_tunings);
}

bool TurnRules::is_at_plateau_of_tunings(const Standing& standing) const {
  // The tuner's candidates are cheap and seldom gain, so its plateau is this many times as long as one of plans.
  constexpr int tunings_per_plan = 3;
  return !has_model_ && plan_.search.plateau > 0 && standing.since_gain / tunings_per_plan >= plan_.search.plateau;
}

}  // namespace warpsmith::campaign
