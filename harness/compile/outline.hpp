#pragma once

#include <functional>
#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "harness/compile/tokens.hpp"

namespace warpsmith {

using Names = std::set<std::string_view>;

/// One declaration at namespace scope. Positions index Outline::code.
struct Declaration {
  enum class Kind { function, prototype, variable, other };

  Kind kind = Kind::other;
  std::size_t first = 0;
  std::size_t end = 0;
  std::size_t parameters = 0;           ///< The `(` of a function or prototype.
  std::size_t body = 0;                 ///< The `{` of a function.
  std::vector<std::string_view> names;  ///< What it declares. Empty if it can matter without being named.
  std::string_view scope;               ///< The innermost named namespace.
  bool nested = false;                  ///< In a namespace, an extern "C" block or a conditional.
};

/// A file's declarations and macros, found from its tokens alone: a real parser takes a hundred times as long, and
/// fails on CUDA's headers. Where it guesses wrong a compiler objects, and the file goes the faithful way.
class Outline {
 public:
  /// `source` must outlive the outline.
  explicit Outline(std::string_view source);

  std::vector<Token> tokens;
  std::vector<Token> code;  ///< The tokens outside directives.
  std::vector<Declaration> declarations;

  /// The words of code[first, end), and those of the macros among them.
  [[nodiscard]] Names words(std::size_t first, std::size_t end) const;

  /// The words before a function's body, or all of any other declaration: where `__device__` would stand.
  [[nodiscard]] Names head_words(const Declaration& declaration) const;

  /// For each declaration, whether a name leads to it from `text` or from one that `is_root` accepts.
  /// Overloads and namespaces are not told apart.
  [[nodiscard]] std::vector<bool> reached(std::string_view text,
                                          const std::function<bool(const Declaration&)>& is_root) const;

  [[nodiscard]] bool is_macro(std::string_view name) const { return macros_.contains(name); }

 private:
  void add_word(std::string_view word, Names& to) const;

  std::map<std::string_view, Names> macros_;
};

/// The position of the bracket that closes the one at `open`; the last position if none does.
[[nodiscard]] std::size_t closing_bracket(const std::vector<Token>& tokens, std::size_t open);

/// Which declarations a launcher needs: all but the functions that `call` does not reach.
[[nodiscard]] std::vector<bool> needed_by(const Outline& outline, std::string_view call);

}  // namespace warpsmith
