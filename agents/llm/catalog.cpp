#include "agents/llm/catalog.hpp"

#include "agents/llm/provider_kinds.hpp"
#include "agents/llm/wire_format.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::llm {
namespace {

constexpr std::string_view catalog_file = "configs/models.toml";

void read(const TomlValue& value, std::string& text) { text = value.text(); }
void read(const TomlValue& value, bool& flag) { flag = value.boolean(); }

void read(const TomlValue& value, std::vector<std::string>& texts) {
  texts.clear();
  for (const TomlValue& element : value.is_array() ? value.elements() : std::vector{value}) {
    texts.push_back(element.text());
  }
}

void read(const TomlValue& value, std::map<std::string, std::string>& texts) {
  texts.clear();
  for (const TomlValue& entry : value.entries()) texts[entry.key()] = entry.text();
}

void read(const TomlValue& value, const WireFormat*& wire) {
  std::vector<std::string> names;
  for (const WireFormat* format : wire_formats) {
    if (format->name == lower_case(value.text())) {
      wire = format;
      return;
    }
    names.emplace_back(format->name);
  }
  value.fail("unknown wire format `" + value.text() + "`", suggestion(value.text(), names));
}

/// Changes only the fields that the table has.
void update_preset(const TomlValue& table, Preset& preset) {
  std::vector<std::string> keys;
  const auto update = [&](const char* key, auto& field) {
    keys.emplace_back(key);
    if (const TomlValue* value = table.find(key)) read(*value, field);
  };
  update("wire", preset.wire);
  update("base_url", preset.base_url);
  update("base_url_env", preset.base_url_env);
  update("key_env", preset.key_env);
  update("key_header", preset.key_header);
  update("key_optional", preset.key_optional);
  update("self_hosted", preset.self_hosted);
  update("cuts_prompts", preset.cuts_prompts);
  update("fallback", preset.fallback);
  update("limit_field", preset.limit_field);
  update("cache_key_field", preset.cache_key_field);
  update("cache_marks", preset.cache_marks);
  update("headers", preset.headers);
  update("reasoning", preset.reasoning);
  table.allow_only(keys);
  preset.fallback = lower_case(preset.fallback);
  if (preset.wire == nullptr) read(table.at("wire"), preset.wire);
}

void add_file(const Path& file, Catalog& catalog) {
  const TomlValue root = TomlValue::read(file);
  root.check_format(1);
  root.allow_only({"format", "providers", "prices"});
  if (const TomlValue* providers = root.find("providers")) {
    for (const TomlValue& table : providers->entries()) {
      const std::string name = lower_case(table.key());
      if (find_local_provider(name) != nullptr) table.fail("`" + name + "` is built in", "give yours another name");
      update_preset(table, catalog.presets[name]);
    }
    for (const TomlValue& table : providers->entries()) {
      const TomlValue* fallback = table.find("fallback");
      if (fallback != nullptr && !fallback->text().empty() && !catalog.presets.contains(lower_case(fallback->text()))) {
        fallback->fail("unknown provider `" + fallback->text() + "`", "name one that has a table under [providers]");
      }
    }
  }
  if (const TomlValue* prices = root.find("prices")) {
    for (const TomlValue& table : prices->entries()) catalog.prices[lower_case(table.key())] = Price::read(table);
  }
}

}  // namespace

Catalog Catalog::shipped() {
  Catalog catalog;
  add_file(shipped_folder() / catalog_file, catalog);
  return catalog;
}

Catalog Catalog::load() {
  Catalog catalog = shipped();
  if (const Path own = config_folder() / catalog_file; std::filesystem::exists(own)) add_file(own, catalog);
  return catalog;
}

std::optional<Price> Catalog::price_of(const std::string& provider, const std::string& model) const {
  auto found = prices.find(lower_case(provider + "/" + model));
  // The vendor does not bill for its model's weights on one's own server.
  if (found == prices.end() && !presets.at(provider).self_hosted) found = prices.find(lower_case(model));
  return found == prices.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace warpsmith::llm
