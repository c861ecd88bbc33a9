#include "src/cluster/task_paths.hpp"

#include "harness/base/text.hpp"
#include "harness/base/toml_value.hpp"

namespace warpsmith::cluster {
namespace {

std::vector<std::string> texts_at(const TomlValue& table, std::string_view key) {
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
    std::ranges::copy(texts_at(table, key), std::back_inserter(named.files));
  };
  for (const char* key : {"source", "reference", "editable"}) add_files(root, key);
  if (const TomlValue* rivals = root.find("rivals")) {
    for (const TomlValue& rival : rivals->entries()) add_files(rival, "source");
  }
  for (const std::string& flag : texts_at(root, "compile_flags")) {
    if (flag.starts_with("-I")) named.include_folders.emplace_back(trim(std::string_view(flag).substr(2)));
  }
  return named;
}

std::vector<SourceFile> code_of(const Task& task) {
  std::vector<SourceFile> files{{task.baseline.path, task.baseline.text + "\n" + task.code()}};
  if (task.reference && !task.has_python_reference()) {
    files.push_back({task.reference->path, task.reference->text + "\n" + task.code()});
  }
  for (const Rival& rival : task.rivals) files.push_back(rival.source);
  return files;
}

bool is_toolchain_folder(const Path& real_folder) {
  std::error_code unreadable;
  const auto is_cudas = [&](const Path& folder) {
    return folder != "/usr/include" && std::filesystem::exists(folder / "crt/host_defines.h", unreadable);
  };
  return real_folder == "/usr/include" || is_cudas(real_folder) || is_cudas(real_folder.parent_path());
}

}  // namespace warpsmith::cluster
