#pragma once

#include "src/campaign/kernel_shares.hpp"
#include "src/campaign/plan.hpp"
#include "src/campaign/standing.hpp"
#include "src/campaign/store.hpp"

namespace warpsmith::campaign {

/// Lists the plan's tasks in the record, with the runs that they have. What ended them before is forgotten, since the
/// limits may have changed.
void enrol(const Plan& plan, Record& record);

/// Sets each task's weight: its own, else its share of the profile, else 1. `profile` may be empty.
void weigh(const Plan& plan, const KernelShares& profile, const std::vector<Standing>& standings, Record& record);

}  // namespace warpsmith::campaign
