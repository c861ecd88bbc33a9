#include "harness/compile/globals.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "harness/compile/link_errors.hpp"
#include "harness/compile/reach.hpp"

namespace warpsmith {
namespace {

using Kind = Declaration::Kind;

/// What the file says of one variable.
struct Global {
  bool is_array = false;
  bool is_pointer = false;
  bool is_constant_memory = false;
  bool is_switch = false;  ///< Zero is a sound value of its type.
  bool has_initialiser = false;
  bool has_value = false;  ///< That initialiser is not just zero.
  bool is_computed_with = false;
  bool is_read = false;
  bool is_set_by_call = false;
  std::optional<std::string> setter;
};

/// One place at which a run of tokens names a variable.
class Mention {
 public:
  Mention(std::span<const Token> run, std::size_t at) : run_(run), at_(at), after_(at + 1) {
    while (text(after_) == "[" || text(after_) == ".") after_ = text(after_) == "[" ? past_bracket() : after_ + 2;
  }

  [[nodiscard]] bool is_member() const { return before(1) == "." || (before(1) == ">" && before(2) == "-"); }

  /// Whether this is a parameter or a local variable of the same name.
  [[nodiscard]] bool declares() const {
    std::size_t type = at_ - 1;
    while (text(type) == "*" || text(type) == "&") --type;
    if (type >= run_.size() || run_[type].kind != Token::Kind::word || text(type) == "return" || text(type) == "else")
      return false;
    // `a * b` is a product, unless it starts a statement or `a` is plainly a type.
    return type == at_ - 1 || Names{";", "{", "}", "const"}.contains(text(type - 1)) ||
           Names{"float", "double", "int", "char", "void", "long", "unsigned", "const"}.contains(text(type));
  }

  [[nodiscard]] bool is_only_tested() const {
    return before(1) == "!" || (before(1) == "(" && before(2) == "if" && text(at_ + 1) == ")");
  }

  /// Such a call is `unsupported` if it runs, whatever it is given.
  [[nodiscard]] bool is_given_to_library() const {
    for (std::size_t at = at_ - 1; at < run_.size() && text(at) != ";" && text(at) != "{" && text(at) != "}"; --at) {
      if (text(at + 1) == "(" && is_library_function(text(at))) return true;
    }
    return false;
  }

  [[nodiscard]] bool may_set(const Global& global) const {
    if (is_given_as_symbol()) return true;
    if (global.is_constant_memory || (global.is_pointer && !global.is_array && text(at_ + 1) == "[")) return false;
    if (global.is_pointer && before(1) == "*") return false;
    const bool is_address = before(1) == "&" && Names{"(", ",", ")", "=", "{"}.contains(before(2));
    const bool decays = global.is_array && text(at_ + 1) != "[" && before(2) != "sizeof";
    const bool has_method_called = after_ > at_ + 1 && text(after_) == "(" && method_may_change();
    return is_address || decays || has_method_called || is_assigned();
  }

 private:
  [[nodiscard]] std::string_view text(std::size_t at) const { return at < run_.size() ? run_[at].text : ""; }
  [[nodiscard]] std::string_view before(std::size_t steps) const { return text(at_ - steps); }

  [[nodiscard]] std::size_t past_bracket() const {
    std::size_t at = after_;
    for (int depth = 0; at < run_.size(); ++at) {
      depth += static_cast<int>(text(at) == "[") - static_cast<int>(text(at) == "]");
      if (depth == 0) break;
    }
    return at + 1;
  }

  [[nodiscard]] bool method_may_change() const { return text(after_ - 1) != "size" && text(after_ - 1) != "empty"; }

  [[nodiscard]] bool is_assigned() const {
    const std::string_view next = text(after_);
    const std::string_view second = text(after_ + 1);
    const auto steps = [](std::string_view a, std::string_view b) { return a == b && (a == "+" || a == "-"); };
    const bool is_compound = second == "=" && Names{"+", "-", "*", "/", "|", "&", "^"}.contains(next);
    return (next == "=" && second != "=") || is_compound || steps(next, second) || steps(before(1), before(2)) ||
           (before(3) == "cin" && before(1) == ">");
  }

  [[nodiscard]] bool is_given_as_symbol() const {
    for (std::size_t at = at_; at < run_.size() && text(at) != ";"; --at) {
      if (text(at).starts_with("cudaMemcpyToSymbol") || text(at) == "cudaGetSymbolAddress") return true;
      if (text(at) == "," && at != at_ - 1) return false;
    }
    return false;
  }

