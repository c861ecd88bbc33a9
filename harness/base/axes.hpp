#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

struct AxisValue {
  std::string name;
  std::int64_t value = 0;

  bool operator==(const AxisValue&) const = default;
};

/// One shape of a task: a value for each axis, in the task's order.
using Axes = std::vector<AxisValue>;

/// "rows=3, cols=100".
[[nodiscard]] inline std::string describe(const Axes& axes) {
  std::string text;
  for (const auto& [name, value] : axes) text += (text.empty() ? "" : ", ") + name + "=" + std::to_string(value);
  return text;
}

}  // namespace warpsmith
