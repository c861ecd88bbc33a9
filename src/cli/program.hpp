#pragma once

#include <string>
#include <vector>

namespace warpsmith::cli {

/// Runs the command that the arguments name, and returns the exit status.
[[nodiscard]] int run(const std::vector<std::string>& arguments);

}  // namespace warpsmith::cli
