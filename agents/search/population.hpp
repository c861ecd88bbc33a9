#pragma once

#include <map>
#include <set>

#include "agents/search/ledger.hpp"
#include "agents/strategies/strategy.hpp"

namespace warpsmith::agents {

/// How far up a candidate's line anything looks, so that a step costs the same however long the line grows.
constexpr int most_ancestors = 32;

/// What the plans of a run have done with one family.
struct FamilyUse {
  int plans = 0;
  std::set<int> mates;      ///< Families.
  double waiting_gain = 0;  ///< As a Member's.
};

/// What a strategy sees of a run: of each family its fastest file, less those that tie with an earlier one of their
/// niche.
[[nodiscard]] Population population_of(const Ledger& ledger, const std::map<int, FamilyUse>& uses);

}  // namespace warpsmith::agents
