#pragma once

#include <string>
#include <string_view>

#include "agents/llm/event_stream.hpp"
#include "agents/llm/http.hpp"
#include "agents/llm/wire_format.hpp"

namespace warpsmith::llm {

/// Reads the body of one response: a stream of events, one JSON object or an error.
class ReplyReader {
 public:
  ReplyReader(const WireFormat& format, std::size_t max_bytes) : format_(format), max_bytes_(max_bytes) {}

  /// Returns whether more is wanted.
  bool feed(int status, std::string_view bytes);

  /// The draft has a fault, or else an outcome.
  [[nodiscard]] Draft finish(const HttpResponse& response);

 private:
  [[nodiscard]] bool is_settled() const { return draft_.has_ended || draft_.fault.has_value(); }
  void read_events(std::string_view bytes);
  void read_event(const ServerEvent& event);
  void read_whole(const HttpResponse& response);

  const WireFormat& format_;
  std::size_t max_bytes_;
  EventStream events_;
  bool is_stream_ = false;
  std::string body_;  ///< Kept until it proves to be a stream.
  Draft draft_;
};

}  // namespace warpsmith::llm
