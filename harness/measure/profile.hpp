#pragma once

#include <optional>

#include "harness/evaluation.hpp"
#include "harness/measure/counted_launch.hpp"

namespace warpsmith {

/// A call's modelled time, bound, counters, kernels and diagnosis. Without counts, as for code that the emulator cannot
/// run, only the kernels' resources.
[[nodiscard]] WorkloadProfile profile_plan(const DeviceSpec& device, const LaunchPlan& plan,
                                           std::optional<std::vector<emulator::LaunchCounters>> counts,
                                           bool cold_cache);

/// The weighted geometric mean of the baseline's time over the candidate's, with its interval.
[[nodiscard]] Speedup speedup_over_baseline(const std::vector<WorkloadProfile>& workloads);

}  // namespace warpsmith
