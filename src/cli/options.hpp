#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "src/cli/flags.hpp"

namespace warpsmith::llm {
class Purse;
}

namespace warpsmith::cluster {
class Client;
}

namespace warpsmith::cli {

/// The shared flags that were given, by section, as in "--seed=7".
struct GivenFlags {
  std::vector<std::string> common;
  std::vector<std::string> judging;
  std::vector<std::string> models;
  std::vector<std::string> search;
};

/// The command line, as typed. What it leaves empty comes from the settings files.
struct Options {
  std::string command_line;  ///< Quoted for a shell.
  std::string task;
  std::string file;                ///< The candidate.
  std::vector<std::string> files;  ///< To compare.
  std::string saved_case;
  std::string run;
  bool quiet = false;

  std::optional<std::string> device;
  std::optional<std::uint64_t> seed;
  std::optional<int> jobs;
  std::optional<std::string> max_memory;
  std::optional<std::string> require;
  std::optional<std::string> nats;
  std::optional<std::string> nats_wait;
  std::vector<std::string> sizes;
  std::vector<std::string> include_folders;
  std::vector<std::string> macros;
  std::string launcher;
  std::string compile_commands;
  bool run_python = false;
  bool nvcc = false;
  bool rivals = false;
  bool allow_unconfined = false;

  std::string output;
  std::vector<std::string> models;
  std::optional<std::string> base_url;
  std::optional<std::string> api_key_env;
  std::optional<std::string> reasoning_effort;
  std::optional<int> max_output_tokens;
  std::optional<std::string> max_call_time;
  std::optional<std::string> provider_wait;
  std::optional<std::string> strategy;
  std::optional<int> max_candidates;
  std::optional<int> max_tunings;
  std::optional<std::string> max_time;
  std::optional<double> max_cost;
  std::optional<int> max_calls;
  std::optional<int> plateau;
  std::vector<std::string> hints;
  bool fresh = false;
  std::vector<std::string> planner_models;
  std::vector<std::string> coder_models;
  std::vector<std::string> verifier_models;

  bool force = false;
  GivenFlags given;

  /// One for the whole command, so that a task's draft and its search share --max-cost. `resolve_settings` makes it.
  mutable std::shared_ptr<llm::Purse> purse;
  mutable std::optional<double> draft_cost_usd = 0;  ///< Of the tasks that models have drafted. Empty if unknown.

  std::shared_ptr<cluster::Client> cluster;  ///< One connection, if `nats` is given.

  [[nodiscard]] bool names_model() const {
    return !(models.empty() && planner_models.empty() && coder_models.empty() && verifier_models.empty());
  }
};

// The flags that several commands share.
void declare_common(Flags& command, Options& options);
void declare_judging(Flags& command, Options& options);
void declare_file_flags(Flags& command, Options& options);
void declare_task(Flags& flags, Options& options);  ///< With the two above.
void declare_nvcc(Flags& flags, Options& options);
void declare_candidate(Flags& flags, Options& options);  ///< With the two above.
void declare_model(Flags& command, Options& options);
void declare_allow_unconfined(Flags& flags, Options& options);
void declare_force(Flags& flags, Options& options, const char* help);

}  // namespace warpsmith::cli
