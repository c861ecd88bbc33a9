#include "knowledge_base/diff.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <dtl/dtl.hpp>
#include <span>
#include <utility>
#include <vector>

#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t context = 3;

struct DiffLine {
  char mark;
  std::string_view text;
  int old_lines_before;
  int new_lines_before;
};

std::vector<DiffLine> edit_script(std::string_view before, std::string_view after) {
  dtl::Diff<std::string_view> diff(split_lines(before), split_lines(after));
  diff.compose();
  std::vector<DiffLine> lines;
  int old_lines = 0;
  int new_lines = 0;
  for (const auto& [text, edit] : diff.getSes().getSequence()) {
    const char mark = edit.type == dtl::SES_COMMON ? ' ' : (edit.type == dtl::SES_ADD ? '+' : '-');
    lines.push_back({mark, text, old_lines, new_lines});
    if (mark != '+') ++old_lines;
    if (mark != '-') ++new_lines;
  }
  return lines;
}

/// Within each run of changes, the old lines come first.
std::string hunk_text(std::span<const DiffLine> lines) {
  const auto range = [&](int before, char foreign) {
    const auto count = std::ssize(lines) - std::ranges::count(lines, foreign, &DiffLine::mark);
    return fmt::format("{},{}", count == 0 ? before : before + 1, count);
  };
  std::string text =
      fmt::format("@@ -{} +{} @@\n", range(lines[0].old_lines_before, '+'), range(lines[0].new_lines_before, '-'));
  std::string added;
  for (const DiffLine& line : lines) {
    if (line.mark == ' ') text += std::exchange(added, {});
    (line.mark == '+' ? added : text) += fmt::format("{}{}\n", line.mark, line.text);
  }
  return text + added;
}

}  // namespace

// dtl can cut hunks too, but swaps their line numbers when the first text is the longer.
std::string unified_diff(std::string_view before, std::string_view after) {
  const std::string old_text = plain_text(before);
  const std::string new_text = plain_text(after);
  const std::vector<DiffLine> lines = edit_script(old_text, new_text);
  std::vector<std::pair<std::size_t, std::size_t>> hunks;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (lines[i].mark == ' ') continue;
    const std::size_t first = i - std::min(i, context);
    if (hunks.empty() || first > hunks.back().second) hunks.emplace_back(first, first);
    hunks.back().second = std::min(i + context + 1, lines.size());
  }
  std::string text;
  for (const auto& [first, end] : hunks) text += hunk_text(std::span(lines).subspan(first, end - first));
  return text;
}

}  // namespace warpsmith
