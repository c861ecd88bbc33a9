#pragma once

#include <map>
#include <span>

#include "agents/search/ledger.hpp"
#include "agents/strategies/strategy.hpp"

namespace warpsmith::agents {

/// The run as a strategy sees it. `plans` are all that it has made, in order; `waiting_gains` are by family.
/// A file that ties with an earlier one of its niche is left out, since that one is most likely simpler.
[[nodiscard]] Population population_of(const Ledger& ledger, std::span<const PlanRecord> plans,
                                       const std::map<int, double>& waiting_gains);

}  // namespace warpsmith::agents
