#include "agents/llm/wire_format.hpp"

namespace warpsmith::llm {
namespace {

void write_chat_prompt(const Prompt& prompt, bool marks_cache, Document& request) {
  std::string next = "messages/0/";
  if (!prompt.system.empty()) {
    request.set_text(next + "role", "system");
    if (marks_cache) {
      write_cached_block(next + "content", prompt.system, request);
    } else {
      request.set_text(next + "content", prompt.system);
    }
    next = "messages/1/";
  }
  request.set_text(next + "role", "user");
  request.set_text(next + "content", prompt.user);
  request.set_flag("stream_options/include_usage", true);
}

void read_chat_usage(const Document& chunk, PartialReply& reply) {
  if (const auto cost = chunk.amount("usage/cost")) reply.billed_usd = cost;
  if (const auto usage = read_inclusive_usage(chunk, "usage/", "prompt_tokens", "completion_tokens"))
    reply.usage = usage;
}

void read_finish_reason(const std::string& reason, PartialReply& reply) {
  if (reason == "error" || reason == "insufficient_system_resource") {
    reply.fault = Fault{FaultKind::transient, "the reply ended with " + reason};
  } else if (reason.starts_with("content_filter") || reason == "refusal") {
    reply.refuse(reason);
  } else {
    reply.outcome = reason == "length" || reason == "tool_calls" ? Outcome::truncated : Outcome::done;
  }
}

void read_choice(const Document& chunk, const std::string& part, PartialReply& reply) {
  reply.text += chunk.content("choices/0/" + part + "/content");
  reply.refusal += chunk.text("choices/0/" + part + "/refusal");
  const std::string reason = chunk.text("choices/0/finish_reason");
  if (!reason.empty() && !reply.outcome) read_finish_reason(reason, reply);
  read_chat_usage(chunk, reply);
}

void read_chat_event(std::string_view /*type*/, const Document& chunk, PartialReply& reply) {
  read_choice(chunk, "delta", reply);
}

void read_chat_whole(const Document& body, PartialReply& reply) {
  if (!body.has("choices/0/message")) return;
  read_choice(body, "message", reply);
  if (!reply.outcome) read_finish_reason("stop", reply);
}

}  // namespace

const WireFormat chat_completions{.name = "chat",
                                  .path = "/chat/completions",
                                  .end_data = "[DONE]",
                                  .limit_field = "max_tokens",
                                  .effort_field = "reasoning_effort",
                                  .write_prompt = write_chat_prompt,
                                  .read_event = read_chat_event,
                                  .read_whole = read_chat_whole};

}  // namespace warpsmith::llm
