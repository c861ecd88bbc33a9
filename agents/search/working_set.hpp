#pragma once

#include <map>
#include <vector>

#include "agents/roles/version.hpp"

namespace warpsmith::agents {

/// The candidates that a long run can leave to the knowledge base, so that its memory and its time for each step stay
/// flat. It keeps the baseline, those that are pending, the latest, the fastest, and the fastest of each niche.
/// Empty until there are several hundred.
[[nodiscard]] std::vector<int> surplus_of(const std::map<int, Version>& held);

}  // namespace warpsmith::agents
