#include "agents/decimal_comma.hpp"

#include <algorithm>

namespace warpsmith::agents {

std::string with_decimal_point(std::string_view number) {
  constexpr std::string_view digits = "0123456789";
  std::string text(number);
  const std::size_t start = text.starts_with('-') ? 1 : 0;
  const std::size_t comma = text.find_first_not_of(digits, start);
  if (comma == start || comma == std::string::npos || text[comma] != ',') return text;
  if (text.find_first_of(",.", comma + 1) != std::string::npos) return text;
  const std::size_t decimals = std::min(text.find_first_not_of(digits, comma + 1), text.size()) - comma - 1;
  const bool may_mark_thousands = decimals == 3 && comma - start <= 3 && text[start] != '0';
  if (decimals > 0 && !may_mark_thousands) text[comma] = '.';
  return text;
}

}  // namespace warpsmith::agents
