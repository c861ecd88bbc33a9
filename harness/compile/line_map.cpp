#include "harness/compile/line_map.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <functional>
#include <nlohmann/json.hpp>

#include "harness/base/text.hpp"
#include "harness/compile/build.hpp"
#include "harness/compile/header_marks.hpp"

namespace warpsmith {
namespace {

/// What the harness calls a line or says in a message, beside what its user is shown.
constexpr const char* joined_line = "joined_line";
constexpr const char* joined_message = "joined_message";
constexpr const char* joined_files = "joined_files";

/// `text` with `lead` and the number after it replaced, wherever `lead` starts a word or follows one.
std::string with_numbers_replaced(std::string_view text, std::string_view lead,
                                  const std::function<std::string(int)>& replacement) {
  std::string result;
  for (std::size_t at = 0; (at = text.find(lead)) != std::string_view::npos;) {
    const char* const digits = text.data() + at + lead.size();
    int number = 0;
    const char* const end = std::from_chars(digits, text.data() + text.size(), number).ptr;
    const bool is_in_word = at > 0 && std::isalnum(static_cast<unsigned char>(text[at - 1])) != 0;
    result.append(text.substr(0, at));
    result += number <= 0 || is_in_word ? std::string(text.data() + at, end) : replacement(number);
    text.remove_prefix(end - text.data());
  }
  return result.append(text);
}

void for_each_object(Json& value, const std::function<void(Json&)>& change) {
  if (!value.is_structured()) return;
  for (Json& member : value) for_each_object(member, change);
  if (value.is_object()) change(value);
}

}  // namespace

LineMap::LineMap(std::string_view source) {
  std::vector<SourcePlace> open(1);
  int number = 0;
  for (const std::string_view line : split_lines(source)) {
    ++number;
    ++open.back().line;
    const std::optional<HeaderMark> mark = as_header_mark(line);
    if (!mark || mark->kind == HeaderMark::Kind::again) continue;
    if (mark->kind == HeaderMark::Kind::begin) {
      open.push_back({mark->header, 0});
    } else if (open.size() > 1) {
      open.pop_back();
    }
    stretches.push_back({number + 1, {open.back().file, open.back().line + 1}});
  }
}

SourcePlace LineMap::place(int line) const {
  const auto next = std::ranges::upper_bound(stretches, line, {}, &Stretch::first);
  if (next == stretches.begin()) return {"", line};
  const auto& [first, start] = *std::prev(next);
  return {start.file, start.line + line - first};
}

std::string LineMap::describe(int line, std::string_view file_name) const {
  const SourcePlace found = place(line);
  if (found.file.empty()) return fmt::format("{}:{}", file_name, found.line);
  return fmt::format("{}:{}", (Path(file_name).parent_path() / found.file).lexically_normal().string(), found.line);
}

std::string LineMap::reworded(std::string_view message) const {
  std::string text(message);
  if (stretches.empty()) return text;
  for (const std::string_view lead : {"line ", "Line "}) {
    text = with_numbers_replaced(text, lead, [&](int line) {
      const SourcePlace found = place(line);
      return fmt::format("{}{}{}{}", lead, found.line, found.file.empty() ? "" : " of ", found.file);
    });
  }
  return text;
}

std::string LineMap::in_compiler_log(std::string_view log, std::string_view file_name) const {
  // A name that no log holds, since the user's file may have the very name that compilers are told.
  const std::string own_name = "\x01";
  std::string text(log);
  for (const std::string_view bracket : {"(", ":"}) {
    text = with_numbers_replaced(text, fmt::format("{}{}", compiled_file_name, bracket), [&](int line) {
      const SourcePlace found = place(line);
      return fmt::format("{}{}{}", found.file.empty() ? own_name : found.file, bracket, found.line);
    });
  }
  text = replace_all(text, fmt::format(" of {}", compiled_file_name), stretches.empty() ? " of " + own_name : "");
  return replace_all(text, own_name, file_name);
}

void place_lines(Json& object, const LineMap& lines) {
  if (lines.stretches.empty()) return;
  for_each_object(object, [&](Json& each) {
    if (each.contains("line") && each["line"].is_number_integer()) {
      const int line = each["line"];
      const SourcePlace found = lines.place(line);
      each["line"] = found.line;
      if (!found.file.empty()) each["file"] = found.file;
      each[joined_line] = line;
    }
    if (each.contains("message") && each["message"].is_string()) {
      const std::string message = each["message"];
      each["message"] = lines.reworded(message);
      if (each["message"] != message) each[joined_message] = message;
    }
  });
  Json& stretches = object[joined_files];
  for (const auto& [first, start] : lines.stretches) stretches.push_back(Json::array({first, start.file, start.line}));
}

LineMap unplace_lines(Json& object) {
  LineMap lines;
  if (!object.contains(joined_files)) return lines;
  for (const Json& each : object[joined_files]) lines.stretches.push_back({each.at(0), {each.at(1), each.at(2)}});
  for_each_object(object, [](Json& each) {
    if (each.contains(joined_line)) each["line"] = Json(each[joined_line]);
    if (each.contains(joined_message)) each["message"] = Json(each[joined_message]);
  });
  return lines;
}

}  // namespace warpsmith
