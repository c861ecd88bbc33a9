#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "harness/base/json_fwd.hpp"
#include "harness/base/process.hpp"

namespace warpsmith::mcp {

/// Is told each line of a command's progress.
using Progress = std::function<void(const std::string&)>;

/// One of this program's commands at work in a process of its own, so that its JSON is the command line's by
/// construction. Safe to call from many threads. Destruction kills it.
class CommandJob {
 public:
  /// Throws EnvironmentError.
  explicit CommandJob(const std::vector<std::string>& arguments);

  /// Whether it has ended. `progress` may be empty.
  bool wait(Clock::time_point deadline, const std::stop_token& stop = {}, const Progress& progress = {});

  /// As Ctrl-C would: a search still delivers its best file.
  void interrupt() { parent_.request_stop(); }

  [[nodiscard]] bool has_ended() const;
  [[nodiscard]] std::vector<std::string> latest_lines() const;

  /// What it printed, or an error if that is no JSON object. Only once it has ended.
  [[nodiscard]] Json result() const;

 private:
  void follow(Descriptor errors, const std::stop_token& stop);

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::string> latest_lines_;
  std::size_t lines_seen_ = 0;
  std::optional<int> status_;
  std::string printed_;

  Descriptor output_;
  std::optional<Child> child_;
  std::jthread parent_;  ///< Starts the child, which gets SIGTERM when this thread ends.
  std::jthread follower_;
};

}  // namespace warpsmith::mcp
