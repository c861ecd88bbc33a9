#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "agents/llm/document.hpp"
#include "agents/llm/fault.hpp"
#include "agents/llm/provider.hpp"

namespace warpsmith::llm {

/// A reply as far as it has come.
struct PartialReply {
  std::string text;
  std::string refusal;  ///< In the model's or the server's words.
  std::string refusal_category;
  std::optional<Outcome> outcome;  ///< Set when the server says why the model stopped.
  bool has_ended = false;          ///< The stream's terminal event came.
  std::optional<Usage> usage;
  std::optional<double> billed_usd;  ///< If the server says.
  std::optional<Fault> fault;

  void refuse(std::string category, const std::string& explanation = {});
};

/// What one API's requests and replies look like. The model, the token limit, errors and retries are common to all.
struct WireFormat {
  std::string_view name;
  std::string_view path;         ///< After the base URL.
  std::string_view end_data;     ///< The data of the terminal event, if that is not JSON.
  std::string_view limit_field;  ///< Unless a preset names another, as with the next.
  std::string_view effort_field;
  bool may_hide_truncation = false;  ///< Some of its servers call a reply complete that met the limit.

  /// The system text comes first, which is all that the automatic caches need. `marks_cache`: the model is known to
  /// take a mark after it that is not a part of the format everywhere.
  void (*write_prompt)(const Prompt& prompt, bool marks_cache, Document& request);
  void (*read_event)(std::string_view type, const Document& event, PartialReply& reply);
  void (*read_whole)(const Document& body, PartialReply& reply);  ///< For a server that does not stream.
};

extern const WireFormat chat_completions;
extern const WireFormat responses;
extern const WireFormat anthropic_messages;

inline constexpr std::array wire_formats{&chat_completions, &responses, &anthropic_messages};

/// Reads the counts under `at`, where the input includes the cached tokens.
[[nodiscard]] std::optional<Usage> read_inclusive_usage(const Document& body, const std::string& at,
                                                        const std::string& input_field,
                                                        const std::string& output_field);

/// Makes `path` a list of one block of text, with Anthropic's mark for the cache.
void write_cached_block(const std::string& path, const std::string& text, Document& request);

}  // namespace warpsmith::llm
