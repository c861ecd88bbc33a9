#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "harness/base/text.hpp"
#include "harness/compile/header_names.hpp"
#include "harness/compile/new_text.hpp"

namespace warpsmith {
namespace {

using Kind = Declaration::Kind;

/// The user's file and a candidate's, side by side.
class Comparison {
 public:
  Comparison(std::string_view file, const BuildSettings& settings)
      : settings_(settings), outline_(file), own_(settings.own_source), reached_(reached_by_call(outline_, settings)) {
    for (const Directive& directive : own_.directives) own_directives_.insert(without_layout(directive.tokens));
    for (std::size_t i = 0; i < reached_.size(); ++i) {
      const Declaration& declaration = outline_.declarations[i];
      if (!reached_[i] && is_old(declaration))
        rest_.push_back({&declaration, outline_.words(declaration.first, declaration.end)});
    }
  }

  [[nodiscard]] std::vector<Remark> side_effects() const {
    std::vector<Remark> remarks;
    for (std::size_t i = 0; i < reached_.size(); ++i) {
      const Declaration& declaration = outline_.declarations[i];
      if (is_old(declaration)) continue;
      std::string fault = fault_of(declaration, reached_[i]);
      if (!fault.empty()) remarks.push_back({outline_.code[declaration.first].line, std::move(fault)});
    }
    for (const Directive& directive : outline_.directives) {
      std::string fault = is_old(directive) ? "" : fault_of(directive);
      if (!fault.empty()) remarks.push_back({directive.line(), std::move(fault)});
    }
    return remarks;
  }

  [[nodiscard]] std::vector<std::string> shared_constants_changed() const {
    std::set<std::string> names;
    for (const Directive& directive : outline_.directives) {
      if (directive.name() == "define" && !is_old(directive) && reaches_the_rest(directive))
        names.emplace(directive.subject());
    }
    for (const Declaration& declaration : outline_.declarations) {
      if (declaration.kind != Kind::variable || is_old(declaration)) continue;
      for (const std::string_view name : declaration.names) {
        if (count_in(own_, name, Kind::variable) > 0 && is_used_by_the_rest(name, 0, SIZE_MAX)) names.emplace(name);
      }
    }
    return {names.begin(), names.end()};
  }

 private:
  /// A declaration of the user's that the call does not reach.
  struct Bystander {
    const Declaration* declaration;
    Names words;
  };

  static std::ptrdiff_t count_in(const Outline& outline, std::string_view name, Kind kind) {
    return std::ranges::count_if(outline.declarations, [&](const Declaration& declaration) {
      return declaration.kind == kind && declaration.declares(name);
    });
  }

  [[nodiscard]] bool is_old(const Declaration& declaration) const {
    return settings_.own_declarations.contains(outline_.text_of(declaration));
  }
  [[nodiscard]] bool is_old(const Directive& directive) const {
    return own_directives_.contains(without_layout(directive.tokens));
  }

  [[nodiscard]] bool is_used_by_the_rest(std::string_view name, std::size_t from, std::size_t to) const {
    return std::ranges::any_of(rest_, [&](const Bystander& other) {
      const std::size_t offset = outline_.code[other.declaration->first].offset;
      return from <= offset && offset < to && (name.empty() || other.words.contains(name));
    });
  }

  [[nodiscard]] bool is_called_by_the_rest(std::string_view name, bool on_device_only) const {
    return std::ranges::any_of(rest_, [&](const Bystander& other) {
      if (on_device_only && !has_any(other.words, {"__device__", "__global__"})) return false;
      if (other.declaration->declares(name)) return false;
      for (std::size_t at = other.declaration->first; at + 1 < other.declaration->end; ++at) {
        const Token& token = outline_.code[at];
        const Token& next = outline_.code[at + 1];
        if (token == name) return next == "(" || next.text.starts_with('<');
      }
      return other.words.contains(name);
    });
  }

  [[nodiscard]] std::string fault_of(const Declaration& declaration, bool is_reached) const {
    if (runs_unasked(outline_, declaration)) {
      return "this runs when the user's program starts or ends; make it constexpr, or move it into the launcher";
    }
    if (declaration.kind != Kind::function) return {};
    const Names head = outline_.head_words(declaration);
    if (head.contains("operator") && has_any(head, {"new", "delete"})) {
      return "this replaces the allocator of the user's whole program; remove it";
    }
    if (declaration.names.empty()) return {};
    const std::string_view name = declaration.names[0];
    if (!is_reached) {
      return fmt::format("the call never reaches `{}`, so a change to it cannot be checked; leave it as it was", name);
    }
    const bool is_device_only = head.contains("__device__") && !head.contains("__host__");
    if (count_in(outline_, name, Kind::function) > count_in(own_, name, Kind::function) &&
        is_called_by_the_rest(name, is_device_only)) {
      return fmt::format("the rest of the user's file calls a `{}`, and might get this new one; rename it", name);
    }
    return {};
  }

