#pragma once

#include <string>
#include <string_view>

namespace warpsmith::agents {

/// "2.50" for "2,50", and "1.5h" for "1,5h". "1,500" stays as it is, since its comma may mark thousands.
[[nodiscard]] std::string with_decimal_point(std::string_view number);

}  // namespace warpsmith::agents
