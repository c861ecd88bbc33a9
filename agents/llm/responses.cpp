#include "agents/llm/wire_format.hpp"

namespace warpsmith::llm {
namespace {

void write_responses_prompt(const Prompt& prompt, bool marks_cache, Document& request) {
  std::string next = "input/0/";
  if (marks_cache) {
    // Left to itself the cache takes the user's text too, which is dearer to write and is never read again.
    request.set_text("prompt_cache_options/mode", "explicit");
    request.set_text(next + "role", "developer");
    request.set_text(next + "content/0/type", "input_text");
    request.set_text(next + "content/0/text", prompt.system);
    request.set_text(next + "content/0/prompt_cache_breakpoint/mode", "explicit");
    next = "input/1/";
  } else if (!prompt.system.empty()) {
    request.set_text("instructions", prompt.system);
  }
  request.set_text(next + "role", "user");
  request.set_text(next + "content", prompt.user);
  request.set_flag("store", false);  // Or the vendor keeps the user's code for a month.
}

void read_output(const Document& body, const std::string& at, PartialReply& reply) {
  for (const std::string& item : body.elements(at + "output")) {
    if (body.text(item + "/type") != "message") continue;
    for (const std::string& part : body.elements(item + "/content")) {
      reply.text += body.text(part + "/text");
      reply.refusal += body.text(part + "/refusal");
    }
  }
}

/// `at` is the path of the response object.
void read_ending(std::string_view status, const Document& body, const std::string& at, PartialReply& reply) {
  reply.has_ended = true;
  reply.usage = read_inclusive_usage(body, at + "usage/", "input_tokens", "output_tokens");
  reply.billed_usd = body.amount(at + "usage/cost");
  if (reply.text.empty() && reply.refusal.empty()) read_output(body, at, reply);
  if (body.text(at + "incomplete_details/reason") == "content_filter") {
    reply.refuse("content_filter");
  } else if (status == "failed") {
    reply.fault = read_fault(200, body.has(at + "error") ? body.serialized(at + "error") : "the response failed");
  } else {
    reply.outcome = status == "completed" ? Outcome::done : Outcome::truncated;
  }
}

void read_responses_event(std::string_view type, const Document& event, PartialReply& reply) {
  if (type == "response.output_text.delta") {
    reply.text += event.text("delta");
  } else if (type == "response.refusal.delta") {
    reply.refusal += event.text("delta");
  } else if (type == "response.completed" || type == "response.incomplete" || type == "response.failed") {
    read_ending(type.substr(type.find('.') + 1), event, "response/", reply);
  }
}

void read_responses_whole(const Document& body, PartialReply& reply) {
  if (body.has("output")) read_ending(body.has("status") ? body.text("status") : "completed", body, "", reply);
}

}  // namespace

const WireFormat responses{.name = "responses",
                           .path = "/responses",
                           .limit_field = "max_output_tokens",
                           .effort_field = "reasoning/effort",
                           .may_hide_truncation = true,
                           .write_prompt = write_responses_prompt,
                           .read_event = read_responses_event,
                           .read_whole = read_responses_whole};

}  // namespace warpsmith::llm
