#include "src/cli/result_files.hpp"

#include <unistd.h>

#include "harness/base/confinement.hpp"
#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/header_marks.hpp"
#include "harness/compile/missing_headers.hpp"
#include "knowledge_base/diff.hpp"

namespace warpsmith::cli {
namespace {

void require_writable(const Path& output) {
  if (std::filesystem::is_directory(output) || !output.has_filename()) {
    throw InputError("-o " + output.string() + " is a folder; give the name of a file");
  }
  Path existing = std::filesystem::absolute(output).parent_path();
  while (!std::filesystem::exists(existing)) existing = existing.parent_path();
  if (std::filesystem::is_other(output)) return;
  if (!std::filesystem::is_directory(existing) || access(existing.c_str(), W_OK) != 0) {
    throw InputError("-o " + output.string() + ": cannot write in " + existing.string());
  }
}

bool is_named_as_patch(const Path& file) {
  const std::string extension = lower_case(file.extension().string());
  return extension == ".patch" || extension == ".diff";
}

/// The repository's root. Outside one, the nearest folder above the source that holds all the files.
Path root_for(const std::vector<ChangedFile>& changes, const Path& source_folder) {
  Path root = repository_of(source_folder);
  if (root.empty()) root = source_folder;
  for (const ChangedFile& change : changes) {
    while (!is_within(change.path, root)) root = root.parent_path();
  }
  return root;
}

}  // namespace

ResultWriter::ResultWriter(const Task& task, Path output)
    : output_(std::move(output)),
      source_folder_(std::filesystem::weakly_canonical(std::filesystem::absolute(task.baseline.path)).parent_path()) {
  if (!output_.empty()) require_writable(output_);
  if (is_named_as_patch(output_) && !task.has_kernel) {
    throw InputError("-o " + output_.string() + ": the task has no file to patch yet; give the name of a .cu file");
  }
  if (!task.editable.empty() || is_named_as_patch(output_)) files_.emplace(task);
  if (task.editable.empty()) return;
  std::vector<Path> inputs = task.editable;
  inputs.push_back(task.baseline.path);
  for (const Path& input : inputs) {
    if (std::error_code missing; !std::filesystem::equivalent(input, output_, missing)) continue;
    throw InputError("-o " + output_.string() +
                     ": the task has editable headers, so its result is a patch\nhelp: pass -o fast.patch, and then "
                     "run `git apply` on it");
  }
}

ResultFiles ResultWriter::write(const std::string& source, const Path& run_folder) const {
  ResultFiles written{run_folder / "best.cu"};
  write_file(written.output, source);
  std::string patch;
  if (files_) {
    const std::vector<ChangedFile> changes = files_->changes_for(source);
    written.patch_root = root_for(changes, source_folder_);
    for (const auto& [path, before, after] : changes)
      patch += git_patch(path.lexically_relative(written.patch_root).string(), before, after);
    written.output = written.patch = run_folder / "best.patch";
    write_file(written.patch, patch);
  }
  if (output_.empty()) return written;
  // With its headers inside it, the result is a drop-in file too.
  const bool gets_patch = files_ && lower_case(output_.extension().string()) != ".cu";
  write_file(output_, gets_patch ? patch : without_header_marks(source));
  written.output = output_;
  if (gets_patch) written.patch = output_;
  return written;
}

}  // namespace warpsmith::cli
