#include "harness/compile/line_diff.hpp"

#include <algorithm>
#include <dtl/dtl.hpp>

#include "harness/base/saved_text.hpp"
#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

bool is_ascii(std::string_view text) {
  return std::ranges::none_of(text, [](unsigned char byte) { return byte >= 0x80; });
}

bool is_utf8(std::string_view text) { return is_ascii(text) || as_utf8(text) == text; }

/// The same for a line in Latin-1 and for what a model, which is sent only UTF-8, makes of that line.
std::string without_accents(std::string_view line) {
  constexpr char accents = '\x80';
  std::string text;
  for (const char byte : line) {
    if (is_ascii({&byte, 1})) {
      text += byte;
    } else if (!text.ends_with(accents)) {
      text += accents;
    }
  }
  return text;
}

std::vector<SharedLine> lines_that_stay(const std::vector<SavedLine>& before, const std::vector<SavedLine>& after) {
  const bool has_latin1 = !std::ranges::all_of(before, is_utf8, &SavedLine::text);
  const auto key_of = [&](const SavedLine& line) {
    return has_latin1 ? without_accents(line.text) : std::string(line.text);
  };
  std::vector<std::string> keys;
  std::ranges::transform(before, std::back_inserter(keys), key_of);
  std::ranges::transform(after, std::back_inserter(keys), key_of);
  const auto middle = keys.begin() + std::ssize(before);
  return shared_lines({keys.begin(), middle}, {middle, keys.end()});
}

std::string_view commonest_end(const std::vector<SavedLine>& lines) {
  const auto count = [&](std::string_view end) { return std::ranges::count(lines, end, &SavedLine::end); };
  const auto crlf = count("\r\n") + count("\r\r\n");
  if (count("\r") > std::max(crlf, count("\n"))) return "\r";
  return crlf > count("\n") ? "\r\n" : "\n";
}

bool is_mostly_latin1(const std::vector<SavedLine>& lines) {
  const auto others = std::ssize(lines) - std::ranges::count_if(lines, is_ascii, &SavedLine::text);
  return 2 * (std::ssize(lines) - std::ranges::count_if(lines, is_utf8, &SavedLine::text)) > others;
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
  const Encoding encoding(original);
  const std::string decoded = encoding.decode(original);
  std::string saved;
  while (decoded.compare(saved.size(), byte_order_mark.size(), byte_order_mark) == 0) saved += byte_order_mark;
  const std::vector<SavedLine> old_lines = saved_lines(std::string_view(decoded).substr(saved.size()));
  std::vector<SavedLine> lines = saved_lines(text);

  const std::string_view usual_end = commonest_end(old_lines);
  for (SavedLine& line : lines) line.end = usual_end;
  std::vector<bool> stays(lines.size());
  for (const auto& [before, after] : lines_that_stay(old_lines, lines)) {
    stays[after] = true;
    lines[after].text = old_lines[before].text;
    if (!old_lines[before].end.empty()) lines[after].end = old_lines[before].end;
  }
  if (!lines.empty() && !old_lines.empty() && old_lines.back().end.empty()) lines.back().end = {};

  const bool is_latin1 = saved.empty() && is_mostly_latin1(old_lines);
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const auto& [line, end] = lines[i];
    saved.append(is_latin1 && !stays[i] && !is_ascii(line) && is_utf8(line) ? as_latin1(line) : line).append(end);
  }
  return encoding.encode(saved);
}

std::string in_encoding_of(const Path& original, const std::string& text) {
  if (std::error_code missing; !std::filesystem::is_regular_file(original, missing)) return text;
  const std::string saved = read_file(original);
  return readable_text(saved) == saved ? text : saved_like(saved, plain_text(text));
}

}  // namespace warpsmith
