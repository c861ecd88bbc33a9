#pragma once

#include <sys/resource.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/base/files.hpp"

namespace warpsmith {

// What is prepared in the parent and entered between fork and exec. `enter` never allocates. Where the kernel lacks the
// means it does nothing and succeeds: `confinement_gap` tells. docs/sandbox.md has the whole picture.

/// A seccomp filter.
class CallFilter {
 public:
  enum class Action : std::uint8_t { allow, refuse, kill };

  struct Rule {
    Action action;
    std::span<const char* const> calls;
    std::vector<std::uint64_t> arguments;  ///< The rule holds only for calls that start with these.
  };

  CallFilter(Action otherwise, const std::vector<Rule>& rules);

  [[nodiscard]] bool enter() const;

 private:
  std::string program_;
};

/// A view of the file system in which a process can read some files and folders, and write in one.
class FileJail {
 public:
  enum class Means : std::uint8_t { landlock, namespaces, none };

  /// The best that this kernel offers.
  [[nodiscard]] static Means means();

  /// Paths are absolute, and those that do not exist are passed over. `program` is the one that will be run.
  FileJail(const std::vector<Path>& readable, Path writable, Path program, Means means = FileJail::means());

  [[nodiscard]] bool enter() const;

 private:
  struct Entry {
    Path path;
    bool is_folder = false;
    Path mount_point;
  };

  [[nodiscard]] bool enter_landlock() const;
  [[nodiscard]] bool enter_namespaces() const;

  Means means_;
  std::vector<Entry> entries_;  ///< The last is the writable one.
  Path program_;
  Path root_;
  std::vector<Path> root_folders_;  ///< Parents first.
  std::string user_map_;
  std::string group_map_;
};

/// Whether `path` is `folder` or lies below it, by their names alone.
[[nodiscard]] bool is_within(const Path& path, const Path& folder);

/// Lowers a limit of this process for good.
[[nodiscard]] bool lower_limit(int resource, rlim_t soft, rlim_t hard);

/// Whether `attempt`, which may not allocate, succeeds in a child process.
[[nodiscard]] bool works_in_a_child(const std::function<bool()>& attempt);

/// Whether tests have asked, by WARPSMITH_TEST_WITHOUT, to do as if the kernel lacked this.
[[nodiscard]] bool is_withheld(std::string_view feature);

/// What this machine cannot confine, and why. Empty if it confines both compilers and launchers.
[[nodiscard]] std::optional<std::string> confinement_gap();

}  // namespace warpsmith
