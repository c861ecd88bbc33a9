#pragma once

#include <algorithm>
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
  bool is_generated = false;            ///< A macro's call that stands for nothing but the functions in `names`.

  [[nodiscard]] bool defines_functions() const { return kind == Kind::function || is_generated; }
  [[nodiscard]] bool declares(std::string_view name) const { return std::ranges::count(names, name) > 0; }
};

/// A file's declarations and macros, found from its tokens alone: a real parser takes a hundred times as long, and
/// fails on CUDA's headers. Where it guesses wrong a compiler objects, and the file goes the faithful way.
class Outline {
 public:
  /// `source` must outlive the outline.
  explicit Outline(std::string_view source);
  Outline(const Outline&) = delete;
  Outline& operator=(const Outline&) = delete;

  std::vector<Token> tokens;
  std::vector<Directive> directives;
  std::vector<Token> code;  ///< The tokens outside directives.
  std::vector<Declaration> declarations;

  /// The words of code[first, end), and those that the macros among them hold or paste together.
  [[nodiscard]] Names words(std::size_t first, std::size_t end) const;

  /// The words before a function's body, or all of any other declaration: where `__device__` would stand.
  [[nodiscard]] Names head_words(const Declaration& declaration) const;

  /// For each declaration, whether a name leads to it from `text` or from one that `is_root` accepts.
  /// Overloads and namespaces are not told apart.
  [[nodiscard]] std::vector<bool> reached(std::string_view text,
                                          const std::function<bool(const Declaration&)>& is_root) const;

  [[nodiscard]] bool is_macro(std::string_view name) const { return macros_.contains(name); }

  /// Whether a variable is a host constant that device code may use too, which an array is not.
  [[nodiscard]] bool is_constant(const Declaration& variable) const;

  /// Adds `word` and, if it is a macro, the words that it stands for.
  void add_word(std::string_view word, Names& to) const;

  /// The same text for two declarations that differ only in comments and layout.
  [[nodiscard]] std::string text_of(const Declaration& declaration) const;

  /// Whether a macro joins tokens by `##`, so that a name can be used without being written.
  [[nodiscard]] bool pastes_tokens() const;

  /// Those of `names` that two or more of the file's tokens spell when joined.
  [[nodiscard]] Names pastable(const Names& names) const;

 private:
  void expand_macro_calls();

  std::map<std::string_view, Names> macros_;
  std::map<std::size_t, std::string> expansions_;  ///< Of the calls that hide names, by their positions.
};

[[nodiscard]] bool has_any(const Names& words, std::initializer_list<std::string_view> wanted);

/// A function with a body, which may stand inside a type.
struct Method {
  std::size_t first = 0;
  std::size_t parameters = 0;  ///< Its `(`.
  std::size_t body = 0;        ///< Its `{`.
};

/// A type's methods, or the function that the declaration is.
[[nodiscard]] std::vector<Method> functions_of(const Outline& outline, const Declaration& declaration);

/// The position of the bracket that closes the one at `open`; the last position if none does.
[[nodiscard]] std::size_t closing_bracket(const std::vector<Token>& tokens, std::size_t open);

/// Which declarations a launcher may need: all but the functions that `call` surely does not reach.
[[nodiscard]] std::vector<bool> needed_by(const Outline& outline, std::string_view call);

}  // namespace warpsmith
