#pragma once

#include <functional>
#include <optional>

#include "harness/infer/reading/code.hpp"

namespace warpsmith::infer {

struct Number {
  double value = 0;
  bool is_whole = true;
};

/// The value of a name, which may be a member such as "blockDim.x".
using NameLookup = std::function<std::optional<Number>(const std::string&)>;

/// The value of arithmetic in C++. Empty if it needs more than literals, casts and what `lookup` knows.
[[nodiscard]] std::optional<Number> value_of(Code code, const NameLookup& lookup);

}  // namespace warpsmith::infer
