#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

/// A file less the functions that a call does not reach, such as `main`. Models see and rewrite only this.
class Slice {
 public:
  /// `file` is the bytes as saved; `call` is the task's code.
  Slice(std::string_view file, std::string_view call);

  /// With LF line ends and no byte order mark.
  [[nodiscard]] const std::string& text() const { return text_; }

  /// Names that the slice defines and the rest of the file uses. A rewrite must keep them.
  [[nodiscard]] const std::vector<std::string>& names_used_outside() const { return names_used_outside_; }

  /// The whole file with `rewritten` in place of the slice. Every line that stays keeps its bytes.
  [[nodiscard]] std::string splice(std::string_view rewritten) const;

  /// What is open around a place, outermost first: namespaces, conditionals and editable headers, each as it starts.
  using Surroundings = std::vector<std::string>;

  struct SetAside {
    std::string text;
    std::size_t place = 0;  ///< In the slice.
    Surroundings surroundings;
    std::vector<std::string> needs;  ///< The names of the slice that it uses.
  };

 private:
  std::string file_;
  std::string text_;
  std::vector<std::string> names_used_outside_;
  std::vector<SetAside> set_aside_;
};

}  // namespace warpsmith
