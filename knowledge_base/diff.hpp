#pragma once

#include <string>
#include <string_view>

namespace warpsmith {

/// The hunks of a unified diff, with three lines of context. Line ends and a byte order mark are no difference.
[[nodiscard]] std::string unified_diff(std::string_view before, std::string_view after);

}  // namespace warpsmith
