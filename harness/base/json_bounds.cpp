#include "harness/base/json_bounds.hpp"

#include <fmt/core.h>

namespace warpsmith {

std::optional<std::string> json_excess(std::string_view text, JsonBounds bounds) {
  std::size_t depth = 0;
  std::size_t values = 0;
  bool is_in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char byte = text[at];
    if (byte == '"') {
      is_in_string = !is_in_string;
    } else if (is_in_string) {
      at += byte == '\\' ? 1 : 0;
    } else if (byte == '[' || byte == '{' || byte == ',') {
      if (byte != ',' && ++depth > bounds.depth) return fmt::format("is nested more than {} deep", bounds.depth);
      if (++values > bounds.values) return fmt::format("has more than {} values", bounds.values);
    } else if ((byte == ']' || byte == '}') && depth > 0) {
      --depth;
    }
  }
  return std::nullopt;
}

}  // namespace warpsmith
