#include "src/score/corpus.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <set>
#include <sstream>

#include "agents/text_template.hpp"
#include "harness/base/confinement.hpp"
#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/paths.hpp"
#include "harness/base/text.hpp"
#include "harness/task/task_file.hpp"

namespace warpsmith::score {
namespace {

namespace fs = std::filesystem;

/// Lists a folder and those below it, as they are reached. `above` holds the real paths on the way to it.
void list_folders(const Path& folder, std::vector<Path> above, std::vector<Path>& found) {
  std::error_code unreadable;
  found.push_back(folder);
  above.push_back(fs::weakly_canonical(folder, unreadable));
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
    if (!entry.is_directory(unreadable) || entry.path().filename().string().starts_with('.')) continue;
    const Path real = fs::weakly_canonical(entry, unreadable);
    // What a link within the corpus leads to is met anyway.
    const auto is_met = [&](const Path& other) { return is_within(other, real) || is_within(real, above.front()); };
    if (!entry.is_symlink(unreadable) || std::ranges::none_of(above, is_met)) list_folders(entry, above, found);
  }
}

std::vector<Path> folders_under(const Path& root) {
  std::vector<Path> folders;
  list_folders(root, {}, folders);
  return folders;
}

/// One that cannot be looked into may hold a task, and is counted as a broken one.
bool holds_task(const Path& folder) {
  std::error_code unreadable;
  return fs::symlink_status(path_meant(folder, "task.toml"), unreadable).type() != fs::file_type::not_found;
}

CorpusTask task_at(const Path& file, const Path& root) {
  const std::string name = valid_utf8(fs::absolute(file).lexically_normal().parent_path().filename());
  const std::string path = valid_utf8(file.parent_path().lexically_relative(root));
  return {name, path == "." || path.empty() ? name : path, file.lexically_normal()};
}

std::string category_of(const CorpusTask& task) {
  try {
    return load_task(task.file).category;
  } catch (const std::exception&) {
    return {};
  }
}

}  // namespace

std::vector<CorpusTask> find_corpus(const std::string& folder_or_task) {
  Path root = folder_or_task;
  if (root == "tasks" && !fs::exists(root)) root = fs::canonical(shipped_folder() / "tasks");
  if (!fs::is_directory(root)) {
    const Path file = find_task(folder_or_task);
    return {task_at(file, file.parent_path())};
  }
  std::vector<CorpusTask> corpus;
  for (const Path& folder : folders_under(root)) {
    if (holds_task(folder)) corpus.push_back(task_at(path_meant(folder, "task.toml"), root));
  }
  if (corpus.empty()) {
    throw InputError(
        fmt::format("there is no task.toml under {}\nhelp: `warpsmith init FILE.cu` writes one", folder_or_task));
  }
  // The folder itself may be a task, and hold another of its name.
  if (std::ranges::count(corpus, corpus[0].path, &CorpusTask::path) > 1) corpus[0].path = ".";
  std::ranges::sort(corpus, {}, &CorpusTask::path);
  return corpus;
}

std::vector<Path> match_solutions(std::vector<CorpusTask>& corpus, const Path& folder) {
  if (!fs::is_directory(folder)) throw InputError(fmt::format("--solutions {} is not a folder", folder.string()));
  std::error_code unreadable;
  std::set<Path> strays;
  for (const Path& each : folders_under(folder)) {
    for (const fs::directory_entry& entry : fs::directory_iterator(each, unreadable)) {
      if (lower_case(entry.path().extension().string()) == ".cu") strays.insert(entry.path().lexically_normal());
    }
  }
  for (CorpusTask& task : corpus) {
    const std::string& stem = std::ranges::count(corpus, task.name, &CorpusTask::name) == 1 ? task.name : task.path;
    task.solution = Path();
    for (const std::string& name : {task.path + ".cu", task.path + "/kernel.cu", stem + ".cu", stem + "/kernel.cu"}) {
      const Path file = (folder / name).lexically_normal();
      if (!task.solution->empty() || !fs::exists(file, unreadable)) continue;
      task.solution = file;
      // A solution's own folder may hold more.
      std::erase_if(strays, [&](const Path& other) {
        return name.ends_with("/kernel.cu") ? other.parent_path() == file.parent_path() : other == file;
      });
    }
  }
  return {strays.begin(), strays.end()};
}

std::vector<CorpusTask> matching(const std::vector<CorpusTask>& corpus, const std::vector<std::string>& patterns) {
  std::vector<std::vector<std::string>> labels;
  std::vector<std::string> names;
  for (const CorpusTask& task : corpus) {
    labels.push_back({task.name, task.path, category_of(task)});
    names.push_back(task.name);
  }
  std::set<std::size_t> chosen;
  std::istringstream all(join(patterns, ",") + ",");
  for (std::string text; std::getline(all, text, ',');) {
    const std::string pattern(trim(text));
    const auto fits = [&](const std::string& label) {
      return !label.empty() && fnmatch(pattern.c_str(), label.c_str(), FNM_LEADING_DIR | FNM_CASEFOLD) == 0;
    };
    bool fits_any = false;
    for (std::size_t i = 0; i < corpus.size(); ++i) {
      if (std::ranges::none_of(labels[i], fits)) continue;
      chosen.insert(i);
      fits_any = true;
    }
    if (!fits_any)
      throw InputError(
          fmt::format("no task or category fits --only `{}`\nhelp: {}", pattern, suggestion(pattern, names)));
  }
  std::vector<CorpusTask> tasks;
  tasks.reserve(chosen.size());
  for (const std::size_t i : chosen) tasks.push_back(corpus[i]);
  return tasks;
}

Shard Shard::parse(const std::string& text) {
  Shard shard{0, 0};
  const char* end = text.data() + text.size();
  const char* slash = std::from_chars(text.data(), end, shard.index).ptr;
  if (slash != end && *slash == '/' && std::from_chars(slash + 1, end, shard.count).ptr == end && shard.index >= 1 &&
      shard.index <= shard.count) {
    return shard;
  }
  throw InputError(fmt::format("cannot read --shard {}\nhelp: write I/N with I from 1 to N, such as 2/4", text));
}

bool Shard::holds(const std::string& path) const {
  return derive_seed(0, path) % count + 1 == static_cast<std::uint64_t>(index);
}

}  // namespace warpsmith::score
