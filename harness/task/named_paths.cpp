#include "harness/task/named_paths.hpp"

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/base/toml_value.hpp"

namespace warpsmith {
namespace {

std::vector<std::string> texts_under_key(const TomlValue& table, std::string_view key) {
  const TomlValue* value = table.find(key);
  if (value == nullptr) return {};
  if (value->is_text()) return {value->text()};
  std::vector<std::string> texts;
  for (const TomlValue& element : value->elements()) texts.push_back(element.text());
  return texts;
}

}  // namespace

NamedPaths paths_named_in(const std::string& definition, const Path& file) {
  const TomlValue root = TomlValue::parse(definition, file.string());
  NamedPaths named;
  const auto add_files = [&](const TomlValue& table, std::string_view key) {
    std::ranges::copy(texts_under_key(table, key), std::back_inserter(named.files));
  };
  for (const char* key : {"source", "reference", "editable"}) add_files(root, key);
  if (const TomlValue* rivals = root.find("rivals")) {
    for (const TomlValue& rival : rivals->entries()) add_files(rival, "source");
  }
  for (const std::string& flag : texts_under_key(root, "compile_flags")) {
    if (flag.starts_with("-I")) named.include_folders.emplace_back(trim(std::string_view(flag).substr(2)));
  }
  return named;
}

}  // namespace warpsmith
