#pragma once

#include "agents/llm/provider.hpp"
#include "agents/search/settings.hpp"
#include "src/cli/options.hpp"

namespace warpsmith::cli {

inline constexpr int most_jobs = 256;

struct Settings {
  std::string device = "auto";  ///< As `device_spelling` gives it.
  std::uint64_t seed = 1;
  int jobs = 1;
  std::optional<std::uint64_t> max_memory_bytes;
  bool require_measured = false;
  std::vector<llm::ModelChoice> models;  ///< One for each model and role; none to tune only.
  SearchSettings search;
  std::shared_ptr<llm::Purse> purse;         ///< The command's.
  std::shared_ptr<cluster::Client> cluster;  ///< The command's. Null unless evaluations go to other machines.
};

/// Flags, then warpsmith.toml in the working folder, then config.toml in the config folder. Throws InputError.
/// For a run that is resumed, its `stored_search` settings stand above the files, and it has spent `spent_usd`.
[[nodiscard]] Settings resolve_settings(const Options& options, const std::string& stored_search = "",
                                        double spent_usd = 0);

/// Whether `--require` asks for measured times. Throws InputError.
[[nodiscard]] bool parse_requirement(const std::string& text);

}  // namespace warpsmith::cli
