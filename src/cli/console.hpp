#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <string_view>

#include "harness/base/json_fwd.hpp"
#include "src/files/text_table.hpp"

namespace warpsmith::cli {

/// Results go to standard output, as text or as one JSON object; all else to standard error. Thread-safe.
class Console {
 public:
  explicit Console(bool json);

  /// Drops progress and the status line. Not for use once threads share the console.
  void set_quiet(bool quiet);

  /// A line of progress, which stays.
  void progress(std::string_view line);

  /// The one line that redraws. Shown only on a terminal.
  void status(std::string line);

  void warn(std::string_view message);

  /// Only the first result or error of a command is printed on standard output. Throws EnvironmentError if that cannot
  /// be written, unless its reader has just left, as `head` does.
  void result(const Json& object, std::string_view text);
  void error(std::string_view message);

 private:
  [[nodiscard]] bool print_once(const Json& object, std::string_view text);
  void write_above_status(std::string_view text);

  bool json_;
  bool quiet_ = false;
  bool live_;
  std::atomic<bool> has_printed_ = false;
  std::mutex mutex_;
  std::string status_;
};

}  // namespace warpsmith::cli
