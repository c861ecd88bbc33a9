#include "agents/llm/wire_format.hpp"

namespace warpsmith::llm {
namespace {

void write_prompt(const Prompt& prompt, bool /*marks_cache*/, Document& request) {
  if (!prompt.system.empty()) write_cached_block("system", prompt.system, request);
  request.set_text("messages/0/role", "user");
  request.set_text("messages/0/content", prompt.user);
}

/// The counts are running totals, so a later one replaces an earlier one.
void read_usage(const Document& event, const std::string& path, PartialReply& reply) {
  Usage usage = reply.usage.value_or(Usage{});
  const auto update = [&](std::int64_t& count, const char* field) {
    count = event.count(path + field).value_or(count);
  };
  update(usage.input_tokens, "/input_tokens");
  update(usage.cache_read_tokens, "/cache_read_input_tokens");
  update(usage.cache_write_tokens, "/cache_creation_input_tokens");
  update(usage.output_tokens, "/output_tokens");
  // No prompt is free: a server that does not count sends zeros.
  if (usage.all_input_tokens() > 0) reply.usage = usage;
}

void read_stop_reason(const Document& event, const std::string& prefix, PartialReply& reply) {
  const std::string reason = event.text(prefix + "stop_reason");
  if (reason.empty()) return;
  if (reason != "refusal") {
    reply.outcome = reason == "end_turn" || reason == "stop_sequence" ? Outcome::done : Outcome::truncated;
    return;
  }
  const std::string category = event.text(prefix + "stop_details/category");
  reply.refuse(category.empty() ? reason : category, event.text(prefix + "stop_details/explanation"));
}

void read_event(std::string_view type, const Document& event, PartialReply& reply) {
  if (type == "message_start") {
    read_usage(event, "message/usage", reply);
  } else if (type == "content_block_start" && event.text("content_block/type") == "text") {
    reply.text += event.text("content_block/text");
  } else if (type == "content_block_delta" && event.text("delta/type") == "text_delta") {
    reply.text += event.text("delta/text");
  } else if (type == "message_delta") {
    read_stop_reason(event, "delta/", reply);
    read_usage(event, "usage", reply);
  } else if (type == "message_stop") {
    reply.has_ended = true;
  }
}

void read_whole(const Document& body, PartialReply& reply) {
  if (!body.has("content")) return;
  reply.text = body.content("content");
  reply.outcome = Outcome::done;
  read_stop_reason(body, "", reply);
  read_usage(body, "usage", reply);
}

}  // namespace

const WireFormat anthropic_messages{.name = "messages",
                                    .path = "/v1/messages",
                                    .limit_field = "max_tokens",
                                    .effort_field = "output_config/effort",
                                    .write_prompt = write_prompt,
                                    .read_event = read_event,
                                    .read_whole = read_whole};

}  // namespace warpsmith::llm
