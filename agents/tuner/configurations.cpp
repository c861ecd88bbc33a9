#include "agents/tuner/configurations.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "agents/csv.hpp"
#include "agents/tuner/constants.hpp"
#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/tokens.hpp"

namespace warpsmith::agents {
namespace {

constexpr std::size_t most_configurations = 200'000;
constexpr std::size_t most_columns = 1000;
constexpr std::size_t largest_table_bytes = 64 << 20;

void add_name(ConfigurationTable& table, const std::string& name, const std::string& place) {
  const std::vector<Token> tokens = tokenize(name);
  if (tokens.size() != 1 || tokens[0].kind != Token::Kind::word || tokens[0] != name) {
    throw InputError(
        fmt::format("{}: `{}` is not a macro's name\nhelp: a list starts with a line of names, such as "
                    "BLOCK,TILE, and a space is written BLOCK=128,256",
                    place, name));
  }
  if (std::ranges::count(table.names, name) > 0) throw InputError(fmt::format("{}: `{}` is given twice", place, name));
  table.names.push_back(name);
}

/// A value stays within its `#define`.
void check_values(std::span<const std::string> values, const std::string& place) {
  for (const std::string& value : values) {
    if (value.find_first_of("\\\r\n") != std::string::npos || contains(value, "/*") || contains(value, "//")) {
      throw InputError(fmt::format("{}: the value `{}` has a backslash, a line end or a comment", place, value));
    }
  }
}

/// A spreadsheet that parts cells by semicolons writes 0.5 as "0,5".
void use_decimal_point(std::string& cell) {
  const bool is_number =
      cell.find_first_not_of("-0123456789,") == std::string::npos && std::ranges::count(cell, ',') == 1;
  if (is_number) std::ranges::replace(cell, ',', '.');
}

bool holds_no_cell(std::string_view line) {
  // Excel writes and reads a first line such as "sep=;".
  return line.find_first_not_of(" \t,;\"") == std::string_view::npos || trim(line).starts_with('#') ||
         (line.size() == 5 && lower_case(line).starts_with("sep="));
}

/// Stretches of a source, by their offsets, with their lengths and what takes their place.
using Replacements = std::map<std::size_t, std::pair<std::size_t, std::string>>;

void replace_definitions(std::span<const Token> tokens, std::string_view name, const std::string& value,
                         Replacements& replacements) {
  for (const Directive& directive : directives_in(tokens)) {
    if (directive.name() != "define" || directive.subject() != name) continue;
    const std::size_t start = directive.tokens.size() > 3 ? directive.tokens[3].offset : directive.end();
    replacements[start] = {directive.end() - start, start == directive.tokens[2].end() ? " " + value : value};
  }
}

/// Finds `constexpr int NAME = ...` and its kin, whose name a macro would break.
void replace_initialisers(std::span<const Token> tokens, std::string_view name, const std::string& value,
                          Replacements& replacements) {
  bool is_constant = false;
  for (std::size_t at = 0; at + 2 < tokens.size(); ++at) {
    const Token& token = tokens[at];
    if (token == ";" || token == "{" || token == "}" || token.directive != 0) is_constant = false;
    is_constant |= token == "const" || token == "constexpr";
    const bool is_assigned = tokens[at + 1] == "=" && tokens[at + 2] != "=";
    if (!is_constant || token != name || !(is_assigned || tokens[at + 1] == "{")) continue;
    std::size_t end = at + 2;
    for (int depth = 0; end < tokens.size(); ++end) {
      const std::string_view text = tokens[end].text;
      depth += static_cast<int>(text == "(" || text == "{") - static_cast<int>(text == ")" || text == "}");
      if (depth < 0 || text == ";" || (depth == 0 && text == ",")) break;
    }
    if (end > at + 2) replacements[tokens[at + 2].offset] = {tokens[end - 1].end() - tokens[at + 2].offset, value};
    at = end - 1;
  }
}

}  // namespace

ConfigurationTable read_configurations(const Path& file) {
  const std::string text = plain_text(read_file(file, largest_table_bytes));
  ConfigurationTable table;
  int number = 0;
  char separator = ',';
  for (const std::string_view line : split_lines(text)) {
    const std::string place = fmt::format("{}:{}", file.string(), ++number);
    if (holds_no_cell(line)) continue;
    if (table.names.empty()) separator = separator_of(line);
    std::vector<std::string> cells = cells_of(line, place, separator);
    // A spreadsheet writes the empty columns to the right too.
    while (cells.size() > table.names.size() && cells.back().empty()) cells.pop_back();
    if (table.names.empty()) {
      if (cells.size() > most_columns) throw InputError(fmt::format("{}: it has over {} names", place, most_columns));
      for (const std::string& name : cells) add_name(table, name, place);
      continue;
    }
    if (cells.size() != table.names.size()) {
      throw InputError(fmt::format("{}: it has {} values for {} names", place, cells.size(), table.names.size()));
    }
    if (table.rows.size() == most_configurations) {
      throw InputError(fmt::format("{}: the list has over {} configurations", place, most_configurations));
    }
    check_values(cells, place);
    if (separator == ';') std::ranges::for_each(cells, use_decimal_point);
    table.rows.push_back(std::move(cells));
  }
  if (table.rows.empty()) {
    throw InputError(file.string() +
                     " has no configuration\nhelp: write a line of names, then a line of values for each");
  }
  return table;
}

ConfigurationTable crossed_with(ConfigurationTable table, std::span<const std::string> lists) {
  if (table.rows.empty()) table.rows.emplace_back();
  for (const std::string& list : lists) {
    const std::string place = "--space " + list;
    const std::size_t equals = list.find('=');
    if (equals == std::string::npos) throw InputError(place + ": it has no values\nhelp: write BLOCK=128,256");
    add_name(table, std::string(trim(std::string_view(list).substr(0, equals))), place);
    const std::vector<std::string> values = cells_of(std::string_view(list).substr(equals + 1), place);
    if (std::ranges::any_of(values, &std::string::empty)) throw InputError(place + ": a value is missing");
    check_values(values, place);
    if (table.rows.size() * values.size() > most_configurations) {
      throw InputError(
          fmt::format("{}: that makes over {} configurations; give fewer values", place, most_configurations));
    }
    for (const std::vector<std::string>& row : std::exchange(table.rows, {})) {
      for (const std::string& value : values) table.rows.emplace_back(row).push_back(value);
    }
  }
  return table;
}

std::string csv_line(std::span<const std::string> cells) {
  std::vector<std::string> written;
  for (const std::string& cell : cells) {
    const bool is_plain = cell.find_first_of(",\"\r\n") == std::string::npos;
    written.push_back(is_plain ? cell : '"' + replace_all(cell, "\"", "\"\"") + '"');
  }
  return join(written, ",") + "\n";
}

std::string configured(std::string_view source, const Configuration& configuration,
                       std::span<const std::string> compile_flags) {
  const std::vector<Token> tokens = tokenize(source);
  std::string top;
  Replacements replacements;
  for (const auto& [name, value] : configuration) {
    const std::size_t before = replacements.size();
    replace_definitions(tokens, name, value, replacements);
    const bool is_flagged = is_set_by_flag(name, compile_flags);
    if (!is_flagged) replace_initialisers(tokens, name, value, replacements);
    if (is_flagged) top += fmt::format("#undef {}\n", name);
    if (is_flagged || replacements.size() == before) top += fmt::format("#define {} {}\n", name, value);
  }
  std::size_t done = 0;
  for (const auto& [offset, replacement] : replacements) {
    if (offset < done) continue;
    top.append(source.substr(done, offset - done)).append(replacement.second);
    done = offset + replacement.first;
  }
  return top.append(source.substr(done));
}

std::string configuration_text(const Configuration& configuration) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : configuration) parts.push_back(name + "=" + value);
  return join(parts, " ");
}

}  // namespace warpsmith::agents
