#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/base/files.hpp"

namespace warpsmith::score {

/// A task that has been found but not read, so it may be broken.
struct CorpusTask {
  std::string name;  ///< Its folder's.
  std::string path;  ///< From the corpus's folder; its name, if it is that folder.
  Path file;
  std::optional<Path> solution;  ///< To judge in place of its own kernel. An empty path, if one is wanted and missing.
};

/// Every task.toml under a folder, by path, or the one task that `find_task` makes of the text. Hidden folders are
/// passed over. Throws InputError if there is none.
[[nodiscard]] std::vector<CorpusTask> find_corpus(const std::string& folder_or_task);

/// Gives each task its solution, NAME.cu or NAME/kernel.cu, and returns the files that are no task's. Throws
/// InputError.
[[nodiscard]] std::vector<Path> match_solutions(std::vector<CorpusTask>& corpus, const Path& folder);

/// Those whose name, path or category fits one of the patterns, which are a shell's and may be joined by commas.
/// Throws InputError for a pattern that fits none.
[[nodiscard]] std::vector<CorpusTask> matching(const std::vector<CorpusTask>& corpus,
                                               const std::vector<std::string>& patterns);

/// One of several parts. A task's part follows from its path alone, so it stays there as others come and go.
struct Shard {
  int index = 1;
  int count = 1;

  /// Reads "I/N". Throws InputError.
  [[nodiscard]] static Shard parse(const std::string& text);

  [[nodiscard]] bool holds(const std::string& path) const;
};

}  // namespace warpsmith::score
