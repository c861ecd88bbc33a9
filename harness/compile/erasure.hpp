#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

/// Takes parts out of a text, and with them the lines that they leave empty.
class Erasure {
 public:
  /// `text` must outlive the erasure.
  explicit Erasure(std::string_view text) : text_(text), erased_(text.size()) {}

  void erase(std::size_t from, std::size_t to);

  /// With the `//` comments that stand right above it, and one that follows it on its line.
  void erase_with_comments(std::size_t from, std::size_t to);

  void insert(std::size_t at, const std::string& text) { insertions_[at] += text; }

  [[nodiscard]] bool is_erased(std::size_t at) const { return erased_[at]; }
  [[nodiscard]] std::string result() const;

 private:
  [[nodiscard]] std::size_t start_of_line(std::size_t at) const;
  [[nodiscard]] std::size_t end_of_line(std::size_t at) const;

  std::string_view text_;
  std::vector<bool> erased_;
  std::map<std::size_t, std::string> insertions_;
};

}  // namespace warpsmith
