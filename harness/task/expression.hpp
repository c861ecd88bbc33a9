#pragma once

#include <cstdint>
#include <string>

#include "harness/base/axes.hpp"

namespace warpsmith {

/// Whole-number arithmetic over a task's axes, as in C: + - * / % << >>, brackets, min(a, b) and max(a, b).
struct Expression {
  std::string text;

  /// Throws InputError on bad syntax, an unknown name, division by zero or overflow.
  [[nodiscard]] std::int64_t value(const Axes& axes) const;

  [[nodiscard]] bool mentions(std::string_view axis) const;
};

}  // namespace warpsmith
