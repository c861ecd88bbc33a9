#include "harness/task/expression.hpp"

#include <algorithm>

#include "harness/compile/tokens.hpp"
#include "harness/task/calculation.hpp"

namespace warpsmith {

std::int64_t Expression::value(const Axes& axes) const {
  // Most extents are one axis, and are asked for very often.
  if (const auto alone = std::ranges::find(axes, text, &AxisValue::name); alone != axes.end()) return alone->value;
  std::vector<std::string> names;
  names.reserve(axes.size());
  for (const AxisValue& axis : axes) names.push_back(axis.name);
  return Calculation(text, names, Calculation::Numbers::whole).whole(axes);
}

bool Expression::mentions(std::string_view axis) const {
  return std::ranges::any_of(tokenize(text), [&](const Token& token) { return token == axis; });
}

}  // namespace warpsmith
