#include "src/files/text_table.hpp"

#include <algorithm>

#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

bool starts_character(char byte) { return (byte & 0xc0) != 0x80; }

std::size_t characters_in(std::string_view text) { return std::ranges::count_if(text, starts_character); }

}  // namespace

std::string column(std::string_view text, std::size_t width) {
  const std::size_t length = characters_in(text);
  if (length <= width) return std::string(text) + std::string(width - length, ' ');
  std::size_t end = 0;
  for (std::size_t kept = 0; !starts_character(text[end]) || ++kept < width;) ++end;
  return std::string(text.substr(0, end)) + "…";
}

std::string aligned(const Table& table, std::size_t widest) {
  std::vector<std::size_t> widths(table.at(0).size() - 1);
  for (const std::vector<std::string>& row : table) {
    for (std::size_t i = 0; i < widths.size(); ++i) widths[i] = std::clamp(characters_in(row.at(i)), widths[i], widest);
  }
  std::string text;
  for (const std::vector<std::string>& row : table) {
    std::string line;
    for (std::size_t i = 0; i < widths.size(); ++i) line += column(row[i], widths[i]) + "  ";
    line = replace_all(line + row.back(), "\n", " ");
    text += line.erase(line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

}  // namespace warpsmith
