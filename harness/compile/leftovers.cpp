#include <fmt/core.h>

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/compile/erasure.hpp"
#include "harness/compile/new_text.hpp"

namespace warpsmith {
namespace {

using Kind = Declaration::Kind;

bool holds_directives(const Outline& outline, std::size_t first, std::size_t end) {
  return std::ranges::any_of(outline.directives, [&](const Directive& directive) {
    return directive.name() != "pragma" && outline.code[first].offset < directive.offset() &&
           directive.offset() < outline.code[end - 1].offset;
  });
}

Names names_declared(const Outline& outline) {
  Names declared;
  for (const Declaration& declaration : outline.declarations)
    declared.insert(declaration.names.begin(), declaration.names.end());
  return declared;
}

/// The names that code beyond the call declares or uses, in the user's own file.
Names names_beyond_call(const Outline& own, const BuildSettings& settings) {
  const std::vector<bool> reached = reached_by_call(own, settings);
  Names names;
  for (std::size_t i = 0; i < reached.size(); ++i) {
    if (!reached[i]) names.merge(own.words(own.declarations[i].first, own.declarations[i].end));
  }
  const Names declared = names_declared(own);
  std::erase_if(names, [&](std::string_view name) { return !declared.contains(name); });
  return names;
}

class Trimmer {
 public:
  Trimmer(std::string_view source, const BuildSettings& settings, const std::vector<std::string>& used_outside)
      : settings_(settings), outline_(source), own_(settings.own_source), erasure_(source) {
    spoken_for_ = names_beyond_call(own_, settings);
    spoken_for_.insert(used_outside.begin(), used_outside.end());
    for (const Token& token : outline_.tokens) ++mentions_[token.text];
  }

  Trimmed trim() {
    const std::vector<bool> reached = reached_by_call(outline_, settings_);
    const Names kept_use = words_of_old_leftovers(reached);
    for (std::size_t i = 0; i < reached.size(); ++i) {
      const Declaration& declaration = outline_.declarations[i];
      if (is_old(declaration)) continue;
      if (reached[i]) {
        if (declaration.kind == Kind::other) trim_methods(declaration);
      } else if (std::ranges::none_of(declaration.names, [&](std::string_view name) {
                   return spoken_for_.contains(name) || kept_use.contains(name);
                 })) {
        remove(declaration.first, declaration.end, declaration.names[0]);
      }
    }
    return {erasure_.result(), std::move(removed_)};
  }

 private:
  [[nodiscard]] bool is_old(const Declaration& declaration) const {
    return settings_.own_declarations.contains(outline_.text_of(declaration));
  }

  /// The user's kernel may stay when a new one takes its place, and needs its constants.
  [[nodiscard]] Names words_of_old_leftovers(const std::vector<bool>& reached) const {
    Names words;
    for (std::size_t i = 0; i < reached.size(); ++i) {
      const Declaration& declaration = outline_.declarations[i];
      if (!reached[i] && is_old(declaration)) words.merge(outline_.words(declaration.first, declaration.end));
    }
    return words;
  }

  void trim_methods(const Declaration& type) {
    const std::vector<Token>& code = outline_.code;
    for (Method method : functions_of(outline_, type)) {
      const Token& name = code[method.parameters - 1];
      const Names head = outline_.words(method.first, method.body);
      const bool is_called_unnamed =
          has_any(head, {"operator", "override", "virtual"}) || name == "begin" || name == "end" || name == "get";
      if (name.kind != Token::Kind::word || mentions_[name.text] > 1 || is_called_unnamed) continue;
      if (contains(settings_.own_source, name.text) ||
          (outline_.pastes_tokens() && !outline_.pastable({name.text}).empty()))
        continue;
      if (code[method.first + 1] == ":") method.first += 2;
      remove(method.first, closing_bracket(code, method.body) + 1, name.text);
    }
  }

  void remove(std::size_t first, std::size_t end, std::string_view name) {
    if (holds_directives(outline_, first, end)) return;
    erasure_.erase_with_comments(outline_.code[first].offset, outline_.code[end - 1].end());
    removed_.push_back(
        {outline_.code[first].line, fmt::format("the call never reaches `{}`, so it was not checked", name)});
  }

  const BuildSettings& settings_;
  Outline outline_;
  Outline own_;
  Names spoken_for_;
  std::map<std::string_view, int> mentions_;
  Erasure erasure_;
  std::vector<Remark> removed_;
};

}  // namespace

std::vector<bool> reached_by_call(const Outline& outline, const BuildSettings& settings) {
  const Names pasted = outline.pastes_tokens() ? outline.pastable(names_declared(outline)) : Names();
  return outline.reached(settings.call + "\n" + settings.own_header_words, [&](const Declaration& declaration) {
    if (declaration.names.empty()) return true;
    if (!settings.own_declarations.contains(outline.text_of(declaration)) && runs_unasked(outline, declaration))
      return true;
    const std::string_view name = declaration.names[0];
    // A library finds its traits without our naming them.
    const bool is_trait = declaration.kind == Kind::other && outline.code[declaration.first] == "template" &&
                          declaration.first + 2 < declaration.end && outline.code[declaration.first + 2] == ">";
    return name != "main" &&
           (is_trait || outline.is_macro(name) || (pasted.contains(name) && !declaration.is_generated));
  });
}

bool defines_call(std::string_view source, const BuildSettings& settings) {
  const Outline own(settings.own_source);
  const Outline outline(source);
  return std::ranges::all_of(tokenize(settings.call), [&](const Token& token) {
    const auto defines = [&](const Declaration& each) { return each.defines_functions() && each.declares(token.text); };
    return std::ranges::none_of(own.declarations, defines) || std::ranges::any_of(outline.declarations, defines) ||
           outline.is_macro(token.text);
  });
}

Trimmed without_leftovers(std::string_view source, const BuildSettings& settings,
                          const std::vector<std::string>& used_outside) {
  return Trimmer(source, settings, used_outside).trim();
}

}  // namespace warpsmith
