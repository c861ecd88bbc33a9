#pragma once

#include "harness/evaluation.hpp"
#include "harness/gpu/gpu.hpp"

namespace warpsmith {

/// Adds the card's counters beside the emulator's, or in their place if there are none, and takes the bound from them
/// where they show it.
void add_card_counters(WorkloadProfile& profile, const HardwareCounters& counters);

}  // namespace warpsmith
