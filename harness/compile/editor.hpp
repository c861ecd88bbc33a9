#pragma once

#include <map>
#include <string>

#include "harness/compile/outline.hpp"

namespace warpsmith {

/// Blanks and insertions that keep every line at its number, addressed by places in the original.
class Editor {
 public:
  /// `outline` is of `source`, and must outlive the editor.
  Editor(std::string_view source, const Outline& outline);

  void blank_bytes(std::size_t from, std::size_t to);

  /// Blanks code[first, end). Directives between the tokens stay.
  void blank(std::size_t first, std::size_t end);
  void blank(const Declaration& declaration) { blank(declaration.first, declaration.end); }

  [[nodiscard]] bool is_blanked(const Token& token) const { return text_[token.offset] == ' '; }

  void insert(std::size_t offset, const std::string& text) { insertions_[offset] += text; }

  [[nodiscard]] std::string result() const;

 private:
  std::string text_;
  const std::vector<Token>& code_;
  std::vector<Directive> unrolls_;
  std::map<std::size_t, std::string> insertions_;
};

}  // namespace warpsmith
