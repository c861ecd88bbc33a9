#pragma once

#include <string>

#include "src/cli/usage.hpp"

namespace warpsmith::cli {

/// warpsmith(1), in roff.
[[nodiscard]] std::string man_page(const Usage& program);

}  // namespace warpsmith::cli
