#include "agents/llm/route.hpp"

#include <algorithm>

#include "agents/llm/response_reader.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::llm {

bool Route::Attempt::may_be_billed() const {
  // With these two a gateway gave up waiting. Any other error status comes before the model starts.
  if (response.status >= 300) return response.status == 504 || response.status == 524;
  if (!response.was_sent) return false;
  using enum FaultKind;
  const FaultKind kind = reply.fault.value().kind;
  const bool was_turned_away = kind == no_money || kind == bad_key || kind == too_long || kind == rate_limit;
  return !was_turned_away || !reply.text.empty();
}

Route::Route(Preset preset, const ModelChoice& choice, std::string model)
    : preset_(std::move(preset)),
      endpoint_(Endpoint::resolve(preset_, choice)),
      model_(std::move(model)),
      reasoning_effort_(choice.reasoning_effort) {}

Route::Attempt Route::send(const Prompt& prompt, int output_limit, const Limits& limits,
                           const std::stop_token& stop) const {
  ResponseReader reader(*preset_.wire, limits.reply_bytes);
  HttpResponse response = post({endpoint_.url, endpoint_.headers, request_body(prompt, output_limit)},
                               std::bind_front(&ResponseReader::feed, &reader), limits, stop);
  PartialReply reply = reader.finish(response);
  const bool is_at_limit = reply.usage && reply.usage->output_tokens == output_limit;
  if (preset_.wire->may_hide_truncation && reply.outcome == Outcome::done && is_at_limit) {
    reply.outcome = Outcome::truncated;
  }
  return {std::move(response), std::move(reply), output_limit};
}

std::string Route::request_body(const Prompt& prompt, int output_limit) const {
  const WireFormat& wire = *preset_.wire;
  Document body;
  body.set_text("model", model_);
  body.set_flag("stream", true);
  body.set_count(preset_.limit_field.empty() ? std::string(wire.limit_field) : preset_.limit_field, output_limit);

  const auto starts_name = [&](const std::string& start) { return model_.starts_with(start); };
  const bool takes_marks = std::ranges::any_of(preset_.cache_marks, starts_name) && !may_be_gateway();
  wire.write_prompt(prompt, takes_marks && !prompt.system.empty(), body);
  if (!preset_.cache_key_field.empty()) body.set_text(preset_.cache_key_field, content_hash({prompt.system}));

  if (reasoning_effort_.empty()) return body.serialized();
  if (preset_.reasoning.empty()) body.set_text(std::string(wire.effort_field), reasoning_effort_);
  for (const auto& [path, value] : preset_.reasoning)
    body.set_text(path, replace_all(value, "$effort", reasoning_effort_));
  return body.serialized();
}

}  // namespace warpsmith::llm
