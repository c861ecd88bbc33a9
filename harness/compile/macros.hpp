#pragma once

#include <string>
#include <string_view>

namespace warpsmith {

/// `source` with the macro calls expanded that hide names from its outline: those that stand for whole declarations,
/// and those that paste tokens. Every line keeps its number. Conditionals are ignored, so the latest definition counts.
[[nodiscard]] std::string with_macro_calls_expanded(std::string_view source);

}  // namespace warpsmith
