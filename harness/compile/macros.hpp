#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/compile/tokens.hpp"

namespace warpsmith {

/// Expands a file's own macros, well enough to find the names that they make. Conditionals are ignored, so the latest
/// definition counts. Nothing that it gives is compiled.
class MacroExpander {
 public:
  /// With `keeps_constants`, a macro without parameters stays as it is.
  MacroExpander(const std::vector<Directive>& directives, bool keeps_constants);

  /// On one line, by the definitions above it. Empty once all that was asked for has grown too large.
  [[nodiscard]] std::string expand(std::span<const Token> code);

 private:
  struct Piece {
    std::string text;
    bool follows_gap = false;
  };
  using Pieces = std::vector<Piece>;
  using Arguments = std::map<std::string, Pieces>;

  struct Definition {
    std::size_t offset = 0;
    std::optional<std::vector<std::string>> parameters;
    Pieces body;
  };

  [[nodiscard]] static Pieces pieces_of(std::span<const Token> tokens);
  [[nodiscard]] static std::string as_string_literal(const Pieces& pieces);
  [[nodiscard]] static Arguments take_arguments(const Definition& macro, const Pieces& code, std::size_t& at);
  [[nodiscard]] const Definition* definition_of(const std::string& name) const;
  [[nodiscard]] Pieces substituted(const Definition& macro, const Arguments& arguments);
  [[nodiscard]] Pieces expanded(const Pieces& code);

  std::multimap<std::string, Definition> definitions_;
  std::set<std::string> in_progress_;
  std::size_t offset_ = 0;
  int depth_ = 0;
  std::ptrdiff_t bytes_left_ = std::ptrdiff_t{1} << 22;
};

/// `source` with each call of a macro with parameters expanded. Every line keeps its number.
[[nodiscard]] std::string with_macro_calls_expanded(std::string_view source);

}  // namespace warpsmith
