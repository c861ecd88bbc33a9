#pragma once

#include <string>
#include <thread>

#include "src/cli/console.hpp"

namespace warpsmith::cli {

/// Until it is destroyed, says now and then what is still going on. The first time it adds the advice.
[[nodiscard]] std::jthread notice_of_wait(Console& console, std::string doing, std::string advice);

}  // namespace warpsmith::cli
