#pragma once

#include "src/cli/commands.hpp"

namespace warpsmith::cli {

/// Goes on with the campaign that RUN names. Empty if it names none.
[[nodiscard]] std::optional<Exit> resume_campaign(const Invocation& invocation);

}  // namespace warpsmith::cli
