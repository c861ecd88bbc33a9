#include "src/report/sections.hpp"

#include <fmt/core.h>

#include <cmath>

#include "harness/base/text.hpp"
#include "harness/number_text.hpp"
#include "src/report/file_diffs.hpp"

namespace warpsmith::report {
namespace {

const char* style_of(std::string_view diff_line) {
  if (diff_line.starts_with('+')) return "add";
  if (diff_line.starts_with('-')) return "cut";
  return diff_line.starts_with('@') ? "hunk" : "same";
}

}  // namespace

Rows text_rows(const std::vector<std::string>& texts) {
  Rows rows;
  for (const std::string& text : texts) rows.push_back({{"text", text}});
  return rows;
}

Rows diff_rows(std::string_view before, std::string_view after, std::string_view file_name) {
  Rows rows;
  for (const auto& [header, hunks] : file_diffs(before, after)) {
    rows.push_back({{"kind", "file"}, {"line", header.empty() ? file_name : header}});
    for (const std::string_view line : split_lines(hunks)) rows.push_back({{"kind", style_of(line)}, {"line", line}});
  }
  return rows;
}

std::string describe_error(const Accuracy& accuracy) {
  if (!(accuracy.error > 0)) return "none beyond the last bit";
  return fmt::format("at most {:.0f}% of the limit", std::ceil(100 * accuracy.error / accuracy.limit));
}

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
