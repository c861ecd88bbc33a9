#pragma once

#include <string>
#include <vector>

#include "agents/llm/catalog.hpp"
#include "agents/llm/provider.hpp"

namespace warpsmith::llm {

/// Where requests go, and with which key.
struct Endpoint {
  std::string url;
  std::string shown_url;  ///< Without the password or query that it may have.
  std::string key;        ///< Empty if none is sent.
  std::string key_variable;
  std::vector<std::string> headers;

  /// From the user's choice, else the environment, else the preset. Throws InputError.
  [[nodiscard]] static Endpoint resolve(const Preset& preset, const ModelChoice& choice);
};

}  // namespace warpsmith::llm
