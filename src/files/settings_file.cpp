#include "src/files/settings_file.hpp"

#include <fmt/core.h>

#include "harness/base/error.hpp"
#include "harness/device_choice.hpp"
#include "src/files/typed_values.hpp"

namespace warpsmith {

void check_settings_keys(const TomlValue& file, std::vector<std::string> keys) {
  file.check_format(1);
  // The complaint about an unknown key would quote the line.
  if (file.find("api_key") != nullptr) {
    file.fail("`api_key` is set, but keys come only from the environment",
              "remove it, and name its variable in `api_key_env`");
  }
  keys.emplace_back("format");
  file.allow_only(keys);
}

void read_text_at(const TomlValue& table, std::string_view key, const std::function<void(const std::string&)>& read) {
  const TomlValue* value = table.find(key);
  if (value == nullptr) return;
  const std::string text = value->is_text() ? value->text() : fmt::format("{}", value->number());
  try {
    read(text);
  } catch (const InputError& error) {
    value->fail(error.what());
  }
}

std::string text_in(const TomlValue& table, std::string_view key) {
  const TomlValue* value = table.find(key);
  return value == nullptr ? "" : value->text();
}

std::vector<std::string> texts_in(const TomlValue& table, std::string_view key) {
  const TomlValue* value = table.find(key);
  if (value == nullptr) return {};
  if (!value->is_array()) return {value->text()};
  std::vector<std::string> texts;
  texts.reserve(value->elements().size());
  for (const TomlValue& each : value->elements()) texts.push_back(each.text());
  return texts;
}

std::optional<int> count_in(const TomlValue& table, std::string_view key, int least, int most) {
  const TomlValue* value = table.find(key);
  if (value == nullptr) return std::nullopt;
  if (value->integer() < least || value->integer() > most) {
    value->fail(fmt::format("{} must be from {} to {}", key, least, most));
  }
  return static_cast<int>(value->integer());
}

std::optional<std::uint64_t> seed_in(const TomlValue& table) {
  const TomlValue* seed = table.find("seed");
  if (seed == nullptr) return std::nullopt;
  if (seed->integer() < 0) seed->fail("seed must be zero or more");
  return seed->integer();
}

std::string device_in(const TomlValue& value) {
  std::string device = device_spelling(value.text());
  if (device == "auto" || device == "gpu" || device.starts_with("gpu:")) return device;
  try {
    static_cast<void>(choose_device(device));
  } catch (const InputError& error) {
    value.fail(error.what());
  }
  return device;
}

}  // namespace warpsmith