  /// Whether the rest of the file uses a macro while this directive holds.
  [[nodiscard]] bool reaches_the_rest(const Directive& directive) const {
    const std::string_view name = directive.subject();
    const auto next = std::ranges::find_if(outline_.directives, [&](const Directive& later) {
      return later.offset() > directive.offset() && later.subject() == name &&
             (later.name() == "undef" || later.name() == "define");
    });
    // The system's headers and macros listen to these.
    const bool is_reserved = name == "NDEBUG" || name.starts_with("__");
    return is_used_by_the_rest(is_reserved ? "" : name, directive.offset(),
                               next == outline_.directives.end() ? SIZE_MAX : next->offset());
  }

  [[nodiscard]] bool changes_only_numbers(const Directive& directive) const {
    return std::ranges::any_of(own_.directives, [&](const Directive& own) {
      return std::ranges::equal(own.tokens, directive.tokens, [](const Token& a, const Token& b) {
        return a.text == b.text || (a.kind == Token::Kind::number && b.kind == Token::Kind::number);
      });
    });
  }

  [[nodiscard]] std::string fault_of(const Directive& directive) const {
    const std::string_view subject = directive.subject();
    if (directive.name() == "pragma") {
      const bool is_local = subject == "unroll" || subject == "nounroll" || subject == "once" ||
                            subject == "warpsmith" || subject.starts_with("nv_") || directive.word(3) == "diagnostic";
      if (is_local || !is_used_by_the_rest("", directive.offset(), SIZE_MAX)) return {};
      return "this pragma holds for the rest of the user's file too; remove it";
    }
    const bool undoes_its_own = directive.name() == "undef" && !own_.is_macro(subject) && outline_.is_macro(subject);
    const bool sets_macro = directive.name() == "define" || directive.name() == "undef";
    if (!sets_macro || undoes_its_own || changes_only_numbers(directive) || !reaches_the_rest(directive)) return {};
    return fmt::format("the macro `{}` changes the meaning of the rest of the user's file; use another name", subject);
  }

  const BuildSettings& settings_;
  Outline outline_;
  Outline own_;
  std::vector<bool> reached_;
  std::set<std::string> own_directives_;
  std::vector<Bystander> rest_;
};

}  // namespace

std::vector<Remark> side_effects(std::string_view file, const BuildSettings& settings) {
  std::vector<Remark> remarks = Comparison(file, settings).side_effects();
  if (is_obscurely_spelled(file) && !is_obscurely_spelled(settings.own_source)) {
    remarks.push_back({0,
                       "a digraph, a lone carriage return or a backslash within a word hides what is compiled; "
                       "spell it plainly"});
  }
  const std::vector<Include> own_includes = includes_of(settings.own_source);
  const std::vector<Path>& folders = settings.scope.folders();
  for (const Include& include : includes_of(file)) {
    if (std::ranges::count(own_includes, include.name, &Include::name) > 0) continue;
    if (!is_misspelt(include, folders[0], folders)) continue;
    remarks.push_back({include.line, fmt::format("{} is found only where letter case and `\\` do not matter; spell it "
                                                 "exactly as the header is named",
                                                 include.name)});
  }
  return remarks;
}

std::vector<Remark> lost_functions(std::string_view file, const BuildSettings& settings) {
  const Outline own(settings.own_source);
  const std::vector<bool> reached = reached_by_call(own, settings);
  const Outline outline(file);
  std::set<std::string> present;
  for (const Declaration& declaration : outline.declarations) present.insert(outline.text_of(declaration));
  std::vector<Remark> remarks;
  for (std::size_t i = 0; i < reached.size(); ++i) {
    const Declaration& declaration = own.declarations[i];
    if (reached[i] || !declaration.defines_functions() || present.contains(own.text_of(declaration))) continue;
    remarks.push_back(
        {0, fmt::format("`{}` belongs to the rest of the user's file; keep it as it was", declaration.names[0])});
  }
  return remarks;
}

std::vector<std::string> shared_constants_changed(std::string_view file, const BuildSettings& settings) {
  return Comparison(file, settings).shared_constants_changed();
}

}  // namespace warpsmith
