#include "agents/llm/response_reader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "agents/llm/wording.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::llm {
namespace {

/// Each few bytes of text, and of reasoning that is not kept, come in an event of some hundreds.
constexpr std::size_t stream_bytes_per_reply_byte = 16;

bool is_success(int status) { return status >= 200 && status < 300; }

}  // namespace

bool ResponseReader::feed(int status, std::string_view bytes) {
  received_bytes_ += bytes.size();
  if (is_success(status)) read_events(bytes);
  if (!is_stream_) body_ += bytes;
  if (std::max({body_.size(), events_.pending_bytes(), reply_.text.size(), reply_.refusal.size()}) > max_bytes_) {
    reply_.fault = Fault{FaultKind::too_large, oversize_text("the reply", max_bytes_)};
  } else if (const std::size_t most = stream_bytes_per_reply_byte * max_bytes_; received_bytes_ > most) {
    reply_.fault = Fault{FaultKind::too_large, oversize_text("the reply's stream", most)};
  }
  return !is_settled();
}

void ResponseReader::catching_excess(const std::function<void()>& read) {
  try {
    read();
  } catch (const Document::TooComplex& error) {
    reply_.fault = Fault{FaultKind::too_large, error.what()};
  }
}

void ResponseReader::read_events(std::string_view bytes) {
  for (const ServerEvent& event : events_.feed(bytes)) {
    is_stream_ = true;
    if (!is_settled()) catching_excess([&] { read_event(event); });
  }
}

void ResponseReader::read_event(const ServerEvent& event) {
  if (event.data == format_.end_data) {
    reply_.has_ended = true;
    return;
  }
  const std::optional<Document> json = Document::parse(event.data);
  const std::string type = json && json->has("type") ? json->text("type") : event.name;
  if (event.name == "error" || type == "error" || (json && json->has("error"))) {
    reply_.fault = read_fault(200, event.data);
  } else if (json) {
    format_.read_event(type, *json, reply_);
  } else if (event.data.starts_with('{')) {
    // To skip it would leave a hole in the text.
    reply_.fault = Fault{FaultKind::transient, "the stream holds damaged JSON"};
  }
}

void ResponseReader::read_whole(const HttpResponse& response) {
  const std::optional<Document> json = Document::parse(body_);
  if (json && (json->has("error") || json->has("0/error"))) {
    reply_.fault = read_fault(response.status, body_);
    return;
  }
  if (json) format_.read_whole(*json, reply_);
  reply_.has_ended = reply_.outcome.has_value();
  const bool may_be_cut_short = !json && (trim(body_).empty() || trim(body_).starts_with('{') ||
                                          contains(response.header("content-type"), "event-stream"));
  if (!is_settled() && !may_be_cut_short) {
    reply_.fault = Fault{FaultKind::not_found, fmt::format("not a reply in the `{}` format: {}", format_.name, body_)};
  }
}

PartialReply ResponseReader::finish(const HttpResponse& response) {
  if (response.status >= 300) {
    // The start of an error page tells as much as all of it.
    if (reply_.fault) body_ = excerpt(body_);
    catching_excess([&] { reply_.fault = read_fault(response.status, body_, response.retry_after().has_value()); });
  } else if (!response.fault && !is_settled()) {
    read_events("\n\n");  // Some servers leave out the last blank line.
  }
  if (!is_settled() && response.fault) reply_.fault = response.fault;
  if (!is_settled() && !is_stream_) catching_excess([&] { read_whole(response); });
  if (!reply_.fault && !(reply_.has_ended && reply_.outcome)) {
    reply_.fault = Fault{FaultKind::transient, "the reply broke off before its end"};
  }
  if (reply_.fault && reply_.fault->kind == FaultKind::refusal) reply_.refuse(reply_.fault->message);
  if (!reply_.refusal.empty() && reply_.outcome != Outcome::refused) reply_.refuse("refusal");
  // However its stream ended, a refusal is not asked again.
  if (reply_.outcome == Outcome::refused) reply_.fault.reset();
  return std::move(reply_);
}

}  // namespace warpsmith::llm
