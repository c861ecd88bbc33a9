#include "harness/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "harness/base/saved_text.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t most_names_listed = 30;
constexpr std::size_t nearest_names_listed = 6;

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n\f\v";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return result;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = 0; !from.empty() && (at = text.find(from)) != std::string_view::npos;) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string result;
  for (const std::string& part : parts) result.append(&part == parts.data() ? "" : separator).append(part);
  return result;
}

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
    lines.push_back(line);
  }
  return lines;
}

std::string plain_text(std::string_view saved) {
  const std::string readable = readable_text(saved);
  std::string_view text = readable;
  while (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  return replace_all(text, "\r\n", "\n");
}

std::string suggestion(std::string_view name, const std::vector<std::string>& known) {
  if (known.empty()) return "none is defined";
  const std::string wanted = lower_case(name.substr(0, 100));
  const auto distance = [&](const std::string& other) {
    return edit_distance(wanted, lower_case(other.substr(0, 100)));
  };
  std::vector<std::string> nearest = known;
  std::ranges::stable_sort(nearest, {}, distance);
  if (distance(nearest[0]) <= 1 + wanted.size() / 4) return "did you mean `" + nearest[0] + "`?";
  if (known.size() <= most_names_listed) return "use one of: " + join(known, ", ");
  nearest.resize(nearest_names_listed);
  return fmt::format("the nearest of the {} known are: {}", known.size(), join(nearest, ", "));
}

}  // namespace warpsmith
