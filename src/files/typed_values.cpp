#include "src/files/typed_values.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cstdlib>

#include "agents/decimal_comma.hpp"
#include "harness/base/error.hpp"
#include "harness/base/text.hpp"

namespace warpsmith {

std::string expand_home(std::string_view path) {
  const char* home = std::getenv("HOME");
  if (home == nullptr || *home == 0 || !(path == "~" || path.starts_with("~/"))) return std::string(path);
  return home + std::string(path.substr(1));
}

std::string device_spelling(std::string_view typed) {
  const std::size_t colon = typed.find(':');
  std::string kind = lower_case(trim(typed.substr(0, colon)));
  if (colon == std::string_view::npos) return kind;
  const std::string_view name = trim(typed.substr(colon + 1));
  return kind + ":" + (name.ends_with(".toml") ? expand_home(name) : lower_case(name));
}

std::uint64_t parse_memory_size(std::string_view typed) {
  const std::string text = agents::with_decimal_point(trim(typed));
  double amount = 0;
  const char* end = text.data() + text.size();
  const std::string unit = lower_case(trim({std::from_chars(text.data(), end, amount).ptr, end}));
  double bytes = unit.empty() || unit == "b" ? amount : 0;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    amount *= 1024;
    if (unit == prefix || unit == prefix + "b" || unit == prefix + "ib") bytes = amount;
  }
  if (bytes >= 1 && bytes < 1e18) return static_cast<std::uint64_t>(bytes);
  throw InputError(fmt::format("`{}` is not a size of memory; write it as 8G or 500M", typed));
}

}  // namespace warpsmith
