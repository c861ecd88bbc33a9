#pragma once

#include "harness/evaluation.hpp"
#include "harness/gpu/gpu.hpp"

namespace warpsmith {

/// Adds the card's counters beside the emulator's, and takes the bound from them where they show it. If the
/// emulator has none, they stand in for those and give the hotspots, which then have no lines.
void add_card_counters(WorkloadProfile& profile, const HardwareCounters& counters);

}  // namespace warpsmith
