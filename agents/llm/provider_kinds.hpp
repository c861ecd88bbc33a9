#pragma once

#include <array>
#include <memory>
#include <string>

#include "agents/llm/catalog.hpp"
#include "agents/llm/provider.hpp"

namespace warpsmith::llm {

/// What a provider is made from.
struct ProviderSpec {
  const ModelChoice& choice;
  const Catalog& catalog;
  std::string provider;  ///< Before the first slash of `choice.model`, in lower case.
  std::string name;      ///< After it: a model, a program or a folder.
};

[[nodiscard]] std::unique_ptr<Provider> make_http_provider(const ProviderSpec& spec);
[[nodiscard]] std::unique_ptr<Provider> make_command_provider(const ProviderSpec& spec);
[[nodiscard]] std::unique_ptr<Provider> make_mailbox_provider(const ProviderSpec& spec);

/// A provider that is not reached over HTTP. Those that are have their table in configs/models.toml.
struct LocalProvider {
  std::string_view name;
  std::string_view argument;  ///< What follows the slash, as a help text shows it.

  /// Null if only `optimize` can make it.
  std::unique_ptr<Provider> (*make)(const ProviderSpec&) = nullptr;

  // See the functions of these names in provider.hpp.
  std::string_view needs_trust_to_name;
  std::string_view reason_not_to_test;
};

inline constexpr std::array local_providers{
    LocalProvider{"command", "PROGRAM", make_command_provider, "a program", ""},
    LocalProvider{"mailbox", "DIR", make_mailbox_provider, "", "is answered by you"},
    LocalProvider{"replay", "RUN", nullptr, "a recording", ""},
};

/// Null if there is none of this name.
[[nodiscard]] const LocalProvider* find_local_provider(std::string_view name);

}  // namespace warpsmith::llm
