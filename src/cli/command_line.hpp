#pragma once

#include <string>
#include <vector>

#include "src/cli/commands.hpp"

namespace warpsmith::cli {

/// Fills `options`, and returns what runs the command named, or prints the help or the version. Throws InputError.
[[nodiscard]] Action parse_command_line(const std::vector<std::string>& arguments, Options& options);

}  // namespace warpsmith::cli
