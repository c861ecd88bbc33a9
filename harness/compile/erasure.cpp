#include "harness/compile/erasure.hpp"

#include <algorithm>

#include "harness/base/text.hpp"

namespace warpsmith {

std::size_t Erasure::start_of_line(std::size_t at) const { return text_.substr(0, at).rfind('\n') + 1; }

std::size_t Erasure::end_of_line(std::size_t at) const { return std::min(text_.find('\n', at), text_.size()); }

void Erasure::erase(std::size_t from, std::size_t to) {
  std::fill(erased_.begin() + static_cast<std::ptrdiff_t>(from), erased_.begin() + static_cast<std::ptrdiff_t>(to),
            true);
}

void Erasure::erase_with_comments(std::size_t from, std::size_t to) {
  const std::string_view after = trim(text_.substr(to, end_of_line(to) - to));
  if (after.starts_with("//") && !after.ends_with('\\')) to = end_of_line(to);
  for (std::size_t line = start_of_line(from); line > 0 && trim(text_.substr(line, from - line)).empty();) {
    const std::size_t above = start_of_line(line - 1);
    const std::string_view comment = trim(text_.substr(above, line - above));
    if (!comment.starts_with("//") || contains(comment, "*/")) break;
    from = line = above;
  }
  erase(from, to);
}

std::string Erasure::result() const {
  std::string kept;
  auto insertion = insertions_.begin();
  for (std::size_t start = 0; start < text_.size(); start = end_of_line(start) + 1) {
    const std::size_t end = std::min(end_of_line(start) + 1, text_.size());
    std::string line;
    bool lost_some = false;
    for (std::size_t at = start; at < end; ++at) {
      if (insertion != insertions_.end() && insertion->first == at) line += (insertion++)->second;
      lost_some = lost_some || erased_[at];
      if (!erased_[at] || text_[at] == '\n') line += text_[at];
    }
    if (!lost_some || !trim(line).empty()) kept += line;
  }
  return kept;
}

}  // namespace warpsmith
