#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>

#include "harness/base/finding.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/erasure.hpp"
#include "harness/compile/new_text.hpp"
#include "harness/compile/preprocess.hpp"

namespace warpsmith {
namespace {

/// An `#if`, its `#elif`s and `#else`, and its `#endif`. Branch i lies between directives i and i + 1.
struct Conditional {
  std::vector<const Directive*> directives;

  [[nodiscard]] std::size_t branches() const { return directives.size() - 1; }
  [[nodiscard]] std::span<const Token> branch(std::size_t i) const {
    return {std::to_address(directives[i]->tokens.end()), directives[i + 1]->tokens.data()};
  }
  [[nodiscard]] std::string questions() const {
    std::string text;
    for (const Directive* directive : directives) text += without_layout(directive->tokens) + "\n";
    return text;
  }
};

/// In the order in which they open. One that is never closed is left to the compiler.
std::vector<Conditional> conditionals_of(const Outline& outline) {
  std::vector<Conditional> open;
  std::vector<Conditional> closed;
  for (const Directive& directive : outline.directives) {
    if (directive.opens_conditional()) {
      open.push_back({{&directive}});
    } else if (!open.empty() && (directive.name().starts_with("el") || directive.name() == "endif")) {
      open.back().directives.push_back(&directive);
      if (directive.name() != "endif") continue;
      closed.push_back(std::move(open.back()));
      open.pop_back();
    }
  }
  std::ranges::sort(closed, {}, [](const Conditional& conditional) { return conditional.directives[0]; });
  return closed;
}

/// `#ifndef TILE`, `#define TILE 32`, `#endif` hides nothing, and only the user can give TILE another value.
bool is_default_value(const Conditional& conditional) {
  const Directive* const first = conditional.directives[0];
  return conditional.directives[1] == first + 2 && conditional.branches() == 1 &&
         defines_if_undefined(first[0], first[1]) && conditional.branch(0).size() == first[1].tokens.size();
}

/// Whether it asks only if this is the host's pass or a device's, which every build answers both ways.
bool asks_only_the_side(const Conditional& conditional) {
  if (conditional.branches() > 1 && conditional.directives[1]->name() != "else") return false;
  std::string question;
  for (const Token& token : conditional.directives[0]->tokens) {
    if (token != "(" && token != ")" && token != "!") question += token.text;
  }
  return question == "#ifdef__CUDA_ARCH__" || question == "#ifndef__CUDA_ARCH__" ||
         question == "#ifdefined__CUDA_ARCH__";
}

/// Which branches one pass of the preprocessor enters.
class Pass {
 public:
  Pass(std::string_view source, const std::vector<Conditional>& conditionals, Side side,
       const BuildSettings& settings) {
    Erasure marked(source);
    for (const Conditional& conditional : conditionals) {
      for (const Directive* directive : conditional.directives) {
        marked.insert(directive->end(),
                      fmt::format("\n#define {}\n#line {}", mark(*directive), directive->tokens.back().line + 1));
      }
    }
    ProcessResult result = preprocess(marked.result(), side, settings, {"-dM"});
    if (result.status != 0) {
      check_for_refused_files(result.errors, settings);
      throw Rejection(Verdict::compile_error, std::string(trim(result.errors).substr(0, 1000)));
    }
    macros_ = std::move(result.output);
  }

  [[nodiscard]] bool meets(const Conditional& conditional) const { return passes(*conditional.directives.back()); }

  /// `branches()` if it enters none.
  [[nodiscard]] std::size_t branch_of(const Conditional& conditional) const {
    std::size_t branch = 0;
    while (branch < conditional.branches() && !passes(*conditional.directives[branch])) ++branch;
    return branch;
  }

 private:
  static std::string mark(const Directive& directive) { return fmt::format("warpsmith_after_{}_", directive.offset()); }

  [[nodiscard]] bool passes(const Directive& directive) const {
    return contains(macros_, "#define " + mark(directive));
  }

