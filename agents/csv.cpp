#include "agents/csv.hpp"

#include <algorithm>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::agents {

std::vector<std::string> cells_of(std::string_view line, const std::string& place, char separator) {
  std::vector<std::string> cells(1);
  bool is_quoted = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (is_quoted && line.substr(at).starts_with("\"\"")) {
      cells.back() += line[at++];
    } else if (line[at] == '"') {
      is_quoted = !is_quoted;
    } else if (line[at] == separator && !is_quoted) {
      cells.emplace_back();
    } else {
      cells.back() += line[at];
    }
  }
  if (is_quoted) throw InputError(place + ": a quote is not closed");
  for (std::string& cell : cells) cell = std::string(trim(cell));
  return cells;
}

char separator_of(std::string_view headings) {
  return std::ranges::max({',', ';', '\t'}, {}, [&](char mark) { return std::ranges::count(trim(headings), mark); });
}

}  // namespace warpsmith::agents
