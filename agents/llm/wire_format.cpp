#include "agents/llm/wire_format.hpp"

#include <algorithm>

namespace warpsmith::llm {

void PartialReply::refuse(std::string category, const std::string& explanation) {
  outcome = Outcome::refused;
  refusal_category = std::move(category);
  refusal += explanation;
}

std::optional<Usage> read_inclusive_usage(const Document& body, const std::string& at, const std::string& input_field,
                                          const std::string& output_field) {
  const auto input = body.count(at + input_field);
  const auto output = body.count(at + output_field);
  // No prompt is free: a server that does not count sends zeros.
  if (!input || !output || *input == 0) return std::nullopt;
  const auto count = [&](const std::string& field) { return body.count(at + field).value_or(0); };
  const std::int64_t read = std::max(count(input_field + "_details/cached_tokens"), count("prompt_cache_hit_tokens"));
  const std::int64_t written = count(input_field + "_details/cache_write_tokens");
  return Usage{.input_tokens = std::max<std::int64_t>(*input - read - written, 0),
               .cache_read_tokens = read,
               .cache_write_tokens = written,
               // Gemini counts its thinking in the total only.
               .output_tokens = std::max(*output, count("total_tokens") - *input)};
}

void write_cached_block(const std::string& path, const std::string& text, Document& request) {
  request.set_text(path + "/0/type", "text");
  request.set_text(path + "/0/text", text);
  request.set_text(path + "/0/cache_control/type", "ephemeral");
}

}  // namespace warpsmith::llm
