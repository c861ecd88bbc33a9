#pragma once

#include <set>
#include <string>
#include <vector>

#include "harness/compile/includes.hpp"

namespace warpsmith {

/// What a file of a task may include: the toolchain's headers, what lies in plain sight in the task's include folders,
/// and what the task's own file includes. A compiler's messages quote what it reads, and they go to a model.
class IncludeScope {
 public:
  /// `own` is the baseline or the reference.
  IncludeScope(const Task& task, const SourceFile& own);

  /// Real paths. The first holds the file.
  [[nodiscard]] const std::vector<Path>& folders() const { return folders_; }

  /// What a compiler must be able to read, beyond the toolchain.
  [[nodiscard]] std::vector<Path> readable() const;

  [[nodiscard]] bool allows(const Path& real_path) const;

  /// Throws a `rule_violation` for an include or `#line` of `source` that names a file out of scope. It is the same
  /// whether or not that file exists.
  void check(std::string_view source) const;

 private:
  [[nodiscard]] bool allows(const Include& include) const;

  std::vector<Path> folders_;
  std::set<Path> own_headers_;
  std::set<std::string> own_names_;
};

/// Real paths: the folder of `own`, then those of the task's -I.
[[nodiscard]] std::vector<Path> include_folders(const Task& task, const SourceFile& own);

[[noreturn]] void reject_include(std::string_view name, int line);

}  // namespace warpsmith
