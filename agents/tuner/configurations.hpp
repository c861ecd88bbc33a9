#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/base/files.hpp"

namespace warpsmith::agents {

/// Macros' names, each with its value.
using Configuration = std::vector<std::pair<std::string, std::string>>;

/// Configurations as the user gave them: a column for each name, and a row for each configuration.
struct ConfigurationTable {
  std::vector<std::string> names;
  std::vector<std::vector<std::string>> rows;  ///< An empty cell leaves its macro as the file has it.
};

/// Reads CSV with the names in its first line. Throws InputError.
[[nodiscard]] ConfigurationTable read_configurations(const Path& file);

/// Each row of `table` with every combination of the values in `lists`, such as "TILE=16,32". Throws InputError.
[[nodiscard]] ConfigurationTable crossed_with(ConfigurationTable table, std::span<const std::string> lists);

/// One line of CSV, with its line end.
[[nodiscard]] std::string csv_line(std::span<const std::string> cells);

/// The source with these values. Its own `#define`s and integer constants of those names are changed where they
/// stand; other names, and those that a flag defines, are defined in new lines at the top.
[[nodiscard]] std::string configured(std::string_view source, const Configuration& configuration,
                                     std::span<const std::string> compile_flags);

/// "TILE=16 UNROLL=4".
[[nodiscard]] std::string configuration_text(const Configuration& configuration);

}  // namespace warpsmith::agents
