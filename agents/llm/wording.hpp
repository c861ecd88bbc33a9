#pragma once

#include <string>
#include <string_view>

#include "agents/llm/provider.hpp"

namespace warpsmith::llm {

/// The prompt as one Markdown text, for a reader that has no roles.
[[nodiscard]] std::string prompt_text(const Prompt& prompt);

/// Someone else's text, made fit for a message: one short line with no control characters.
[[nodiscard]] std::string excerpt(std::string_view text);

[[nodiscard]] std::string oversize_text(std::size_t max_bytes);

}  // namespace warpsmith::llm
