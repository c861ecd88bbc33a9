#pragma once

#include <string>
#include <vector>

#include "src/cli/flags.hpp"

namespace warpsmith::cli {

/// A flag, or an argument that goes by its position.
struct Parameter {
  std::vector<std::string> names;  ///< "-o" and "--output", or "TASK".
  std::string type;                ///< The value's name, or its choices as a|b. Empty for a flag that takes none.
  std::string help;
  std::string section;
  bool is_positional = false;
  bool is_required = false;
  bool repeats = false;

  bool operator==(const Parameter&) const = default;
};

/// What `--help` shows of the program or of one command, as data for completions and the man page.
struct Usage {
  std::string name;
  std::string summary;
  std::string examples;
  std::vector<Parameter> parameters;
  std::vector<Usage> commands;
};

[[nodiscard]] Usage usage_of(const CLI::App& command);

}  // namespace warpsmith::cli
