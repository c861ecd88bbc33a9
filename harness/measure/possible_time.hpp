#pragma once

#include "harness/evaluation.hpp"
#include "harness/measure/device_spec.hpp"

namespace warpsmith {

/// Refuses a time below what moving the data must take. The speed of light will not do as that floor: honest code can
/// do fewer FLOPs than the reference, and need not read all of an input. So it counts only bytes that the checked run
/// itself moved, lets the cache hold what it can, and leaves a factor of two.
///
/// A measured time below it is a `rule_violation`, unless the baseline's is too, which puts the timer in doubt. A
/// modelled one is the model's fault, and is raised.
void check_time_is_possible(WorkloadProfile& profile, const DeviceSpec& device, bool cold_cache,
                            std::vector<std::string>& warnings);

}  // namespace warpsmith
