#include "src/report/file_diffs.hpp"

#include <fmt/core.h>

#include <map>

#include "harness/base/text.hpp"
#include "harness/compile/header_marks.hpp"
#include "knowledge_base/diff.hpp"

namespace warpsmith::report {
namespace {

/// By FileDiff::header. An include stands where a header was.
std::map<std::string, std::string> files_within(std::string_view source) {
  std::map<std::string, std::string> texts{{"", ""}};
  std::vector<std::string> open{""};
  const std::string plain = plain_text(source);
  for (const std::string_view line : split_lines(plain)) {
    const std::optional<HeaderMark> mark = as_header_mark(line);
    if (!mark) {
      texts[open.back()].append(line).append("\n");
    } else if (mark->kind != HeaderMark::Kind::end) {
      texts[open.back()] += fmt::format("#include \"{}\"\n", mark->header);
      if (mark->kind == HeaderMark::Kind::begin) open.push_back(mark->header);
    } else if (open.size() > 1) {
      open.pop_back();
    }
  }
  return texts;
}

}  // namespace

std::vector<FileDiff> file_diffs(std::string_view before, std::string_view after) {
  std::map<std::string, std::string> old_texts = files_within(before);
  std::vector<FileDiff> diffs;
  for (const auto& [header, text] : files_within(after)) {
    std::string hunks = unified_diff(old_texts[header], text);
    if (!hunks.empty()) diffs.push_back({header, std::move(hunks)});
  }
  return diffs;
}

}  // namespace warpsmith::report
