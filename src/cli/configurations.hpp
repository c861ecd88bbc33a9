#pragma once

#include "agents/tuner/configurations.hpp"
#include "harness/task/task.hpp"
#include "src/cli/commands.hpp"

namespace warpsmith::cli {

/// --configs and --space, which `profile` and `optimize` share.
struct ConfigurationFlags {
  std::string list;
  std::vector<std::string> spaces;

  void declare(Flags& flags);
  [[nodiscard]] bool are_given() const { return !list.empty() || !spaces.empty(); }
};

struct Configurations {
  agents::ConfigurationTable table;
  std::vector<agents::Configuration> settings;  ///< For each row, its columns that the code mentions.
};

/// Warns of columns that `file` and its headers never mention, which may be notes or may be typing errors.
/// Throws InputError.
[[nodiscard]] Configurations load_configurations(const ConfigurationFlags& flags, const Task& task,
                                                 const SourceFile& file, Console& console);

/// The flags with which `profile` models times and verifies nothing.
struct UnverifiedProfile {
  ConfigurationFlags configurations;
  std::string csv;
  bool unverified = false;

  void declare(Flags& command);
  [[nodiscard]] bool is_asked() const { return unverified || configurations.are_given() || !csv.empty(); }
  [[nodiscard]] Exit run(const Invocation& invocation) const;
};

}  // namespace warpsmith::cli
