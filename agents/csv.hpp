#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpsmith::agents {

/// Of one line of CSV, without their quotes and outer spaces. Throws InputError, which names `place`.
[[nodiscard]] std::vector<std::string> cells_of(std::string_view line, const std::string& place);

}  // namespace warpsmith::agents
