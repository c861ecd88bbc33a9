#pragma once

#include <string>
#include <vector>

#include "agents/llm/catalog.hpp"
#include "agents/llm/provider.hpp"

namespace warpsmith::llm {

/// Where requests go, and with which key.
struct Endpoint {
  std::string base_url;
  bool is_overridden = false;  ///< The base URL is not the preset's.
  std::string url;
  std::string shown_url;  ///< Without the password or query that it may have.
  std::string key;        ///< Empty if none is sent.
  std::string key_variable;
  std::vector<std::string> headers;

  /// From the user's choice, else the environment, else the preset. Throws InputError.
  [[nodiscard]] static Endpoint resolve(const Preset& preset, const ModelChoice& choice);

  /// What the server said, fit for a message, and without any key or the secret parts of the URL.
  [[nodiscard]] std::string quoted(std::string text) const;
};

}  // namespace warpsmith::llm
