#include "harness/base/toml_text.hpp"

#include <algorithm>

#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view no_break_space = "\u00A0";

/// Whether TOML knows the escape whose letter starts `rest`.
bool is_toml_escape(std::string_view rest) {
  const std::size_t digits = rest.starts_with('u') ? 4 : rest.starts_with('U') ? 8 : 0;
  if (digits == 0) return !rest.empty() && contains("btnfr\"\\", rest.substr(0, 1));
  return rest.substr(1, digits).find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
}

/// Returns the offset after the string that opens at `start`.
std::size_t mend_string(std::string& text, std::size_t start) {
  const std::string_view all = text;
  const char quote = text[start];
  const std::string closer(all.substr(start).starts_with(std::string(3, quote)) ? 3 : 1, quote);
  bool is_windows_path = false;
  std::size_t at = start + closer.size();
  for (; at < text.size() && !all.substr(at).starts_with(closer); ++at) {
    if (text[at] == '\n' && closer.size() == 1) return at;
    if (text[at] != '\\' || quote != '"') continue;
    ++at;
    if (!is_toml_escape(all.substr(at))) is_windows_path = true;
  }
  if (at >= text.size()) return text.size();
  // A long string may end in quotes of its own.
  if (closer.size() > 1) return std::min(text.find_first_not_of(quote, at), at + 5);
  if (is_windows_path && !contains(all.substr(start, at - start), "'")) text[start] = text[at] = '\'';
  return at + 1;
}

/// Returns the offset after the bare word that starts at `start`.
std::size_t mend_word(std::string& text, std::size_t start) {
  const std::size_t end = std::min(text.find_first_of(" \t\n#\"'=.,[]{}\xC2", start + 1), text.size());
  const std::string word = lower_case(std::string_view(text).substr(start, end - start));
  if (word == "true" || word == "false") text.replace(start, word.size(), word);
  return end;
}

}  // namespace

TomlText prepare_toml(std::string text) {
  int brackets = 0;
  int dots = 0;
  for (std::size_t at = 0; at < text.size();) {
    const char sign = text[at];
    if (sign == '#') {
      at = text.find('\n', at);
    } else if (sign == '"' || sign == '\'') {
      at = mend_string(text, at);
    } else if (text.compare(at, no_break_space.size(), no_break_space) == 0) {
      text.replace(at, no_break_space.size(), "  ");
    } else if (!contains(" \t\n=.,[]{}", {&sign, 1})) {
      at = mend_word(text, at);
    } else {
      brackets += static_cast<int>(sign == '[' || sign == '{') - static_cast<int>(sign == ']' || sign == '}');
      if (sign != ' ' && sign != '\t') dots = sign == '.' ? dots + 1 : 0;
      if (brackets > max_toml_depth || dots >= max_toml_depth) return {std::move(text), at};
      ++at;
    }
  }
  return {std::move(text)};
}

}  // namespace warpsmith
