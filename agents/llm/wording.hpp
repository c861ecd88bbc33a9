#pragma once

#include <string>
#include <string_view>

#include "agents/llm/provider.hpp"

namespace warpsmith::llm {

inline constexpr const char* deadline_remedy = "the call ran out of time; raise --max-call-time";

/// The prompt as one Markdown text, for a reader that has no roles.
[[nodiscard]] std::string prompt_text(const Prompt& prompt);

/// Someone else's text, made fit for a message: one short line with no control characters.
[[nodiscard]] std::string excerpt(std::string_view text);

/// For a call that has passed `Limits::call`.
[[nodiscard]] std::string overdue_text(const ModelChoice& choice);

/// "the reply is larger than the limit of 8 MiB".
[[nodiscard]] std::string oversize_text(std::string_view what, std::size_t max_bytes);

}  // namespace warpsmith::llm
