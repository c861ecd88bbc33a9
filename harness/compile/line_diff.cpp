#include "harness/compile/line_diff.hpp"

#include <algorithm>
#include <dtl/dtl.hpp>

namespace warpsmith {
namespace {

std::vector<std::string_view> without_ends(std::vector<std::string_view> lines) {
  for (std::string_view& line : lines) line = line.substr(0, line.find_last_not_of("\r\n") + 1);
  return lines;
}

}  // namespace

std::vector<std::string_view> lines_with_ends(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

std::vector<SharedLine> shared_lines(const std::vector<std::string_view>& before,
                                     const std::vector<std::string_view>& after) {
  dtl::Diff<std::string_view> diff(before, after);
  diff.compose();
  std::vector<SharedLine> shared;
  SharedLine next;
  for (const auto& [text, edit] : diff.getSes().getSequence()) {
    if (edit.type == dtl::SES_COMMON) shared.push_back(next);
    if (edit.type != dtl::SES_ADD) ++next.before;
    if (edit.type != dtl::SES_DELETE) ++next.after;
  }
  return shared;
}

std::string saved_like(std::string_view original, std::string_view text) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::string saved(original.starts_with(byte_order_mark) ? byte_order_mark : "");
  original.remove_prefix(saved.size());
  const std::vector<std::string_view> old_lines = lines_with_ends(original);
  const std::vector<std::string_view> new_lines = without_ends(lines_with_ends(text));
  const auto has_crlf = [](std::string_view line) { return line.ends_with("\r\n"); };
  const std::string_view usual_end =
      2 * std::ranges::count_if(old_lines, has_crlf) > std::ranges::count(original, '\n') ? "\r\n" : "\n";

  const std::vector<std::string_view> old_texts = without_ends(old_lines);
  const auto end_of = [&](std::size_t line) { return old_lines[line].substr(old_texts[line].size()); };
  std::vector<std::string_view> ends(new_lines.size(), usual_end);
  for (const auto& [before, after] : shared_lines(old_texts, new_lines)) {
    if (old_lines[before].ends_with('\n')) ends[after] = end_of(before);
  }
  if (!ends.empty() && !original.empty() && !original.ends_with('\n')) ends.back() = end_of(old_lines.size() - 1);
  for (std::size_t i = 0; i < new_lines.size(); ++i) saved.append(new_lines[i]).append(ends[i]);
  return saved;
}

}  // namespace warpsmith