  std::span<const Token> run_;
  std::size_t at_;
  std::size_t after_;  ///< Past its subscripts and members.
};

class GlobalsSurvey {
 public:
  GlobalsSurvey(std::string_view source, std::string_view host_code) : outline_(source) {
    for (const Declaration& type : outline_.declarations) {
      if (type.kind != Kind::other || type.names.empty()) continue;
      if (!functions_of(outline_, type).empty() || outline_.head_words(type).contains("="))
        classes_.insert(type.names[0]);
    }
    for (const Declaration& declaration : outline_.declarations) {
      if (declaration.kind == Kind::variable) declare(declaration);
    }
    const std::vector<bool> used = used_by(outline_, host_code);
    for (std::size_t i = 0; i < used.size(); ++i) {
      const Declaration& each = outline_.declarations[i];
      if (each.kind == Kind::variable || each.kind == Kind::prototype) continue;
      read(std::span(outline_.code).subspan(each.first, each.end - each.first), used[i],
           each.names.empty() ? "" : each.names[0]);
    }
    read(tokenize(host_code), true, "");
    const Names words = words_used(outline_, host_code, used);
    for (const Directive& directive : outline_.directives) {
      if (directive.name() == "define" && directive.tokens.size() > 3)
        read(directive.tokens.subspan(3), words.contains(directive.subject()), directive.subject());
    }
  }

  [[nodiscard]] std::vector<UnsetGlobal> unset() const {
    std::vector<UnsetGlobal> found;
    for (const auto& [name, global] : globals_) {
      if (!global.is_read || global.is_set_by_call || (!global.setter && global.has_initialiser)) continue;
      const bool is_zero = !global.has_value && !global.is_switch && global.is_computed_with;
      found.push_back({std::string(name), global.setter.value_or(""), is_zero});
    }
    return found;
  }

 private:
  void declare(const Declaration& declaration) {
    const std::vector<Token>& code = outline_.code;
    const Names head = outline_.head_words(declaration);
    if (has_any(head, {"__shared__", "texture", "surface", "constexpr"})) return;
    // An object of a class may have all that it needs from its constructor.
    const auto is_class = [&](std::string_view word) { return classes_.contains(word); };
    if (std::ranges::any_of(head, is_class) && !head.contains("*")) return;
    if (outline_.is_constant(declaration) && !head.contains("extern")) return;
    for (std::size_t at = declaration.first + 1; at + 1 < declaration.end; ++at) {
      if (!declaration.declares(code[at].text) || code[at].kind != Token::Kind::word) continue;
      Global& global = globals_[code[at].text];
      global.is_array = code[at + 1] == "[";
      global.is_pointer = code[at - 1] == "*";
      global.is_constant_memory = head.contains("__constant__");
      global.is_switch = has_any(head, {"bool", "cudaStream_t"});
      std::size_t value = at + 1;
      while (value + 1 < declaration.end && code[value] == "[") value = closing_bracket(code, value) + 1;
      if (value + 2 >= declaration.end || (code[value] != "=" && code[value] != "{")) continue;
      global.has_initialiser = true;
      global.has_value = !Names{"0", "NULL", "nullptr"}.contains(code[value + 1].text) ||
                         (code[value + 2] != ";" && code[value + 2] != ",");
    }
  }

  void read(std::span<const Token> run, bool is_called, std::string_view function) {
    Names hidden;
    for (std::size_t at = 0; at < run.size(); ++at) {
      const auto found = globals_.find(run[at].text);
      if (found == globals_.end() || hidden.contains(run[at].text)) continue;
      const Mention mention(run, at);
      Global& global = found->second;
      if (mention.is_member() || (is_called && mention.is_given_to_library())) continue;
      if (mention.declares()) {
        hidden.insert(run[at].text);
      } else if (!mention.may_set(global)) {
        global.is_read = global.is_read || is_called;
        global.is_computed_with = global.is_computed_with || (is_called && !mention.is_only_tested());
      } else if (is_called) {
        global.is_set_by_call = true;
      } else if (!global.setter) {
        global.setter = function;
      }
    }
  }

  Outline outline_;
  Names classes_;  ///< The types with methods or default values.
  std::map<std::string_view, Global> globals_;
};

}  // namespace

std::vector<UnsetGlobal> unset_globals(std::string_view source, std::string_view host_code) {
  return GlobalsSurvey(source, host_code).unset();
}

}  // namespace warpsmith
