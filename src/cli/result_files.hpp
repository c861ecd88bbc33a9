#pragma once

#include <optional>
#include <string>

#include "harness/compile/editable.hpp"

namespace warpsmith::cli {

/// Where a search's result was written.
struct ResultFiles {
  Path output;
  Path patch;       ///< Empty if there is none; may be the output.
  Path patch_root;  ///< Where `git apply` takes it.
};

/// Throws InputError if `output` is one of the task's files. `given_as` is the flag or key that led to it.
void require_not_an_input(const Path& output, const Task& task, const std::string& given_as);

/// Writes a run's result: one file, or a patch if the task has editable headers or `-o` names one.
class ResultWriter {
 public:
  /// Before the search, so that no time or money is spent on a result that cannot be written, and so that the patch is
  /// against the files that were judged. `output` may be empty, or the task's source. Throws InputError.
  ResultWriter(const Task& task, Path output);

  /// The run's folder always gets a copy, and first, so that trouble with `-o` loses nothing.
  [[nodiscard]] ResultFiles write(const std::string& source, const Path& run_folder) const;

 private:
  Path output_;
  std::optional<EditableFiles> files_;
  Path source_folder_;
  Path source_file_;
};

}  // namespace warpsmith::cli
