#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "harness/base/json_fwd.hpp"

namespace warpsmith {

/// Reads the lines of a descriptor as they arrive. Unlike a stream, it can be stopped while it waits.
class LineReader {
 public:
  /// Of a longer line only the start is kept, so that no writer can exhaust the memory.
  static constexpr std::size_t longest_line = std::size_t{16} << 20;

  explicit LineReader(int descriptor) : descriptor_(descriptor) {}

  /// The next line that is not blank, trimmed. Empty at the end, and after a stop request.
  [[nodiscard]] std::optional<std::string> next(const std::stop_token& stop);

 private:
  /// False at the end, and after a stop request.
  bool read_more(const std::stop_token& stop);

  int descriptor_;
  std::string unread_;
};

/// Throws InputError, also for nesting so deep that a copy of the value could exhaust the stack.
[[nodiscard]] Json parse_json_line(std::string_view line);

/// Writes the value as one line of standard output, whole even if other threads do the same. False if nobody reads it.
bool print_json_line(const Json& value);

}  // namespace warpsmith
