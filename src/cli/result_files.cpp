#include "src/cli/result_files.hpp"

#include "harness/base/confinement.hpp"
#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/header_marks.hpp"
#include "harness/compile/line_diff.hpp"
#include "harness/compile/missing_headers.hpp"
#include "knowledge_base/diff.hpp"
#include "src/files/destinations.hpp"

namespace warpsmith::cli {
namespace {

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

void require_not_an_input(const Path& output, const Task& task, const std::string& given_as) {
  std::vector<Path> inputs{task.file, task.baseline.path};
  inputs.insert(inputs.end(), task.editable.begin(), task.editable.end());
  if (task.reference) inputs.push_back(task.reference->path);
  for (const Rival& rival : task.rivals) inputs.push_back(rival.source.path);
  for (const Path& name : task.data_files) inputs.push_back(task.file.parent_path() / name);
  for (const Path& input : inputs) {
    if (!std::filesystem::exists(input) || !is_same_file(input, output)) continue;
    throw InputError(given_as + " would overwrite " + output.string() +
                     ", a file of the task\nhelp: name another place");
  }
}

ResultWriter::ResultWriter(const Task& task, Path output)
    : output_(std::move(output)),
      source_folder_(std::filesystem::weakly_canonical(std::filesystem::absolute(task.baseline.path)).parent_path()),
      source_file_(task.baseline.path) {
  require_writable_file(output_, "-o");
  if (is_named_as_patch(output_) && !task.has_kernel) {
    throw InputError("-o " + output_.string() + ": the task has no file to patch yet; give the name of a .cu file");
  }
  if (!task.editable.empty() || is_named_as_patch(output_)) files_.emplace(task);
  if (!is_same_file(output_, task.baseline.path)) {
    require_not_an_input(output_, task, "-o");
  } else if (!task.editable.empty()) {
    throw InputError("-o " + output_.string() +
                     ": the task has editable headers, so its result is a patch\nhelp: pass -o fast.patch, and then "
                     "run `git apply` on it");
  }
}

ResultFiles ResultWriter::write(const std::string& source, const Path& run_folder) const {
  ResultFiles written{run_folder / "best.cu"};
  write_file(written.output, in_encoding_of(source_file_, source));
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
  write_file(output_, gets_patch ? patch : in_encoding_of(source_file_, without_header_marks(source)));
  written.output = output_;
  if (gets_patch) written.patch = output_;
  return written;
}

}  // namespace warpsmith::cli
