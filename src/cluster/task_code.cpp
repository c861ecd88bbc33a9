#include "src/cluster/task_code.hpp"

namespace warpsmith::cluster {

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
