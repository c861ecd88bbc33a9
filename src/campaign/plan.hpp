#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "agents/search/settings.hpp"

namespace warpsmith::campaign {

using WallTime = std::chrono::system_clock::time_point;

/// One task on one device, as the file gives it.
struct PlannedTask {
  std::string name;    ///< Unique in the campaign, and fit for a file's.
  std::string task;    ///< As TASK on the command line.
  std::string device;  ///< Empty for the user's default.
  std::optional<double> weight;
  std::vector<std::string> kernels;  ///< Patterns for its kernels' names in the profile.
  std::vector<std::string> hints;

  // As the flags of those names.
  std::string launcher;
  std::vector<std::string> sizes;
  std::vector<std::string> include_folders;
  std::vector<std::string> macros;
};

/// A campaign's file. Its paths are from its own folder.
struct Plan {
  TomlValue file;  ///< For the keys that stand for flags, which the caller reads.
  std::vector<PlannedTask> tasks;

  /// `max_cost_usd` and `max_time` are the whole campaign's; the other limits are each task's.
  SearchSettings search;
  std::string done_by;
  int min_candidates = 4;
  int turn_candidates = 4;
  std::optional<int> parallel_tasks;
  Seconds outage_wait{600};
  bool skip_broken = false;
  Path weights;
  Path output;
  std::string on_finish;
};

/// `search` is what the user's settings give. `flag_keys` are further keys to allow. Throws InputError.
[[nodiscard]] Plan read_plan(const std::string& text, const std::string& file_name, SearchSettings search,
                             const std::vector<std::string>& flag_keys);

/// "07:00", the next after `now`, or "2027-01-04 07:00", in local time. Throws InputError.
[[nodiscard]] WallTime time_of_day(const std::string& text, WallTime now);

}  // namespace warpsmith::campaign
