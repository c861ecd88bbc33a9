#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agents/llm/price.hpp"

namespace warpsmith::llm {

struct WireFormat;

/// How to reach one HTTP provider. docs/models.md describes the fields.
struct Preset {
  const WireFormat* wire = nullptr;
  std::string base_url;
  std::string base_url_env;
  std::vector<std::string> key_env;
  std::string key_header;
  bool key_optional = false;
  bool self_hosted = false;
  bool cuts_prompts = false;
  std::string fallback;
  std::string limit_field;
  std::string cache_key_field;
  std::vector<std::string> cache_marks;
  std::map<std::string, std::string> headers;
  std::map<std::string, std::string> reasoning;
};

/// The shipped configs/models.toml, with the user's own laid over it.
struct Catalog {
  std::map<std::string, Preset> presets;  ///< By lower-case name, as are the prices.
  std::map<std::string, Price> prices;

  /// Throws InputError.
  [[nodiscard]] static Catalog load();
  [[nodiscard]] static Catalog shipped();

  [[nodiscard]] std::optional<Price> price_of(const std::string& provider, const std::string& model) const;
};

}  // namespace warpsmith::llm
