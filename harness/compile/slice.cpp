#include "harness/compile/slice.hpp"

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/compile/outline.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// Cuts a file between declarations, so that each keeps the comments above it and the rest of its last line.
class Cutter {
 public:
  Cutter(std::string_view file, const Outline& outline) : file_(file), outline_(outline) {}

  [[nodiscard]] std::size_t start_of(const Declaration& declaration) const {
    const std::size_t offset = outline_.code[declaration.first].offset;
    const auto first = token_at(offset);
    return first == outline_.tokens.begin() ? offset : cut_after(first - 1);
  }

  [[nodiscard]] std::size_t end_of(const Declaration& declaration) const {
    return cut_after(token_at(outline_.code[declaration.end - 1].offset));
  }

  /// Moving such a declaration would change what the code after it means.
  [[nodiscard]] bool defines_macros(const Declaration& declaration) const {
    return std::any_of(token_at(outline_.code[declaration.first].offset),
                       token_at(outline_.code[declaration.end - 1].offset), [](const Token& token) {
                         return token.directive != 0 && (token == "define" || token == "undef" || token == "include");
                       });
  }

 private:
  using Position = std::vector<Token>::const_iterator;

  [[nodiscard]] Position token_at(std::size_t offset) const {
    return std::ranges::lower_bound(outline_.tokens, offset, {}, &Token::offset);
  }

  [[nodiscard]] std::size_t cut_after(Position token) const {
    const std::size_t next = token + 1 == outline_.tokens.end() ? file_.size() : (token + 1)->offset;
    const std::string_view gap = file_.substr(token->end(), next - token->end());
    const std::size_t line_end = gap.find('\n');
    const bool plain = line_end != std::string_view::npos && !contains(gap.substr(0, line_end), "/*");
    return plain ? token->end() + line_end + 1 : next;
  }

  std::string_view file_;
  const Outline& outline_;
};

bool uses_crlf(std::string_view file) {
  const auto line_ends = static_cast<std::size_t>(std::ranges::count(file, '\n'));
  return 2 * (file.size() - replace_all(file, "\r\n", "\n").size()) > line_ends;
}

}  // namespace

Slice::Slice(std::string_view file, std::string_view call) : file_(file) {
  const Outline outline(file_);
  const Cutter cutter(file_, outline);
  const std::vector<bool> needed = needed_by(outline, call);
  std::string kept;
  std::size_t copied = 0;
  std::size_t anchored = 0;
  Names defined;
  Names used_outside;
  for (std::size_t i = 0; i < needed.size(); ++i) {
    const Declaration& declaration = outline.declarations[i];
    if (needed[i] || declaration.nested || cutter.defines_macros(declaration)) {
      defined.insert(declaration.names.begin(), declaration.names.end());
      if (declaration.nested || declaration.names.empty()) continue;
      for (; anchored < set_aside_.size(); ++anchored) set_aside_[anchored].before = declaration.names[0];
      continue;
    }
    const std::size_t start = cutter.start_of(declaration);
    kept += file_.substr(copied, start - copied);
    copied = cutter.end_of(declaration);
    set_aside_.push_back({file_.substr(start, copied - start), ""});
    used_outside.merge(outline.words(declaration.first, declaration.end));
  }
  text_ = plain_text(kept + file_.substr(copied));
  for (const std::string_view name : used_outside) {
    if (defined.contains(name) || outline.is_macro(name)) names_used_outside_.emplace_back(name);
  }
}

std::string Slice::splice(std::string_view rewritten) const {
  std::string slice = plain_text(rewritten);
  if (rewritten == text_ || slice == text_) return file_;
  if (!slice.ends_with('\n') && !set_aside_.empty()) slice += '\n';
  if (uses_crlf(file_)) slice = replace_all(slice, "\n", "\r\n");

  const Outline outline(slice);
  const Cutter cutter(slice, outline);
  std::string whole(file_.starts_with(byte_order_mark) ? byte_order_mark : "");
  std::size_t copied = 0;
  for (const SetAside& piece : set_aside_) {
    // What is set aside may use the slice but not the reverse, so the end of the file is always a safe place.
    const auto anchor = std::ranges::find_if(outline.declarations, [&](const Declaration& declaration) {
      return !declaration.nested && !declaration.names.empty() && declaration.names[0] == piece.before &&
             cutter.start_of(declaration) >= copied;
    });
    const std::size_t place = anchor == outline.declarations.end() ? slice.size() : cutter.start_of(*anchor);
    whole.append(slice, copied, place - copied).append(piece.text);
    copied = place;
  }
  return whole.append(slice, copied);
}

}  // namespace warpsmith
