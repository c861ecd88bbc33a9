#pragma once

#include <optional>
#include <string_view>

#include "harness/emulator/lanes.hpp"

namespace warpsmith::emulator::shadow {

using Values = PerLane<double>;
using Sources = std::array<Values, 3>;

/// A float instruction or a function of the maths library, in fp64.
struct Operation {
  std::string_view name;
  unsigned arity = 1;
  void (*apply)(const Sources& sources, Values& results, Mask lanes) = nullptr;
  bool is_library = false;  ///< Named as in C++, and not as in PTX.
};

[[nodiscard]] std::optional<std::uint8_t> operation_named(std::string_view name, bool is_library);
[[nodiscard]] const Operation& operation(std::uint8_t number);

/// What an fp32 constant most likely stood for before it was rounded, such as 1/3, 0.044715 or the root of 2/pi. It is
/// within a rounding or two of the constant, so a wrong guess costs no more than no guess.
[[nodiscard]] double intended_value(float constant);

}  // namespace warpsmith::emulator::shadow
