#pragma once

#include <stop_token>
#include <vector>

#include "src/cli/console.hpp"
#include "src/cli/settings.hpp"

namespace warpsmith::cli {

/// The models that the settings name, if any. Sends nothing. Throws InputError.
[[nodiscard]] std::vector<llm::Seat> seat_models(const Settings& settings, Console& console);

/// The one that drafts a task: the planner's first. The settings must name a model.
[[nodiscard]] llm::Seat drafting_seat(const Settings& settings, Console& console);

/// Makes one small call, with no retry, and says how it went. Throws what went wrong, with the remedy.
[[nodiscard]] std::string try_model(llm::ModelChoice choice, const Settings& settings, const std::stop_token& stop);

}  // namespace warpsmith::cli
