#include "agents/llm/event_stream.hpp"

#include <utility>

#include "harness/base/text.hpp"

namespace warpsmith::llm {

std::vector<ServerEvent> EventStream::feed(std::string_view bytes) {
  std::vector<ServerEvent> complete;
  for (const char byte : bytes) {
    const bool ends_crlf = std::exchange(after_carriage_return_, byte == '\r') && byte == '\n';
    if (ends_crlf) continue;
    if (byte == '\r' || byte == '\n') {
      end_line(complete);
    } else {
      line_ += byte;
    }
  }
  return complete;
}

void EventStream::end_line(std::vector<ServerEvent>& complete) {
  std::string line = std::exchange(line_, {});
  if (line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
  if (line.empty()) {
    if (!event_.data.empty()) complete.push_back(std::move(event_));
    event_ = {};
  } else if (line.starts_with("event:")) {
    event_.name = trim(std::string_view(line).substr(6));
  } else if (line.starts_with("data:")) {
    event_.data.append(event_.data.empty() ? "" : "\n").append(trim(std::string_view(line).substr(5)));
  }
}

}  // namespace warpsmith::llm
