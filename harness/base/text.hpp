#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] std::string lower_case(std::string_view text);
[[nodiscard]] std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
[[nodiscard]] std::string join(const std::vector<std::string>& parts, std::string_view separator);
[[nodiscard]] inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Without their line ends, be they LF or CRLF.
[[nodiscard]] std::vector<std::string_view> split_lines(std::string_view text);

/// With LF line ends and no byte order mark. UTF-16 becomes UTF-8; see saved_text.hpp.
[[nodiscard]] std::string plain_text(std::string_view saved);

/// "did you mean `x`?" if a known name is close to `name`, else the known names, or the nearest of many.
[[nodiscard]] std::string suggestion(std::string_view name, const std::vector<std::string>& known);

}  // namespace warpsmith
