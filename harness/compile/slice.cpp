#include "harness/compile/slice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "harness/base/text.hpp"
#include "harness/compile/header_marks.hpp"
#include "harness/compile/line_diff.hpp"
#include "harness/compile/reach.hpp"

namespace warpsmith {
namespace {

using Surroundings = Slice::Surroundings;

/// Stands for a conditional that is not an include guard.
constexpr std::string_view unsure = "#if";

/// The places at which a file can be cut: between declarations and directives, so that each keeps the comments above it
/// and the rest of its last line.
class Cutter {
 public:
  /// `outline` is of `file`. Both must outlive the cutter.
  Cutter(std::string_view file, const Outline& outline) : file_(file), outline_(outline) {
    places_[0] = {};
    auto declaration = outline.declarations.begin();
    auto directive = outline.directives.begin();
    for (auto token = outline.tokens.begin(); token != outline.tokens.end(); ++token) {
      std::string item(token->text);
      if (token->directive != 0)
        item = fmt::format("#{} {} {}", directive->name(), directive->subject(),
                           directive->subject() == "<" ? directive->word(3) : "");
      if (declaration != outline.declarations.end() && outline.code[declaration->first].offset == token->offset) {
        if (!declaration->names.empty()) item = declaration->names[0];
        token = last_token(*declaration++);
      } else if (token->directive == 0 && !passes_brace(token)) {
        continue;
      }
      for (; directive != outline.directives.end() && directive->offset() <= token->offset; ++directive) {
        pass(directive);
        token = std::max(token, token_at(directive->tokens.back().offset));
      }
      places_[cut_after(token)] = open_;
      items_.push_back(std::move(item));
    }
  }

  [[nodiscard]] const std::map<std::size_t, Surroundings>& places() const { return places_; }

  /// What stands between each place and the next, by a name that outlasts a rewrite.
  [[nodiscard]] std::vector<std::string_view> items() const { return {items_.begin(), items_.end()}; }

  [[nodiscard]] std::size_t start_of(const Declaration& declaration) const {
    return std::prev(places_.upper_bound(outline_.code[declaration.first].offset))->first;
  }

  [[nodiscard]] std::size_t end_of(const Declaration& declaration) const { return cut_after(last_token(declaration)); }

  /// Whether it can be taken out and put back with no effect on the code around it.
  [[nodiscard]] bool can_move(const Declaration& declaration) const {
    const Surroundings& around = places_.at(start_of(declaration));
    if (std::ranges::count(around, unsure) > 0 || around != places_.at(end_of(declaration))) return false;
    return std::none_of(token_at(start_of(declaration)), token_at(end_of(declaration)), [](const Token& token) {
      return token.directive != 0 &&
             (token == "define" || token == "undef" || token == "include" || token == "warpsmith");
    });
  }

 private:
  using Position = std::vector<Token>::const_iterator;

  /// Takes a token between declarations. False within the head of a namespace.
  bool passes_brace(Position token) {
    if (*token == "}" && !open_.empty()) open_.pop_back();
    if (*token == "}" || *token == ";") return true;
    head_.append(token->text).append(" ");
    if (*token != "{") return false;
    open_.emplace_back(trim(head_));
    head_.clear();
    return true;
  }

  void pass(std::vector<Directive>::const_iterator directive) {
    const std::optional<HeaderMark> mark =
        as_header_mark(file_.substr(directive->offset(), directive->end() - directive->offset()));
    if (directive->opens_conditional()) {
      const auto next = std::next(directive);
      const bool is_guard = next != outline_.directives.end() && defines_if_undefined(*directive, *next);
      open_.emplace_back(is_guard ? without_layout(directive->tokens) : unsure);
    } else if (mark && mark->kind == HeaderMark::Kind::begin) {
      open_.push_back(mark->text());
    } else if (!open_.empty() && directive->name().starts_with("el")) {
      open_.back() = unsure;
    } else if (!open_.empty() && (directive->name() == "endif" || (mark && mark->kind == HeaderMark::Kind::end))) {
      open_.pop_back();
    }
  }

  [[nodiscard]] Position token_at(std::size_t offset) const {
    return std::ranges::lower_bound(outline_.tokens, offset, {}, &Token::offset);
  }

  /// With the idle semicolon that often follows a function.
  [[nodiscard]] Position last_token(const Declaration& declaration) const {
    const auto last = token_at(outline_.code[declaration.end - 1].offset);
    return last + 1 != outline_.tokens.end() && last[1] == ";" && last[1].directive == 0 ? last + 1 : last;
  }

  [[nodiscard]] std::size_t cut_after(Position token) const {
    const std::size_t next = token + 1 == outline_.tokens.end() ? file_.size() : (token + 1)->offset;
    const std::string_view gap = file_.substr(token->end(), next - token->end());
    std::size_t at = gap.find_first_of("/\n");
    while (at < gap.size() && gap.substr(at).starts_with("/*")) {
      at = gap.find_first_of("/\n", std::min(gap.find("*/", at + 2), gap.size()) + 2);
    }
    at = gap.find('\n', at);
    return at == std::string_view::npos || gap.substr(0, at).ends_with('\\') ? next : token->end() + at + 1;
  }

