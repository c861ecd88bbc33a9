#include "agents/roles/edits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <span>
#include <utility>

#include "harness/base/text.hpp"

namespace warpsmith::agents {
namespace {

using EditLines = std::span<const Edit::Line>;
using FileLines = std::vector<std::string>;

/// As `patch` does, a hunk that fits nowhere is tried again with less context.
constexpr int most_context_dropped = 2;

/// Each edit reads the whole file.
constexpr std::size_t most_edits = 200;

bool is_blank(std::string_view line) { return trim(line).empty(); }

std::string without_spaces(std::string_view line) {
  std::string text(line);
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == '\t'; });
  return text;
}

bool is_marker(std::string_view line, char sign, std::string_view word) {
  constexpr std::size_t fewest_signs = 4;
  line = trim(line);
  const std::size_t signs = std::min(line.find_first_not_of(sign), line.size());
  return signs >= fewest_signs && lower_case(trim(line.substr(signs))) == word;
}

bool is_diff_header(std::string_view line) {
  return std::ranges::any_of(std::initializer_list<std::string_view>{"--- ", "+++ ", "diff -", "*** ", "\\ No newline"},
                             [&](std::string_view start) { return line.starts_with(start); });
}

int claimed_line(std::string_view header) {
  int line = 0;
  if (const std::size_t minus = header.find("@@ -"); minus != std::string_view::npos) {
    std::from_chars(header.data() + minus + 4, header.data() + header.size(), line);
  }
  return line;
}

/// The lines that must be in the file.
std::vector<std::string> lines_sought(EditLines edit) {
  std::vector<std::string> sought;
  for (const auto& [mark, text] : edit) {
    if (mark != '+' && !is_blank(text)) sought.push_back(without_spaces(text));
  }
  return sought;
}

std::vector<std::size_t> places_of(const std::vector<std::string>& sought, const FileLines& file) {
  std::vector<std::size_t> numbers;
  std::vector<std::string> squeezed;
  for (std::size_t i = 0; i < file.size(); ++i) {
    if (is_blank(file[i])) continue;
    numbers.push_back(i);
    squeezed.push_back(without_spaces(file[i]));
  }
  std::vector<std::size_t> places;
  for (std::size_t i = 0; !sought.empty() && i + sought.size() <= squeezed.size(); ++i) {
    if (std::ranges::equal(sought, std::span(squeezed).subspan(i, sought.size()))) places.push_back(numbers[i]);
  }
  return places;
}

/// Context keeps the file's own bytes.
void make_edit(EditLines edit, std::size_t place, FileLines& file) {
  FileLines result(file.begin(), file.begin() + place);
  std::size_t next = place;
  char last_mark = ' ';
  const auto pass_line = [&](char mark) {
    if (mark == ' ') result.push_back(file[next]);
    last_mark = mark;
    ++next;
  };
  for (const auto& [mark, text] : edit) {
    if (mark == '+') {
      result.push_back(text);
    } else if (!is_blank(text)) {
      // A blank line that the edit leaves out goes only if the lines on both sides do.
      while (is_blank(file[next])) pass_line(last_mark == '-' ? mark : ' ');
      pass_line(mark);
    } else if (next < file.size() && is_blank(file[next])) {
      pass_line(mark);
    }
  }
  result.insert(result.end(), file.begin() + next, file.end());
  file = std::move(result);
}

/// A SEARCH of a few words, which one line alone holds.
bool replace_within_line(EditLines edit, FileLines& file) {
  if (edit.size() != 2 || edit[0].mark != '-' || edit[1].mark != '+' || is_blank(edit[0].text)) return false;
  const std::string_view words = trim(edit[0].text);
  const auto holds_them = [&](const std::string& line) { return contains(line, words); };
  if (std::ranges::count_if(file, holds_them) != 1) return false;
  std::string& line = *std::ranges::find_if(file, holds_them);
  if (line.find(words) != line.rfind(words)) return false;
  line = replace_all(line, words, trim(edit[1].text));
  return true;
}

