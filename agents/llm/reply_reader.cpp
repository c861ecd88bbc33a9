#include "agents/llm/reply_reader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "agents/llm/wording.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::llm {
namespace {

bool is_success(int status) { return status >= 200 && status < 300; }

}  // namespace

bool ReplyReader::feed(int status, std::string_view bytes) {
  if (is_success(status)) read_events(bytes);
  if (!is_stream_) body_ += bytes;
  if (std::max({body_.size(), events_.pending_bytes(), draft_.text.size(), draft_.refusal.size()}) > max_bytes_) {
    draft_.fault = Fault{FaultKind::rejected, oversize_text(max_bytes_)};
  }
  return !is_settled();
}

void ReplyReader::read_events(std::string_view bytes) {
  for (const ServerEvent& event : events_.feed(bytes)) {
    is_stream_ = true;
    if (!is_settled()) read_event(event);
  }
}

void ReplyReader::read_event(const ServerEvent& event) {
  if (event.data == format_.end_data) {
    draft_.has_ended = true;
    return;
  }
  const std::optional<Document> json = Document::parse(event.data);
  const std::string type = json && json->has("type") ? json->text("type") : event.name;
  if (event.name == "error" || type == "error" || (json && json->has("error"))) {
    draft_.fault = read_fault(200, event.data);
  } else if (json) {
    format_.read_event(type, *json, draft_);
  } else if (event.data.starts_with('{')) {
    // To skip it would leave a hole in the text.
    draft_.fault = Fault{FaultKind::transient, "the stream holds damaged JSON"};
  }
}

void ReplyReader::read_whole(const HttpResponse& response) {
  const std::optional<Document> json = Document::parse(body_);
  if (json && (json->has("error") || json->has("0/error"))) {
    draft_.fault = read_fault(response.status, body_);
    return;
  }
  if (json) format_.read_whole(*json, draft_);
  draft_.has_ended = draft_.outcome.has_value();
  const bool may_be_cut_short = !json && (trim(body_).empty() || trim(body_).starts_with('{') ||
                                          contains(response.header("content-type"), "event-stream"));
  if (!is_settled() && !may_be_cut_short) {
    draft_.fault = Fault{FaultKind::not_found, fmt::format("not a reply in the `{}` format: {}", format_.name, body_)};
  }
}

Draft ReplyReader::finish(const HttpResponse& response) {
  if (response.status >= 300) {
    draft_.fault = read_fault(response.status, body_, response.retry_after().has_value());
  } else if (!response.fault) {
    read_events("\n\n");  // Some servers leave out the last blank line.
  }
  if (!is_settled() && response.fault) draft_.fault = response.fault;
  if (!is_settled() && !is_stream_) read_whole(response);
  if (!draft_.fault && !(draft_.has_ended && draft_.outcome)) {
    draft_.fault = Fault{FaultKind::transient, "the reply broke off before its end"};
  }
  if (draft_.fault && draft_.fault->kind == FaultKind::refusal) draft_.refuse(draft_.fault->message);
  if (!draft_.refusal.empty() && draft_.outcome != Outcome::refused) draft_.refuse("refusal");
  // However its stream ended, a refusal is not asked again.
  if (draft_.outcome == Outcome::refused) draft_.fault.reset();
  return std::move(draft_);
}

}  // namespace warpsmith::llm
