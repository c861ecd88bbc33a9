#include "harness/number_text.hpp"

#include <fmt/core.h>

#include "harness/base/text.hpp"

namespace warpsmith {

std::string short_number(double value, std::string_view unit) {
  const char* prefix = " kMGTP";
  for (; value >= 999.5 && prefix[1] != 0; ++prefix) value /= 1000;
  return std::string(trim(fmt::format("{:.3g} {}{}", value, trim({prefix, 1}), unit)));
}

std::string percent(double share) { return share < 0.005 ? "under 1%" : fmt::format("{:.0f}%", 100 * share); }

}  // namespace warpsmith
