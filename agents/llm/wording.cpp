#include "agents/llm/wording.hpp"

#include <fmt/core.h>

#include "harness/base/text.hpp"

namespace warpsmith::llm {

std::string prompt_text(const Prompt& prompt) {
  return fmt::format("# System\n\n{}\n\n# User\n\n{}\n", prompt.system, prompt.user);
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 500;
  std::string line;
  for (const unsigned char byte : trim(text)) {
    const bool continues_a_character = (byte & 0xC0) == 0x80;
    if (line.size() >= longest + (continues_a_character ? 3 : 0)) return line + "...";
    if (byte > ' ' && byte != 0x7F) {
      line += static_cast<char>(byte);
    } else if (!line.ends_with(' ')) {
      line += ' ';
    }
  }
  return line;
}

std::string overdue_text(const ModelChoice& choice) {
  return fmt::format("{} gave no reply in {:g} s\nhelp: {}", choice.model, choice.limits.call.value().count(),
                     deadline_remedy);
}

std::string oversize_text(std::string_view what, std::size_t max_bytes) {
  const std::size_t kib = max_bytes / 1024;
  return fmt::format("{} is larger than the limit of {}", what,
                     kib % 1024 == 0 ? fmt::format("{} MiB", kib / 1024) : fmt::format("{} KiB", kib));
}

}  // namespace warpsmith::llm
