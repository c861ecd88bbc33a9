#include "harness/base/json_bounds.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

namespace warpsmith {

std::optional<std::string> json_excess(std::string_view text, JsonBounds bounds) {
  // Adding a key to a `Json` searches those before it.
  constexpr int most_keys = 10'000;
  std::vector<int> keys_at_depth{0};
  std::size_t values = 0;
  bool is_in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char byte = text[at];
    if (byte == '"') is_in_string = !is_in_string;
    if (byte == '\\') ++at;
    if (is_in_string) continue;
    const bool opens = byte == '[' || byte == '{';
    if (opens) keys_at_depth.push_back(0);
    if ((byte == ']' || byte == '}') && keys_at_depth.size() > 1) keys_at_depth.pop_back();
    const auto line = [&] { return std::ranges::count(text.substr(0, at), '\n') + 1; };
    if (keys_at_depth.size() - 1 > bounds.depth) {
      return fmt::format("is nested over {} deep at line {}", bounds.depth, line());
    }
    if (byte == ':' && ++keys_at_depth.back() > most_keys) {
      return fmt::format("has an object with over {} keys at line {}", most_keys, line());
    }
    if ((opens || byte == ',') && ++values > bounds.values) return fmt::format("has over {} values", bounds.values);
  }
  return std::nullopt;
}

}  // namespace warpsmith
