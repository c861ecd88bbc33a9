#pragma once

#include "agents/search/recording.hpp"
#include "agents/search/team.hpp"

namespace warpsmith::agents {

/// Throws InputError unless the recording began from this task's baseline.
void check_recording(const Recording& recording, const Task& task);

/// Carries out the recorded plans in order, and judges the recorded tunings and starting points. Every file is judged
/// anew. Warns where a verdict is not the recorded one.
void replay(const Recording& recording, Ledger& ledger, PlanBook& book, Team& team, const std::stop_token& stop);

}  // namespace warpsmith::agents
