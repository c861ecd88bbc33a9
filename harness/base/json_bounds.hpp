#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace warpsmith {

struct JsonBounds {
  std::size_t depth = 64;
  std::size_t values = SIZE_MAX;
};

/// What the text has too much of, such as "is nested over 64 deep at line 1"; empty if it is within the bounds. It
/// needs no memory, whereas a parser takes many times the text's size, and copying what it built recurses.
[[nodiscard]] std::optional<std::string> json_excess(std::string_view text, JsonBounds bounds = {});

}  // namespace warpsmith
