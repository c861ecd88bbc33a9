#pragma once

#include <span>

#include "src/score/record.hpp"

namespace warpsmith::score {

/// The counters that are saved, and that a Cause may name.
[[nodiscard]] std::span<const char* const> watched_counters();

/// The kernel that lost most time, the counter that best explains that, and the line on which it grew most. Lines are
/// matched by their code, so an edit may shift, move or reword them.
[[nodiscard]] Cause find_cause(const WorkloadScore& saved, const WorkloadScore& now);

/// "in softmax_kernel, global_load_sectors went from 4,096 to 32,768 …".
[[nodiscard]] std::string describe(const Cause& cause);

}  // namespace warpsmith::score
