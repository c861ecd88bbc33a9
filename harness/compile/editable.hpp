#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "harness/task/task.hpp"

namespace warpsmith {

// A task's editable headers stand inside its source, each in the place of its include, between the lines
//
//   #pragma warpsmith begin "kernels/gemm.cuh"
//   #pragma warpsmith end "kernels/gemm.cuh"
//
// That text is an ordinary CUDA file, so all that judges, tunes, caches or stores a candidate takes one string.

/// Puts them into `task.baseline.text`. Throws InputError for one that cannot stand there.
void join_editable_headers(Task& task);

/// A file of the user's that stands in for the task's own, with the editable headers that it includes.
[[nodiscard]] std::string as_candidate(const Task& task, std::string_view text);

/// The user's headers that define a kernel which the call reaches, if they can be editable and are not yet.
[[nodiscard]] std::vector<Path> kernel_headers(const Task& task);

struct ChangedFile {
  Path path;
  std::string before;  ///< The bytes as saved.
  std::string after;
};

/// A task's file and its editable headers, as they are on disk now.
class EditableFiles {
 public:
  explicit EditableFiles(const Task& task);

  /// What makes the files say what `source` does. A line that stays keeps its bytes.
  [[nodiscard]] std::vector<ChangedFile> changes_for(std::string_view source) const;

  struct File {
    SourceFile saved;
    std::multimap<std::string, std::string> includes;  ///< As they stand in the joined text, and in the file.
  };

 private:
  std::map<std::string, File> files_;  ///< By their names in the joined text; "" for the task's own.
};

}  // namespace warpsmith
