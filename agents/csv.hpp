#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpsmith::agents {

/// Of one line of CSV, without their quotes and outer spaces. Throws InputError, which names `place`.
[[nodiscard]] std::vector<std::string> cells_of(std::string_view line, const std::string& place, char separator = ',');

/// What parts the cells of a line of headings: a comma, or the semicolon or tab that spreadsheets also write.
[[nodiscard]] char separator_of(std::string_view headings);

}  // namespace warpsmith::agents
