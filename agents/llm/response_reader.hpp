#pragma once

#include <string>
#include <string_view>

#include "agents/llm/event_stream.hpp"
#include "agents/llm/http.hpp"
#include "agents/llm/wire_format.hpp"

namespace warpsmith::llm {

/// Reads the body of one response: a stream of events, one JSON object or an error.
class ResponseReader {
 public:
  ResponseReader(const WireFormat& format, std::size_t max_bytes) : format_(format), max_bytes_(max_bytes) {}

  /// Returns whether more is wanted.
  bool feed(int status, std::string_view bytes);

  /// The reply has a fault, or else an outcome.
  [[nodiscard]] PartialReply finish(const HttpResponse& response);

 private:
  [[nodiscard]] bool is_settled() const { return reply_.has_ended || reply_.fault.has_value(); }
  void catching_excess(const std::function<void()>& read);
  void read_events(std::string_view bytes);
  void read_event(const ServerEvent& event);
  void read_whole(const HttpResponse& response);

  const WireFormat& format_;
  std::size_t max_bytes_;
  std::size_t received_bytes_ = 0;
  EventStream events_;
  bool is_stream_ = false;
  std::string body_;  ///< Kept until it proves to be a stream.
  PartialReply reply_;
};

}  // namespace warpsmith::llm
