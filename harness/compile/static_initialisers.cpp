#include <algorithm>

#include "harness/compile/new_text.hpp"

namespace warpsmith {
namespace {

using Kind = Declaration::Kind;

/// Whether naming `word` in an initialiser runs code of the file's.
bool runs_when_named(const Outline& outline, std::string_view word) {
  return std::ranges::any_of(outline.declarations, [&](const Declaration& declaration) {
    if (!declaration.declares(word)) return false;
    return std::ranges::any_of(functions_of(outline, declaration), [&](const Method& function) {
      const Names head = outline.words(function.first, function.body);
      const bool makes_or_is_it = outline.code[function.parameters - 1] == word;
      return makes_or_is_it && !has_any(head, {"constexpr", "__global__"}) &&
             (head.contains("__host__") || !head.contains("__device__"));
    });
  });
}

/// Casts, sizes, vectors and the C library's maths.
bool is_pure_call(const Outline& outline, std::string_view name) {
  static const Names pure{"sizeof",   "alignof",  "alignas", "__align__",   "__attribute__", "aligned", "decltype",
                          "int",      "unsigned", "long",    "float",       "double",        "size_t",  "dim3",
                          "min",      "max",      "sqrt",    "sqrtf",       "log",           "logf",    "log2",
                          "log2f",    "exp",      "expf",    "pow",         "powf",          "acos",    "acosf",
                          "infinity", "lowest",   "epsilon", "__float2half"};
  const auto declares_it = [&](const Declaration& declaration) { return declaration.declares(name); };
  return pure.contains(name) || name.starts_with("make_") || name.ends_with("_t") || outline.is_macro(name) ||
         std::ranges::any_of(outline.declarations, declares_it);
}

bool is_run_time_variable(const Outline& outline, std::size_t first, std::size_t end) {
  const Names words = outline.words(first, end);
  if (has_any(outline.words(first, std::min(first + 4, end)),
              {"constexpr", "__device__", "__constant__", "__shared__"}))
    return false;
  if (has_any(words, {"new", "return"}) ||
      std::ranges::any_of(words, [&](std::string_view word) { return runs_when_named(outline, word); })) {
    return true;
  }
  for (std::size_t at = first; at + 1 < end; ++at) {
    const Token& token = outline.code[at];
    const Token& next = outline.code[at + 1];
    const bool is_lambda = token == "]" && next == "(";
    if (is_lambda || (token.kind == Token::Kind::word && next == "(" && !is_pure_call(outline, token.text)))
      return true;
  }
  return false;
}

}  // namespace

bool runs_unasked(const Outline& outline, const Declaration& declaration) {
  const std::vector<Token>& code = outline.code;
  const Names head = outline.head_words(declaration);
  if (head.contains("__attribute__") || head.contains("gnu")) {
    if (has_any(head, {"constructor", "destructor", "section", "init_priority"})) return true;
  }
  if (declaration.kind == Kind::variable) return is_run_time_variable(outline, declaration.first, declaration.end);
  // `Warmup warmup(1);` reads like a prototype.
  if (declaration.kind == Kind::prototype) {
    const Token::Kind argument = code[std::min(declaration.parameters + 1, code.size() - 1)].kind;
    return (argument == Token::Kind::number || argument == Token::Kind::literal) &&
           is_run_time_variable(outline, declaration.first, declaration.parameters);
  }
  if (declaration.kind != Kind::other || declaration.end < declaration.first + 3) return false;
  // `struct Warmup { Warmup() {...} } warmup;`
  const std::size_t last = declaration.end - 2;
  const bool makes_one = code[last - 1] == "}" && code[last].kind == Token::Kind::word && !head.contains("typedef");
  if (makes_one && runs_when_named(outline, declaration.names.empty() ? "" : declaration.names[0])) return true;
  for (std::size_t at = declaration.first; at < last; ++at) {
    const bool is_inline_member =
        (code[at] == "inline" && code[at + 1] == "static") || (code[at] == "static" && code[at + 1] == "inline");
    if (!is_inline_member) continue;
    std::size_t end = at;
    while (end < last && code[end] != "=" && code[end] != ";" && code[end] != "(") ++end;
    if (code[end] == "(") continue;
    while (end < last && code[end] != ";") ++end;
    if (is_run_time_variable(outline, at, end)) return true;
  }
  return false;
}

}  // namespace warpsmith
