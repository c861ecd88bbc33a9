#include <algorithm>

#include "agents/llm/wire_format.hpp"

namespace warpsmith::llm {
namespace {

void write_chat_prompt(const Prompt& prompt, Document& request) {
  // The system text comes first, which is all that the automatic caches need.
  std::string next = "messages/0/";
  if (!prompt.system.empty()) {
    request.set_text(next + "role", "system");
    request.set_text(next + "content", prompt.system);
    next = "messages/1/";
  }
  request.set_text(next + "role", "user");
  request.set_text(next + "content", prompt.user);
  request.set_true("stream_options/include_usage");
}

void read_chat_usage(const Document& chunk, Draft& draft) {
  if (const auto cost = chunk.amount("usage/cost")) draft.billed_usd = cost;
  const auto input = chunk.count("usage/prompt_tokens");
  const auto output = chunk.count("usage/completion_tokens");
  // No prompt is free: a server that does not count sends zeros.
  if (!input || !output || *input == 0) return;
  const auto count = [&](const std::string& field) { return chunk.count("usage/" + field).value_or(0); };
  const std::int64_t read = std::max(count("prompt_tokens_details/cached_tokens"), count("prompt_cache_hit_tokens"));
  const std::int64_t written = count("prompt_tokens_details/cache_write_tokens");
  draft.usage = Usage{.input_tokens = std::max<std::int64_t>(*input - read - written, 0),
                      .cache_read_tokens = read,
                      .cache_write_tokens = written,
                      // Gemini counts its thinking in the total only.
                      .output_tokens = std::max(*output, count("total_tokens") - *input)};
}

void read_finish_reason(const std::string& reason, Draft& draft) {
  if (reason == "error" || reason == "insufficient_system_resource") {
    draft.fault = Fault{FaultKind::transient, "the reply ended with " + reason};
  } else if (reason.starts_with("content_filter") || !draft.refusal.empty()) {
    draft.outcome = Outcome::refused;
    draft.refusal = draft.refusal.empty() ? reason : "refusal: " + draft.refusal;
  } else {
    draft.outcome = reason == "length" || reason == "tool_calls" ? Outcome::truncated : Outcome::done;
  }
}

void read_choice(const Document& chunk, const std::string& part, Draft& draft) {
  draft.text += chunk.content("choices/0/" + part + "/content");
  draft.refusal += chunk.text("choices/0/" + part + "/refusal");
  const std::string reason = chunk.text("choices/0/finish_reason");
  if (!reason.empty() && !draft.outcome) read_finish_reason(reason, draft);
  read_chat_usage(chunk, draft);
}

void read_chat_event(std::string_view /*type*/, const Document& chunk, Draft& draft) {
  read_choice(chunk, "delta", draft);
}

void read_chat_whole(const Document& body, Draft& draft) {
  if (!body.has("choices/0/message")) return;
  read_choice(body, "message", draft);
  if (!draft.outcome) read_finish_reason("stop", draft);
}

}  // namespace

const WireFormat chat_completions{"chat",          "/chat/completions", "[DONE]", write_chat_prompt,
                                  read_chat_event, read_chat_whole};

}  // namespace warpsmith::llm
