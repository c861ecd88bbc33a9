#include "src/report/sections.hpp"

#include <fmt/core.h>

#include "harness/base/text.hpp"
#include "knowledge_base/diff.hpp"

namespace warpsmith::report {

Rows text_rows(const std::vector<std::string>& texts) {
  Rows rows;
  for (const std::string& text : texts) rows.push_back({{"text", text}});
  return rows;
}

Rows diff_rows(std::string_view before, std::string_view after) {
  Rows rows;
  for (const std::string diff = unified_diff(before, after); const std::string_view line : split_lines(diff)) {
    const char* kind = line[0] == '+' ? "add" : (line[0] == '-' ? "cut" : (line[0] == '@' ? "hunk" : "same"));
    rows.push_back({{"kind", kind}, {"line", line}});
  }
  return rows;
}

std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

std::string describe_shift(double before, double after) {
  if (before == after) return {};
  if (before == 0 || after == 0) return before == 0 ? "new" : "gone";
  const double ratio = after / before;
  if (ratio >= 2) return fmt::format("{:.1f}× as many", ratio);
  if (ratio <= 0.5) return fmt::format("{:.1f}× fewer", 1 / ratio);
  if (std::abs(ratio - 1) < 0.02) return {};
  return percent(std::abs(ratio - 1)) + (ratio > 1 ? " more" : " fewer");
}

std::string in_words(std::string_view name) { return replace_all(name, "_", " "); }

}  // namespace warpsmith::report
