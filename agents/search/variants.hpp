#pragma once

#include "agents/search/ledger.hpp"

namespace warpsmith::agents {

/// The few files that a planner learns most from beside `parent`: the fastest other design, the winner of each
/// workload, the file that it came from, and its latest child that lost.
[[nodiscard]] std::vector<Version> variants_of(const Ledger& ledger, const Version& parent);

/// What the tuner has made of this file, so that the planner does not ask for it again.
[[nodiscard]] std::string tunings_of(const Ledger& ledger, const Version& parent);

}  // namespace warpsmith::agents
