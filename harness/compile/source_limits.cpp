#include "harness/compile/source_limits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <unordered_map>

#include "harness/base/error.hpp"
#include "harness/compile/tokens.hpp"

namespace warpsmith {
namespace {

[[noreturn]] void refuse_nesting(const Path& file, const Token& at, std::string_view what) {
  throw InputError(
      fmt::format("{}:{}: {} nest deeper than the limit of {}\nhelp: close those left open, or flatten them",
                  file.string(), at.line, what, max_nesting));
}

void require_shallow(const Path& file, const std::vector<Token>& tokens) {
  // Each branch of a conditional may open the same brace.
  std::vector<int> depth_at_if;
  int depth = 0;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const Token& token = tokens[at];
    if (token.directive == 0) {
      if (token == "(" || token == "[" || token == "{") ++depth;
      if ((token == ")" || token == "]" || token == "}") && depth > 0) --depth;
    } else if (at > 0 && tokens[at - 1] == "#" && (at == 1 || tokens[at - 2].directive != token.directive)) {
      if (token.text.starts_with("if")) depth_at_if.push_back(depth);
      if (token.text.starts_with("el") && !depth_at_if.empty()) depth = depth_at_if.back();
      if (token == "endif" && !depth_at_if.empty()) depth_at_if.pop_back();
    }
    if (depth > max_nesting) refuse_nesting(file, token, "brackets");
    if (std::ssize(depth_at_if) > max_nesting) refuse_nesting(file, token, "conditionals");
  }
}

/// Counts the tokens that macros expand to, without expanding them. Where it cannot tell, it counts too few.
class ExpansionCounter {
 public:
  ExpansionCounter(const Path& file, const std::vector<Directive>& directives) : file_(file) {
    for (const Directive& directive : directives) {
      if (directive.name() == "define" && !directive.subject().empty()) define(directive);
    }
  }

  void require_small(std::span<const Token> tokens) {
    Size total;
    while (!tokens.empty()) {
      const Token& first = tokens.front();
      const bool is_condition = first == "if" || first == "elif";
      if (first.directive != 0 && is_condition) condition_ = first.directive;
      if (first.directive != 0 && first.directive != condition_) {
        tokens = tokens.subspan(1);
        continue;
      }
      take_one(tokens, Macro(), total, 0);
      if (total.tokens <= max_expanded_tokens) continue;
      throw InputError(
          fmt::format("{}:{}: with `{}`, macros expand the file beyond the limit of {} million tokens\nhelp: write a "
                      "loop in place of macros that repeat one another",
                      file_.string(), first.line, first.text.substr(0, 100), max_expanded_tokens / 1e6));
    }
  }

 private:
  /// So many tokens, and so many copies of each argument of the macro that it is counted in.
  struct Size {
    double tokens = 0;
    std::map<std::size_t, double> copies;

    void add(const Size& other, double times) {
      // Capped, since infinity times nought is not a number.
      constexpr double cap = 1e100;
      tokens = std::min(tokens + times * other.tokens, cap);
      for (const auto& [argument, count] : other.copies)
        copies[argument] = std::min(copies[argument] + times * count, cap);
    }
  };

  struct Macro {
    bool takes_arguments = false;
    std::map<std::string_view, std::size_t> parameters;
    std::span<const Token> body;
    std::optional<Size> size;
    int height = 0;  ///< The longest chain of macros that starts with it.
    bool is_being_counted = false;
  };

  /// Of several definitions the shortest counts, since conditionals are ignored.
  void define(const Directive& directive) {
    const std::span<const Token> tokens = directive.tokens;
    Macro macro{.takes_arguments = directive.word(3) == "(" && tokens[3].offset == tokens[2].end()};
    std::size_t at = 3;
    while (macro.takes_arguments && at < tokens.size() && tokens[at++] != ")") {
      const Token& token = tokens[at - 1];
      if (token != "(" && token != ",")
        macro.parameters.emplace(token == "..." ? "__VA_ARGS__" : token.text, macro.parameters.size());
    }
    macro.body = tokens.subspan(at);
    const auto [known, is_new] = macros_.try_emplace(directive.subject(), macro);
    if (!is_new && macro.body.size() < known->second.body.size()) known->second = std::move(macro);
  }

  const Size& size_of(Macro& macro, int depth) {
    if (macro.size) return *macro.size;
    macro.is_being_counted = true;
    Size size;
    for (std::span<const Token> rest = macro.body; !rest.empty();)
      macro.height = std::max(macro.height, take_one(rest, macro, size, depth + 1) + 1);
    macro.is_being_counted = false;
    return macro.size.emplace(std::move(size));
  }

  /// Takes a token, or a macro with its arguments, from the body of `within`. Returns the height of that macro.
  int take_one(std::span<const Token>& rest, const Macro& within, Size& size, int depth) {
    const Token& token = rest.front();
    rest = rest.subspan(1);
    // What is quoted or pasted is not expanded.
    const bool is_operand = !within.body.empty() && (*(&token - 1) == "#" || (!rest.empty() && rest.front() == "#"));
    if (const auto parameter = within.parameters.find(token.text); parameter != within.parameters.end()) {
      ++(is_operand ? size.tokens : size.copies[parameter->second]);
      return 0;
    }
    const auto found = token.kind == Token::Kind::word && !is_operand ? macros_.find(token.text) : macros_.end();
    if (found == macros_.end() || found->second.is_being_counted ||
        (found->second.takes_arguments && (rest.empty() || rest.front() != "("))) {
      ++size.tokens;
      return 0;
    }
    if (depth >= max_nesting) refuse_nesting(file_, token, "macros");
    Macro& macro = found->second;
    size.tokens += size_of(macro, depth).tokens;
    if (macro.height > max_nesting) refuse_nesting(file_, token, "macros");
    if (macro.takes_arguments) take_arguments(rest, macro, within, size, depth);
    return macro.height;
  }

  void take_arguments(std::span<const Token>& rest, const Macro& called, const Macro& within, Size& size, int depth) {
    // They end at a directive, since the branches of a conditional may leave brackets open.
    const int directive = rest.front().directive;
    rest = rest.subspan(1);
    std::size_t position = 0;
    for (int brackets = 0; !rest.empty() && brackets >= 0 && rest.front().directive == directive;) {
      const Token& token = rest.front();
      brackets += static_cast<int>(token == "(") - static_cast<int>(token == ")");
      const bool separates = token == "," && brackets == 0 && position + 1 < called.parameters.size();
      position += separates ? 1 : 0;
      if (separates || brackets < 0) {
        rest = rest.subspan(1);
        continue;
      }
      Size part;
      take_one(rest, within, part, depth + 1);
      const std::map<std::size_t, double>& copies = called.size->copies;
      if (const auto used = copies.find(position); used != copies.end()) size.add(part, used->second);
    }
  }

  const Path& file_;
  std::unordered_map<std::string_view, Macro> macros_;
  int condition_ = 0;  ///< The latest directive whose macros are expanded.
};

}  // namespace

void require_within_limits(const SourceFile& file) {
  const std::vector<Token> tokens = tokenize(file.text);
  require_shallow(file.path, tokens);
  ExpansionCounter(file.path, directives_in(tokens)).require_small(tokens);
}

}  // namespace warpsmith
