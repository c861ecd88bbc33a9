#pragma once

#include <string>
#include <string_view>

#include "harness/compile/compiler.hpp"

namespace warpsmith {

/// "13.0.88", from the head of some PTX or from what `nvcc --version` prints. Empty if it names none.
[[nodiscard]] std::string toolchain_version_in(std::string_view text);

/// That of the compiler which this way of building starts with. Throws EnvironmentError if there is none.
[[nodiscard]] std::string toolchain_version(Way way);

}  // namespace warpsmith
