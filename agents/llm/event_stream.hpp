#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpsmith::llm {

struct ServerEvent {
  std::string name;  ///< Empty if it had no `event:` line.
  std::string data;

  bool operator==(const ServerEvent&) const = default;
};

/// Splits server-sent events out of bytes that may be cut anywhere.
class EventStream {
 public:
  /// The events that these bytes complete.
  [[nodiscard]] std::vector<ServerEvent> feed(std::string_view bytes);

  /// Held for an event that is not yet complete.
  [[nodiscard]] std::size_t pending_bytes() const { return line_.size() + event_.data.size(); }

 private:
  void end_line(std::vector<ServerEvent>& complete);

  std::string line_;
  ServerEvent event_;
  bool after_carriage_return_ = false;
};

}  // namespace warpsmith::llm
