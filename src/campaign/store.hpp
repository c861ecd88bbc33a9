#pragma once

#include <optional>
#include <string>
#include <vector>

#include "knowledge_base/records.hpp"

namespace warpsmith::campaign {

/// What a campaign knows of a task that its run does not.
struct TaskRecord {
  std::string name;
  std::string device;
  RunId run;  ///< Empty until it has one.
  double weight = 1;
  std::optional<double> share;  ///< Of the profile's time, if there is a profile.
  std::string stopped_by;       ///< Empty while it may get further turns.
  std::string problem;          ///< Why it failed, if it did.
  std::string output;           ///< The file that was delivered.
  bool is_bad_input = false;    ///< Whether it failed because its files cannot be read. Not stored.
};

namespace status {
inline constexpr const char* running = "running";
inline constexpr const char* checked = "checked";  ///< By --check, which searches nothing.
inline constexpr const char* finished = "finished";
inline constexpr const char* interrupted = "interrupted";
inline constexpr const char* failed = "failed";
inline constexpr const char* killed = "killed";  ///< Never stored: it says `running`, and no process has it.
}  // namespace status

/// All that is spent and found is in its runs, so this stays true whenever a process dies.
struct Record {
  std::string id;  ///< Its file's name and a serial number: "nightly-c3".
  Path file;
  std::string text;  ///< Of the file, when it was last run.
  std::string started_at;
  std::string status = status::running;
  std::string stopped_by;
  double used_seconds = 0;
  double checks_usd = 0;  ///< What trying the keys cost.
  std::optional<double> max_cost_usd;
  std::string done_by;            ///< As written, and then as it was first understood.
  std::int64_t done_by_time = 0;  ///< In seconds since 1970.
  std::vector<TaskRecord> tasks;
  std::vector<TaskRecord> dropped;  ///< No longer in the file. What they cost still counts.
  NamedValues other_kernels;        ///< The profile's largest that no task covers, with their shares.
  std::vector<std::string> warnings;
  bool has_begun = false;  ///< Whether it has got past its checks.

  [[nodiscard]] bool can_resume() const { return status != status::finished && status != status::running; }
};

[[nodiscard]] Path folder_of(const std::string& id);

/// The newest first.
[[nodiscard]] std::vector<std::string> stored_campaign_ids();

/// By its id, or the latest of a file. Empty if there is none. Throws EnvironmentError for a record that is
/// damaged, or of a newer format.
[[nodiscard]] std::optional<Record> find_campaign(const std::string& id_or_file);

/// Has an id and a folder, and is not saved yet.
[[nodiscard]] Record new_campaign(const Path& file);
void save(const Record& record);

/// No other process can run a campaign of this file until the descriptor is closed. Throws EnvironmentError.
[[nodiscard]] Descriptor claim_campaign(const Path& file);

enum class StopRequest { none, after_finish, now };

/// A file in the campaign's folder, so that it also works from another machine that shares it.
void request_stop(const std::string& id, StopRequest request);
[[nodiscard]] StopRequest requested_stop(const std::string& id);

}  // namespace warpsmith::campaign
