#include "src/cluster/packed_task.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "harness/base/folders.hpp"
#include "harness/base/paths.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/include_scope.hpp"
#include "harness/evaluation_json.hpp"
#include "harness/task/named_paths.hpp"
#include "src/cluster/protocol.hpp"
#include "src/cluster/task_code.hpp"

namespace warpsmith::cluster {

namespace fs = std::filesystem;

namespace {

/// The files with these endings below a folder that are not hidden. The folder may be a home folder, so there is a
/// limit.
void add_all_named(const std::set<std::string>& endings, const Path& folder, FileTree& tree) {
  constexpr std::size_t most_entries = 20'000;
  constexpr std::size_t most_bytes = 64 << 20;
  std::size_t entries = 0;
  std::size_t bytes = 0;
  std::error_code unreadable;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, unreadable);
       entry != fs::recursive_directory_iterator() && ++entries < most_entries; entry.increment(unreadable)) {
    const Path& path = entry->path();
    if (path.filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (endings.contains(lower_case(path.extension().string())) && entry->is_regular_file(unreadable)) {
      if ((bytes += entry->file_size(unreadable)) > most_bytes) return;
      tree.files.try_emplace(tree.walk(path), read_file(path));
    }
  }
}

/// Adds what one file includes, directly or not, as the compilers will look for it.
class HeaderCollector {
 public:
  /// A candidate gets only what is in plain sight, and nothing that `packed` has.
  HeaderCollector(const std::vector<Path>& folders, FileTree& tree, const std::set<Path>* packed = nullptr)
      : folders_(folders), tree_(tree), packed_(packed) {
    std::ranges::copy_if(folders, std::back_inserter(own_folders_), std::not_fn(is_toolchain_folder));
  }

  void add(const std::string& source) {
    // A task's own file may include more, by the rule that the judge applies.
    if (packed_ == nullptr) {
      for (const SourceFile& header : local_headers(source, own_folders_)) allowed_.insert(header.path);
    }
    follow(includes_of(plainly_spelled(plain_text(source))), folders_.front());
    if (!has_computed_include_ || packed_ != nullptr) return;
    for (const Path& folder : own_folders_)
      add_all_named({".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl"}, folder, tree_);
  }

 private:
  void follow(const std::vector<Include>& includes, const Path& beside) {
    for (const Include& include : includes) {
      has_computed_include_ = has_computed_include_ || include.name.empty();
      const Path header = include.name.empty() ? Path() : find_header(include, beside, own_folders_);
      if (header.empty() || !fs::is_regular_file(header)) continue;
      if (!allowed_.contains(header) && !is_in_plain_sight(header, own_folders_)) continue;
      if (include.name.starts_with('/')) {
        if (packed_ != nullptr) continue;
        throw InputError(fmt::format(
            "the task includes {} by its whole path, which leads nowhere on a worker\nhelp: name its folder with -I",
            include.name));
      }
      note_way_to(header, include.name, beside);
      if ((packed_ != nullptr && packed_->contains(header)) || !followed_.insert(header).second) continue;
      const std::string& text = tree_.files.try_emplace(header, read_file(header, max_header_bytes)).first->second;
      follow(includes_of_header(text), header.parent_path());
    }
  }

  void note_way_to(const Path& header, const std::string& name, const Path& beside) {
    std::vector<Path> searched = own_folders_;
    searched.push_back(beside);
    std::error_code missing;
    for (const Path& folder : searched) {
      if (folder / name != header && fs::canonical(folder / name, missing) == header) tree_.walk(folder / name);
    }
  }

  const std::vector<Path>& folders_;
  std::vector<Path> own_folders_;
  FileTree& tree_;
  const std::set<Path>* packed_;
  std::set<Path> allowed_;
  std::set<Path> followed_;
  bool has_computed_include_ = false;
};

/// Where the task holds a file's text, that counts, so that editing the file during a run changes nothing.
FileTree tree_of(const Task& task, const Path& task_file) {
  FileTree tree;
  const Path folder = task_file.parent_path();
  const auto add_text = [&](const SourceFile& file) { tree.files.try_emplace(tree.walk(file.path), file.text); };
  const auto add_saved = [&](const Path& path) {
    if (const Path real = tree.walk(path); !tree.files.contains(real)) tree.files[real] = read_file(real);
  };
  add_text({task_file, task.definition});
  if (fs::exists(task.baseline.path)) add_text(task.baseline);
  if (task.reference) add_text(*task.reference);
  for (const Rival& rival : task.rivals) add_text(rival.source);
  for (const std::string& name : paths_named_in(task.definition, task_file).files) add_saved(path_meant(folder, name));
  for (const Path& name : task.data_files) add_saved(folder / name);
  for (const std::string& flag : task.compile_flags) {
    if (flag.starts_with("-I")) tree.walk(flag.substr(2));
  }
  for (const SourceFile& file : code_of(task)) HeaderCollector(include_folders(task, file), tree).add(file.text);
  if (task.has_python_reference() && task.may_run_python) {
    add_all_named({".py"}, fs::absolute(task.reference->path).parent_path(), tree);
  }
  return tree;
}

/// The text of the emulated device's description, unless it is one that every worker has.
std::string own_description(const DeviceChoice& device) {
  const Path file = device.emulated.ends_with(".toml")
                        ? Path(device.emulated)
                        : config_folder() / "configs/devices" / (lower_case(device.emulated) + ".toml");
  return !device.gpu && fs::exists(file) ? read_file(file) : "";
}

}  // namespace

PackedTask::PackedTask(const TaskRequest& request, const Task& task, const DeviceChoice& device,
                       const PoolOptions& options)
    : include_folders_(include_folders(task, task.baseline)) {
  const Path file = fs::absolute(request.file);
  FileTree tree = tree_of(task, file);
  for (const auto& [path, bytes] : tree.files) packed_.insert(path);
  // The loader takes `..` out of this path by its name alone, and so must the way to it.
  TaskRequest sent = request;
  sent.file = file == file.lexically_normal() ? file : tree.walk(file.parent_path()) / file.filename();
  Json object{{"tree", tree.to_json()},
              {"request", task_request_to_json(sent)},
              {"run_python", request.run_python},
              {"baseline", task.baseline.text},
              {"emulated", device.emulated},
              {"description", own_description(device)},
              {"max_memory_bytes", device.max_memory_bytes.value_or(0)},
              {"max_kernel_seconds", device.max_kernel_seconds.value_or(0)},
              {"time_limit", options.time_limit.count()},
              {"also_timed", Json::array()}};
  for (const Axes& axes : options.also_timed) object["also_timed"].push_back(axes_to_json(axes));
  bytes_ = encode(object);
}

FileTree PackedTask::further_headers(const std::string& source) const {
  FileTree tree;
  HeaderCollector(include_folders_, tree, &packed_).add(source);
  return tree;
}

}  // namespace warpsmith::cluster