  std::string_view file_;
  const Outline& outline_;
  std::map<std::size_t, Surroundings> places_;
  std::vector<std::string> items_;
  Surroundings open_;
  std::string head_;
};

/// Finds the place in a rewritten slice for what was set aside.
class Placer {
 public:
  Placer(std::string_view before, std::string_view after) : outline_(after), cutter_(after, outline_) {
    const Outline old_outline(before);
    const Cutter old_cutter(before, old_outline);
    for (const auto& [offset, surroundings] : old_cutter.places()) old_places_.push_back(offset);
    for (const auto& [offset, surroundings] : cutter_.places()) new_places_.push_back(offset);
    for (const Declaration& declaration : outline_.declarations) {
      for (const std::string_view name : declaration.names) first_ends_.emplace(name, cutter_.end_of(declaration));
    }
    for (const Directive& directive : outline_.directives) {
      if (directive.name() == "define") first_ends_.emplace(directive.subject(), directive.end());
    }
    shared_ = shared_lines(old_cutter.items(), cutter_.items());
    shared_.push_back({old_cutter.items().size(), cutter_.items().size()});
  }

  /// The nearest to where it stood that has the same surroundings, and comes after all that it needs.
  [[nodiscard]] std::optional<std::size_t> place_of(const Slice::SetAside& piece, std::size_t earliest) const {
    for (const std::string& name : piece.needs) {
      if (const auto end = first_ends_.find(name); end != first_ends_.end()) earliest = std::max(earliest, end->second);
    }
    const auto fits = [&](std::size_t offset) { return cutter_.places().at(offset) == piece.surroundings; };
    const auto first = std::ranges::lower_bound(new_places_, earliest);
    const auto wanted = std::lower_bound(first, new_places_.end(), counterpart(piece.place));
    if (const auto later = std::find_if(wanted, new_places_.end(), fits); later != new_places_.end()) return *later;
    const auto earlier = std::find_if(std::reverse_iterator(wanted), std::reverse_iterator(first), fits);
    return earlier.base() != first ? std::optional(*earlier) : std::nullopt;
  }

 private:
  [[nodiscard]] std::size_t counterpart(std::size_t offset) const {
    const auto item = static_cast<std::size_t>(std::ranges::upper_bound(old_places_, offset) - old_places_.begin() - 1);
    const auto next = std::ranges::lower_bound(shared_, item, {}, &SharedLine::before);
    const SharedLine last = next == shared_.begin() ? SharedLine() : *std::prev(next);
    const std::size_t new_item =
        next->before == item ? next->after : std::min(next->after, last.after + item - last.before);
    return new_places_[std::min(new_item, new_places_.size() - 1)];
  }

  Outline outline_;
  Cutter cutter_;
  std::vector<std::size_t> old_places_;
  std::vector<std::size_t> new_places_;
  std::map<std::string_view, std::size_t> first_ends_;  ///< Of the first declaration or macro of each name.
  std::vector<SharedLine> shared_;
};

/// For a piece whose namespace the rewrite has dropped.
std::string in_its_namespaces(const Slice::SetAside& piece) {
  std::string opening;
  std::string closing;
  for (const std::string& head : piece.surroundings) {
    if (head.starts_with('#')) continue;
    opening += head + "\n";
    closing += "}\n";
  }
  return opening + piece.text + (piece.text.ends_with('\n') ? "" : "\n") + closing;
}

}  // namespace

Slice::Slice(std::string_view file, std::string_view call) : file_(file) {
  const std::string plain = plain_text(file);
  const Outline outline(plain);
  const Cutter cutter(plain, outline);
  const std::vector<bool> called = called_by(outline, call);
  std::size_t copied = 0;
  Names defined;
  Names used_outside;
  auto directive = outline.directives.begin();
  for (std::size_t i = 0; i < called.size(); ++i) {
    const Declaration& declaration = outline.declarations[i];
    if (called[i] || !cutter.can_move(declaration)) {
      defined.insert(declaration.names.begin(), declaration.names.end());
      continue;
    }
    const std::size_t start = cutter.start_of(declaration);
    for (; directive != outline.directives.end() && directive->offset() < start; ++directive) {
      if (directive->name() == "define") defined.insert(directive->subject());
    }
    text_ += plain.substr(copied, start - copied);
    copied = cutter.end_of(declaration);
    SetAside piece{plain.substr(start, copied - start), text_.size(), cutter.places().at(start)};
    for (const std::string_view name : outline.words(declaration.first, declaration.end)) {
      used_outside.insert(name);
      if (defined.contains(name)) piece.needs.emplace_back(name);
    }
    set_aside_.push_back(std::move(piece));
  }
  text_ += plain.substr(copied);
  for (const std::string_view name : used_outside) {
    if (defined.contains(name) || outline.is_macro(name)) names_used_outside_.emplace_back(name);
  }
}

std::string Slice::splice(std::string_view rewritten) const {
  std::string slice = plain_text(rewritten);
  if (rewritten == text_ || slice == text_) return file_;
  if (!slice.ends_with('\n')) slice += '\n';

  const Placer placer(text_, slice);
  std::string whole;
  std::size_t copied = 0;
  for (const SetAside& piece : set_aside_) {
    // What is set aside may use the slice but not the reverse, so the end of the file is always a safe place.
    const std::optional<std::size_t> place = placer.place_of(piece, copied);
    whole.append(slice, copied, place.value_or(slice.size()) - copied);
    whole += place ? piece.text : in_its_namespaces(piece);
    copied = place.value_or(slice.size());
  }
  return saved_like(file_, whole.append(slice, copied));
}

}  // namespace warpsmith
