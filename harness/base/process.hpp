#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "harness/base/files.hpp"

namespace warpsmith {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

[[nodiscard]] inline Clock::time_point deadline_after(Seconds wait) {
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(wait);
}

/// NAME=VALUE entries.
using Environment = std::vector<std::string>;
[[nodiscard]] Environment current_environment();

/// Only what compilers and the GPU driver need. A list of what may pass, so that no key reaches a child.
[[nodiscard]] Environment keyless_environment();

/// Searches PATH, unless the name holds a slash.
[[nodiscard]] std::optional<Path> find_program(const std::string& name);

struct Command {
  std::vector<std::string> arguments;  ///< The first is the program. No shell is involved.
  Environment environment = keyless_environment();
  Path folder;  ///< Where it runs; empty for here.

  /// Runs in the child just before exec, and may not allocate. False ends the child with status 127.
  std::function<bool()> confine;
};

/// A running process in a group of its own. Destruction kills the group.
class Child {
 public:
  /// `descriptors[i]` becomes the child's descriptor i (-1 for /dev/null); it inherits no others.
  Child(const Command& command, const std::vector<int>& descriptors);

  /// Forks, arranges the descriptors as above and calls `start`, which must exec, and may not allocate.
  Child(const std::function<void()>& start, const std::vector<int>& descriptors);

  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { stop(); }

  /// Gives it `grace` to end, then kills it. Returns its exit status, or minus the signal that ended it.
  int stop(Seconds grace = {});

 private:
  int id_ = -1;
  int status_ = 0;
};

struct RunOptions {
  std::string input;
  Seconds time_limit{120};
  /// For each stream. A child whose output reaches it is killed; further errors are dropped.
  std::size_t max_output = std::size_t{16} << 20;
  std::stop_token stop;
};

struct ProcessResult {
  int status = 0;  ///< The exit status, or minus the signal that ended it.
  bool timed_out = false;
  std::string output;
  std::string errors;
};

/// Runs to the end, the time limit or a stop request. Throws EnvironmentError if there is no such program.
[[nodiscard]] ProcessResult run_process(const Command& command, const RunOptions& options = {});

}  // namespace warpsmith
