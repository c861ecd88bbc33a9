#include "harness/compile/editor.hpp"

#include <algorithm>

namespace warpsmith {

Editor::Editor(std::string_view source, const Outline& outline) : text_(source), code_(outline.code) {
  // Left behind by a blanked function, these would stand before no loop.
  for (const Directive& directive : outline.directives) {
    if (directive.name() == "pragma" && directive.subject() == "unroll") unrolls_.push_back(directive);
  }
}

void Editor::blank_bytes(std::size_t from, std::size_t to) {
  for (std::size_t at = from; at < to; ++at) {
    if (text_[at] != '\n') text_[at] = ' ';
  }
}

void Editor::blank(std::size_t first, std::size_t end) {
  if (first >= end) return;
  for (std::size_t at = first; at < end; ++at) blank_bytes(code_[at].offset, code_[at].end());
  const std::size_t from = code_[first - (first > 0 && code_[first - 1] == "{" ? 1 : 0)].offset;
  for (auto pragma = std::ranges::lower_bound(unrolls_, from, {}, &Directive::offset);
       pragma != unrolls_.end() && pragma->offset() < code_[end - 1].offset; ++pragma) {
    blank_bytes(pragma->offset(), pragma->end());
  }
}

std::string Editor::result() const {
  std::string edited;
  std::size_t copied = 0;
  for (const auto& [offset, text] : insertions_) {
    edited.append(text_, copied, offset - copied).append(text);
    copied = offset;
  }
  return edited.append(text_, copied);
}

}  // namespace warpsmith
