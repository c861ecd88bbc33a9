#include "harness/compile/header_marks.hpp"

#include <fmt/core.h>

#include <array>

#include "harness/base/text.hpp"
#include "harness/compile/line_diff.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view mark_start = "#pragma warpsmith ";
constexpr std::array<std::string_view, 3> mark_words{"begin", "end", "again"};

}  // namespace

std::string HeaderMark::text() const {
  return fmt::format("{}{} \"{}\"{}", mark_start, mark_words.at(static_cast<std::size_t>(kind)), header,
                     kind == Kind::begin ? "  // This header's own text follows. Keep every such line." : "");
}

std::optional<HeaderMark> as_header_mark(std::string_view line) {
  line = trim(line);
  if (!line.starts_with(mark_start)) return std::nullopt;
  line.remove_prefix(mark_start.size());
  for (std::size_t i = 0; i < mark_words.size(); ++i) {
    const std::string opening = fmt::format("{} \"", mark_words[i]);
    if (!line.starts_with(opening)) continue;
    line.remove_prefix(opening.size());
    return HeaderMark{static_cast<HeaderMark::Kind>(i), std::string(line.substr(0, line.find('"')))};
  }
  return std::nullopt;
}

std::vector<HeaderMark> header_marks_in(std::string_view source) {
  std::vector<HeaderMark> marks;
  for (const std::string_view line : split_lines(source)) {
    if (std::optional<HeaderMark> mark = as_header_mark(line)) marks.push_back(std::move(*mark));
  }
  return marks;
}

std::string without_header_marks(std::string_view source) {
  std::string text;
  for (const std::string_view line : lines_with_ends(source)) {
    if (!as_header_mark(line)) text += line;
  }
  return text;
}

}  // namespace warpsmith
