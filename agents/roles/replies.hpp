#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "knowledge_base/playbook.hpp"

namespace warpsmith::agents {

struct Plan {
  std::string technique;  ///< A few words, under which the lesson is kept.
  std::string text;       ///< May be empty.
};

/// Reads what models write. Any role's reply may hold prose, code or both, in no fixed form.
class ReplyReader {
 public:
  /// `call` is the task's, which names the launcher.
  explicit ReplyReader(std::string_view call);

  /// The file that a coder's reply offers, with LF line ends: its fullest block of code, even a broken one, since the
  /// compiler explains best what is wrong. `shown` is the file in the prompt, which replies like to quote.
  [[nodiscard]] std::optional<std::string> file_in(std::string_view reply, std::string_view shown,
                                                   bool truncated) const;

  /// Whether the code has both a kernel and the launcher's definition.
  [[nodiscard]] bool is_whole_file(std::string_view code) const;

  /// The reply less any whole file, cut to a length that suits a prompt.
  [[nodiscard]] std::string prose_in(std::string_view reply) const;

  [[nodiscard]] Plan plan_in(std::string_view reply, std::span<const Technique> playbook) const;

 private:
  [[nodiscard]] int completeness(std::string_view code) const;

  std::string launcher_;
};

/// Why a reply that holds no file could not be used.
[[nodiscard]] std::string complaint_about(bool truncated);

/// At most about `limit` bytes, cut between characters.
[[nodiscard]] std::string shortened(std::string_view text, std::size_t limit);

}  // namespace warpsmith::agents
