#pragma once

#include "src/cli/options.hpp"

namespace warpsmith::cli {

/// The flags that only `score` has.
struct ScoreFlags {
  std::string folder;
  std::string solutions;
  bool only_solved = false;
  bool optimize = false;
  bool recall = false;
  std::vector<std::string> merge;

  std::vector<std::string> only;
  std::optional<std::string> shard;
  std::optional<std::string> max_task_time;
  bool no_cache = false;

  std::string save;
  std::vector<std::string> against;
  std::optional<std::string> threshold;
  bool strict = false;

  std::string result;
  std::string junit;
  std::string markdown;
  std::string sarif;
  std::string html;

  void declare(Flags& flags, Options& options);

  /// Throws InputError for flags that do not go together, or a file that could not be written once the work is done.
  void check(const Options& options) const;

  /// Whether some of the corpus is left out.
  [[nodiscard]] bool is_partial() const { return !only.empty() || shard || only_solved; }

 private:
  void check_reports() const;
};

}  // namespace warpsmith::cli
