#pragma once

#include <string>
#include <string_view>

namespace warpsmith {

/// In three digits at most, to read at a glance: "0.25", "1 k", "12.6 MB".
[[nodiscard]] std::string short_number(double value, std::string_view unit = {});

/// "42%" for 0.42. A share that would round to nothing is "under 1%".
[[nodiscard]] std::string percent(double share);

}  // namespace warpsmith