  std::string macros_;
};

/// Where the code around a place runs.
enum class Place { host, device, both, between_functions };

Place place_of(const Outline& outline, std::size_t offset) {
  const auto holds = [&](std::size_t body) {
    return outline.code[body].offset < offset && offset < outline.code[closing_bracket(outline.code, body)].offset;
  };
  for (const Declaration& declaration : outline.declarations) {
    for (const Method& function : functions_of(outline, declaration)) {
      if (!holds(function.body)) continue;
      const Names head = outline.words(function.first, function.body);
      if (has_any(head, {"__device__", "__global__"})) return head.contains("__host__") ? Place::both : Place::device;
      return Place::host;
    }
  }
  return Place::between_functions;
}

class Resolver {
 public:
  Resolver(std::string_view source, const BuildSettings& settings)
      : source_(source), settings_(settings), outline_(source), own_(settings.own_source), erasure_(source) {
    for (const Conditional& own : conditionals_of(own_)) own_conditionals_[own.questions()].push_back(own);
  }

  Trimmed resolve() {
    for (const Conditional& conditional : conditionals_) {
      if (is_default_value(conditional) || is_old(conditional, {})) continue;
      if (!erasure_.is_erased(conditional.directives[0]->offset())) resolve(conditional);
    }
    return {erasure_.result(), std::move(removed_)};
  }

 private:
  /// Whether the user's file asks the same questions, and has the same text in every branch but these.
  [[nodiscard]] bool is_old(const Conditional& conditional, const std::set<std::size_t>& checked) const {
    const auto alike = own_conditionals_.find(conditional.questions());
    if (alike == own_conditionals_.end()) return false;
    return std::ranges::any_of(alike->second, [&](const Conditional& own) {
      for (std::size_t i = 0; i < own.branches(); ++i) {
        if (!checked.contains(i) && without_layout(own.branch(i)) != without_layout(conditional.branch(i)))
          return false;
      }
      return true;
    });
  }

  const Pass& pass(Side side) {
    if (!contains(source_, "__CUDA_ARCH")) side = Side::device;
    std::optional<Pass>& known = side == Side::host ? host_ : device_;
    if (!known) known.emplace(source_, conditionals_, side, settings_);
    return *known;
  }

  void resolve(const Conditional& conditional) {
    const Place place = place_of(outline_, conditional.directives[0]->offset());
    const bool is_for_host = place == Place::host || !pass(Side::device).meets(conditional);
    const std::size_t chosen = pass(is_for_host ? Side::host : Side::device).branch_of(conditional);
    const bool has_two_sides = !is_for_host && place != Place::device && pass(Side::host).meets(conditional);
    if (has_two_sides && asks_only_the_side(conditional)) return;
    const std::size_t hosts = has_two_sides && place == Place::both ? pass(Side::host).branch_of(conditional) : chosen;
    if (is_old(conditional, {chosen, hosts})) return;

    bool hides_text = false;
    for (std::size_t i = 0; i < conditional.branches(); ++i) {
      const Directive& opening = *conditional.directives[i];
      const Directive& closing = *conditional.directives[i + 1];
      const bool stays = i == chosen || i == hosts;
      erasure_.erase(opening.offset(), stays ? opening.end() : closing.offset());
      hides_text = hides_text || (!stays && !conditional.branch(i).empty());
      if (!stays || chosen == hosts) continue;
      erasure_.insert(opening.offset(), i == chosen ? "#ifdef __CUDA_ARCH__" : "#ifndef __CUDA_ARCH__");
      erasure_.insert(closing.offset(), i + 1 < conditional.branches() ? "#endif\n" : "#endif");
    }
    erasure_.erase_with_comments(conditional.directives.back()->offset(), conditional.directives.back()->end());
    removed_.push_back({conditional.directives[0]->line(),
                        fmt::format("this conditional was checked only as it falls for {} with the task's flags{}",
                                    settings_.architecture, hides_text ? ", which skips some of its text" : "")});
  }

  std::string_view source_;
  const BuildSettings& settings_;
  Outline outline_;
  Outline own_;
  std::vector<Conditional> conditionals_ = conditionals_of(outline_);
  std::map<std::string, std::vector<Conditional>> own_conditionals_;  ///< By their questions.
  std::optional<Pass> host_;
  std::optional<Pass> device_;
  Erasure erasure_;
  std::vector<Remark> removed_;
};

}  // namespace

Trimmed without_skipped_branches(std::string_view source, const BuildSettings& settings) {
  if (!contains(source, "#")) return {std::string(source)};
  static_cast<void>(checked_headers(source, settings));
  const std::string ended = std::string(source) + (source.ends_with('\n') ? "" : "\n");
  Trimmed trimmed = Resolver(ended, settings).resolve();
  if (trimmed.removed.empty()) trimmed.source = source;
  return trimmed;
}

}  // namespace warpsmith
