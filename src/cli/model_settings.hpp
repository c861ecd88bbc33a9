#pragma once

#include <map>

#include "agents/llm/provider.hpp"
#include "harness/base/toml_value.hpp"
#include "src/cli/options.hpp"

namespace warpsmith::cli {

/// Gathers what the settings files and the flags say of models, in that order. Everything throws InputError.
class ModelSettings {
 public:
  /// The working folder may be someone else's repository, which must not choose where code or keys go, or what runs.
  enum class Source { config, working_folder, flag };

  [[nodiscard]] static std::vector<std::string> keys();

  void read(const TomlValue& file, Source source);
  void take(const Options& options);

  /// One for each model and role.
  [[nodiscard]] std::vector<llm::ModelChoice> choices() const;

 private:
  struct Named {
    std::string model;
    std::string role;
    Source source;
  };

  struct Address {
    std::string base_url;
    std::string api_key_env;

    [[nodiscard]] bool is_empty() const { return base_url.empty() && api_key_env.empty(); }

    /// A key that was given for one server does not follow to another.
    void overlay(const Address& other);
  };

  /// What may be said of all models, or of one.
  struct Details {
    Address address;
    std::optional<std::string> reasoning_effort;
    std::optional<int> max_output_tokens;

    void read(const TomlValue& table, Source source);
  };

  void name(const std::string& role, const std::vector<std::string>& models, Source source);
  [[nodiscard]] Details own_details(const std::string& model) const;

  /// Those of `models` that an address is meant for, which are all of one provider.
  [[nodiscard]] std::vector<Named> models_for_address(const Address& address, std::vector<Named> models,
                                                      const char* where) const;
  [[nodiscard]] std::string provider_of_configured_address() const;
  [[nodiscard]] std::vector<Named> models_for_flagged_address() const;

  std::vector<Named> named_;
  std::vector<Named> configured_;  ///< By the user's own file, even if they were replaced since.
  Details in_files_;
  Details in_flags_;
  std::map<std::string, Details> by_model_;  ///< In lower case.
  llm::Limits limits_;
};

}  // namespace warpsmith::cli
