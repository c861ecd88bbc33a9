#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace warpsmith::agents {

/// What a coder's reply comes to.
struct Offer {
  std::optional<std::string> file;
  std::string complaint;  ///< Why there is none, for the coder.
};

/// Reads what models write. Any role's reply may hold prose, code or both, in no fixed form.
class ReplyReader {
 public:
  /// `call` is the task's, which names the launcher.
  explicit ReplyReader(std::string_view call);

  /// The file that a coder's reply offers, with LF line ends: a new whole file, else `shown` with the reply's edits,
  /// else its fullest block of code, even a broken one, since the compiler explains best what is wrong. `shown` is the
  /// file in the prompt, which replies like to quote.
  [[nodiscard]] Offer offer_in(std::string_view reply, std::string_view shown, bool truncated) const;

  /// A file other than `shown` that has both a kernel and the launcher's definition.
  [[nodiscard]] std::optional<std::string> whole_file_in(std::string_view reply, std::string_view shown,
                                                         bool truncated) const;

  /// The reply less any whole file.
  [[nodiscard]] std::string prose_in(std::string_view reply) const;

 private:
  [[nodiscard]] bool is_whole_file(std::string_view code) const;
  [[nodiscard]] std::optional<std::string> fullest_block(std::string_view reply, std::string_view shown,
                                                         bool truncated) const;
  [[nodiscard]] int completeness(std::string_view code) const;

  std::string launcher_;
};

/// At most about `limit` bytes, cut between characters.
[[nodiscard]] std::string shortened(std::string_view text, std::size_t limit);

}  // namespace warpsmith::agents
