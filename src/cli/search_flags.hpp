#pragma once

#include "src/cli/options.hpp"

namespace warpsmith::cli {

/// The strategy, the limits and the hints, for each command that searches.
void declare_search(Flags& command, Options& options);

}  // namespace warpsmith::cli
