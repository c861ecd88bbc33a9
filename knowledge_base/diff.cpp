#include "knowledge_base/diff.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "harness/base/text.hpp"
#include "harness/compile/line_diff.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t context = 3;

struct DiffLine {
  char mark;
  std::string_view text;
  SharedLine above;  ///< How many lines of each text come before it.
};

/// The lines have their ends. Within each run of changes, the old lines come first.
std::vector<DiffLine> edit_script(const std::vector<std::string_view>& before,
                                  const std::vector<std::string_view>& after) {
  std::vector<SharedLine> shared = shared_lines(before, after);
  shared.push_back({before.size(), after.size()});
  std::vector<DiffLine> lines;
  SharedLine at;
  for (const SharedLine& next : shared) {
    for (; at.before < next.before; ++at.before) lines.push_back({'-', before[at.before], at});
    for (; at.after < next.after; ++at.after) lines.push_back({'+', after[at.after], at});
    if (at.before < before.size()) lines.push_back({' ', before[at.before], at});
    at = {at.before + 1, at.after + 1};
  }
  return lines;
}

std::string hunk_text(std::span<const DiffLine> lines) {
  const auto range = [&](std::size_t above, char foreign) {
    const auto count = std::ssize(lines) - std::ranges::count(lines, foreign, &DiffLine::mark);
    return fmt::format("{},{}", count == 0 ? above : above + 1, count);
  };
  std::string text =
      fmt::format("@@ -{} +{} @@\n", range(lines[0].above.before, '+'), range(lines[0].above.after, '-'));
  for (const DiffLine& line : lines) {
    text += fmt::format("{}{}{}", line.mark, line.text,
                        line.text.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
  }
  return text;
}

std::string hunks_between(std::string_view before, std::string_view after) {
  const std::vector<DiffLine> lines = edit_script(lines_with_ends(before), lines_with_ends(after));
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

std::string with_plain_ends(std::string_view saved) {
  const std::string text = plain_text(saved);
  return text.empty() || text.ends_with('\n') ? text : text + "\n";
}

/// As git writes it: in quotes, with octal escapes, unless it is plain.
std::string quoted_path(std::string_view path) {
  std::string text;
  for (const unsigned char byte : path) {
    const bool is_plain = byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
    text += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("\\{:03o}", byte);
  }
  return text == path && !contains(path, " ") ? text : '"' + text + '"';
}

}  // namespace

std::string unified_diff(std::string_view before, std::string_view after) {
  return hunks_between(with_plain_ends(before), with_plain_ends(after));
}

std::string abridged_diff(std::string_view diff, std::size_t limit) {
  if (diff.size() <= limit) return std::string(diff);
  constexpr int removed_lines_kept = 2;
  std::string text;
  int removed = 0;
  const std::vector<std::string_view> lines = split_lines(diff);
  for (std::size_t i = 0; i < lines.size(); ++i) {
    removed = lines[i].starts_with('-') ? removed + 1 : 0;
    if (removed == removed_lines_kept + 1) text += "-…\n";
    if (removed > removed_lines_kept) continue;
    if (text.size() + lines[i].size() >= limit) return text + fmt::format("… and {} more lines\n", lines.size() - i);
    text.append(lines[i]).append("\n");
  }
  return text;
}

std::string git_patch(const std::string& path, std::string_view before, std::string_view after) {
  if (before == after) return {};
  return fmt::format("diff --git {0} {1}\n--- {0}\n+++ {1}\n{2}", quoted_path("a/" + path), quoted_path("b/" + path),
                     hunks_between(before, after));
}

}  // namespace warpsmith
