#pragma once

#include "harness/evaluation.hpp"
#include "harness/measure/counted_launch.hpp"

namespace warpsmith {

/// Adds hotspots and line costs to a profile whose modelled time is that of these launches and `transfers_us`.
/// A gain is what the time model makes of the counts with that one waste taken out.
void diagnose(WorkloadProfile& profile, const DeviceSpec& device, const std::vector<CountedLaunch>& launches,
              double transfers_us);

}  // namespace warpsmith
