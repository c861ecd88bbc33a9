#pragma once

#include <string>

#include "agents/search/ledger.hpp"

namespace warpsmith::agents {

/// The key under which lessons about a judged candidate are kept: its bound, or its verdict if it was rejected.
[[nodiscard]] Situation situation_of(const Ledger& ledger, const Version& version);

// Each stores a trial from the harness's figures alone. What the harness could not judge teaches nothing.
void learn_from_change(const Ledger& ledger, const std::string& technique, const Version& parent, const Version& child);
void learn_from_repair(const Ledger& ledger, const Version& broken, const Version& repair);

}  // namespace warpsmith::agents
