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
struct Draft {
  std::string text;
  std::string refusal;
  std::optional<Outcome> outcome;  ///< Set when the server says why the model stopped.
  bool has_ended = false;          ///< The stream's terminal event came.
  std::optional<Usage> usage;
  std::optional<double> billed_usd;  ///< If the server says.
  std::optional<Fault> fault;
};

/// What one API's requests and replies look like. The model, the token limit, errors and retries are common to all.
struct WireFormat {
  std::string_view name;
  std::string_view path;      ///< After the base URL.
  std::string_view end_data;  ///< The data of the terminal event, if that is not JSON.
  void (*write_prompt)(const Prompt& prompt, Document& request);
  void (*read_event)(std::string_view type, const Document& event, Draft& draft);
  void (*read_whole)(const Document& body, Draft& draft);  ///< For a server that does not stream.
};

extern const WireFormat chat_completions;
extern const WireFormat anthropic_messages;

inline constexpr std::array wire_formats{&chat_completions, &anthropic_messages};

}  // namespace warpsmith::llm
