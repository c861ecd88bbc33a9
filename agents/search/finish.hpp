#pragma once

#include "agents/search/ledger.hpp"

namespace warpsmith::agents {

/// The candidates that may be the result, in the order in which to try them.
[[nodiscard]] std::vector<Version> finalists_of(const Ledger& ledger);

/// The first finalist that holds up, or that there was no time to judge; else the baseline.
[[nodiscard]] int finish(Ledger& ledger, const std::stop_token& stop);

/// Ends the run with this candidate as its result, and warns of what the user should know before merging it.
SearchResult conclude(Ledger& ledger, int number, StopReason reason);

}  // namespace warpsmith::agents
