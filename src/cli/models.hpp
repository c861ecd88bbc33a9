#pragma once

#include <vector>

#include "src/cli/console.hpp"
#include "src/cli/settings.hpp"

namespace warpsmith::cli {

/// The models that the settings name, if any. Sends nothing. Throws InputError.
[[nodiscard]] std::vector<llm::Seat> seat_models(const Settings& settings, Console& console);

}  // namespace warpsmith::cli