EditLines with_less_context(EditLines edit) {
  if (!edit.empty() && edit.front().mark == ' ') edit = edit.subspan(1);
  if (!edit.empty() && edit.back().mark == ' ') edit = edit.first(edit.size() - 1);
  return edit;
}

std::string first_line_missing(EditLines edit, const FileLines& file) {
  for (const auto& [mark, text] : edit) {
    if (mark != '+' && !is_blank(text) && places_of({without_spaces(text)}, file).empty()) {
      return fmt::format("the file has no line `{}`", trim(text));
    }
  }
  return "the file does not have its lines in that order";
}

/// Gives the problem, if there is one. `shift` is how many lines the earlier edits added.
std::optional<std::string> apply_edit(const Edit& edit, std::ptrdiff_t shift, FileLines& file) {
  if (lines_sought(edit.lines).empty()) return "it quotes no line of the file";
  EditLines lines = edit.lines;
  std::vector<std::size_t> places = places_of(lines_sought(lines), file);
  for (int dropped = 0; places.empty() && dropped < most_context_dropped; ++dropped) {
    lines = with_less_context(lines);
    places = places_of(lines_sought(lines), file);
  }
  if (places.empty()) {
    return replace_within_line(edit.lines, file) ? std::nullopt : std::optional(first_line_missing(edit.lines, file));
  }
  if (places.size() > 1 && edit.near_line == 0) {
    return fmt::format("it fits {} places, and needs more lines around it", places.size());
  }
  const auto distance = [&](std::size_t place) {
    return std::abs(static_cast<std::ptrdiff_t>(place) + 1 - edit.near_line - shift);
  };
  make_edit(lines, std::ranges::min(places, {}, distance), file);
  return std::nullopt;
}

}  // namespace

std::vector<Edit> replacements_in(std::string_view text) {
  std::vector<Edit> edits;
  Edit edit;
  char mark = 0;
  for (const std::string_view line : split_lines(text)) {
    if (is_marker(line, '<', "search")) {
      edit = {};
      mark = '-';
    } else if (mark == '-' && is_marker(line, '=', "")) {
      mark = '+';
    } else if (mark == '+' && (is_marker(line, '>', "replace") || is_marker(line, '>', ""))) {
      edits.push_back(std::exchange(edit, {}));
      mark = 0;
    } else if (mark != 0) {
      edit.lines.push_back({mark, std::string(line)});
    }
  }
  return edits;
}

std::vector<Edit> hunks_in(std::string_view diff) {
  std::vector<Edit> edits(1);
  for (const std::string_view line : split_lines(diff)) {
    if (line.starts_with("@@")) {
      edits.push_back({.near_line = claimed_line(line)});
    } else if (!is_diff_header(line)) {
      // Models often drop the space before a line of context.
      const bool is_marked = line.starts_with('+') || line.starts_with('-') || line.starts_with(' ');
      edits.back().lines.push_back({is_marked ? line[0] : ' ', std::string(line.substr(is_marked ? 1 : 0))});
    }
  }
  std::erase_if(edits, [](const Edit& edit) {
    return std::ranges::all_of(edit.lines, [](const Edit::Line& line) { return line.mark == ' '; });
  });
  return edits;
}

Edited apply_edits(std::string_view text, const std::vector<Edit>& edits) {
  if (edits.size() > most_edits) {
    return {.problem = fmt::format("it has over {} edits; write the whole file instead", most_edits)};
  }
  const std::vector<std::string_view> original = split_lines(text);
  FileLines file(original.begin(), original.end());
  for (std::size_t i = 0; i < edits.size(); ++i) {
    if (const auto problem = apply_edit(edits[i], std::ssize(file) - std::ssize(original), file)) {
      return {.problem =
                  fmt::format("edit {} of {} could not be made, so none was: {}", i + 1, edits.size(), *problem)};
    }
  }
  return {.text = join(file, "\n") + "\n"};
}

}  // namespace warpsmith::agents
