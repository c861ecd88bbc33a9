#include "harness/compile/reach.hpp"

#include <algorithm>

namespace warpsmith {
namespace {

using Kind = Declaration::Kind;

/// `main`, and what offers functions to Python.
bool is_entry_point(std::string_view name) {
  return name == "main" || name == "PYBIND11_MODULE" || name.starts_with("TORCH_LIBRARY");
}

std::vector<bool> all_but_idle_functions(const Outline& outline, std::string_view call, bool names_are_hidden) {
  std::vector<bool> needed = outline.reached(call, [&](const Declaration& declaration) {
    if (declaration.kind == Kind::prototype) return false;
    if (!declaration.defines_functions() || declaration.names.empty()) return true;
    if (is_entry_point(declaration.names[0])) return false;
    return names_are_hidden || outline.is_macro(declaration.names[0]) ||
           outline.head_words(declaration).contains("constructor");
  });
  for (std::size_t i = 0; i < needed.size(); ++i) needed[i] = needed[i] || !outline.declarations[i].defines_functions();
  return needed;
}

/// Whether a compiler finds it by the types at hand, though no code names it.
bool is_found_by_type(const Outline& outline, const Declaration& declaration) {
  const std::size_t first = declaration.first;
  return declaration.names.empty() || (declaration.kind == Kind::other && first + 2 < declaration.end &&
                                       outline.code[first] == "template" && outline.code[first + 2] == ">");
}

}  // namespace

std::vector<bool> needed_by(const Outline& outline, std::string_view call) {
  // A pasted name, as in `launch_##type`, may lead where the outline does not follow.
  return all_but_idle_functions(outline, call, outline.pastes_tokens());
}

std::vector<bool> called_by(const Outline& outline, std::string_view call) {
  return all_but_idle_functions(outline, call, false);
}

std::vector<bool> used_by(const Outline& outline, std::string_view call,
                          const std::function<bool(const Declaration&)>& is_root) {
  const std::vector<Declaration>& declarations = outline.declarations;
  for (std::vector<bool> used(declarations.size());;) {
    Names idle;
    for (std::size_t i = 0; i < used.size(); ++i) {
      const Declaration& each = declarations[i];
      const bool is_type_or_template = each.kind == Kind::other || outline.code[each.first] == "template";
      if (!used[i] && is_type_or_template && !is_found_by_type(outline, each) && !each.names.empty())
        idle.insert(each.names[0]);
    }
    std::vector<bool> more = outline.reached(call, [&](const Declaration& declaration) {
      if (is_root && is_root(declaration)) return true;
      return is_found_by_type(outline, declaration) &&
             std::ranges::none_of(outline.head_words(declaration),
                                  [&](std::string_view word) { return idle.contains(word); });
    });
    if (more == used) return used;
    used = std::move(more);
  }
}

Names words_used(const Outline& outline, std::string_view call, const std::vector<bool>& used) {
  Names words;
  for (const Token& token : tokenize(call)) outline.add_word(token.text, words);
  for (std::size_t i = 0; i < used.size(); ++i) {
    if (used[i]) words.merge(outline.words(outline.declarations[i].first, outline.declarations[i].end));
  }
  return words;
}

}  // namespace warpsmith
