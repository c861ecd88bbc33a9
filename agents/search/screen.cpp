#include "agents/search/screen.hpp"

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/compile/erasure.hpp"
#include "harness/compile/header_marks.hpp"
#include "harness/compile/new_text.hpp"

namespace warpsmith::agents {
namespace {

/// Only the preprocessor runs here, and a stop request has to wait for it.
constexpr CompilerLimits preprocessor_limits{.cpu_seconds = 15};

/// A model may write a `main` that it was not shown. The user's own is spliced back in its place.
std::string without_copies_of_the_rest(const std::string& text, const Slice& slice, const BuildSettings& settings) {
  const Outline file(settings.own_source);
  const Outline shown(slice.text());
  const Outline outline(text);
  const std::vector<bool> reached = reached_by_call(outline, settings);
  Erasure erasure(text);
  for (std::size_t i = 0; i < reached.size(); ++i) {
    const Declaration& declaration = outline.declarations[i];
    if (reached[i] || declaration.kind != Declaration::Kind::function) continue;
    const auto is_namesake = [&](const Declaration& other) {
      return other.kind == declaration.kind && other.declares(declaration.names[0]);
    };
    if (std::ranges::any_of(file.declarations, is_namesake) && std::ranges::none_of(shown.declarations, is_namesake)) {
      erasure.erase_with_comments(outline.code[declaration.first].offset, outline.code[declaration.end - 1].end());
    }
  }
  return erasure.result();
}

}  // namespace

Screen::Screen(const Task& task, const std::string& architecture, const Slice& slice)
    : settings_(build_settings(task, Precision::declared, architecture, preprocessor_limits)), slice_(slice) {}

Screen::Result Screen::pass(const std::string& text) const {
  Result result{plain_text(text)};
  if (const std::vector<HeaderMark> marks = header_marks_in(slice_.text()); header_marks_in(result.text) != marks) {
    std::string lines;
    for (const HeaderMark& mark : marks) lines += "\n" + mark.text();
    result.fault = Finding{Verdict::rule_violation,
                           "the lines that start with `#pragma warpsmith` say which of the user's "
                           "files the code between them belongs in; have these, in this order, and no others:" +
                               lines};
    return result;
  }
  if (is_obscurely_spelled(result.text) && !is_obscurely_spelled(slice_.text()))
    result.text = plainly_spelled(result.text);
  try {
    result.text = without_skipped_branches(result.text, *settings_).source;
  } catch (const Rejection& rejection) {
    result.fault = rejection.finding;
    return result;
  }
  // A file without the launcher reaches nothing, and the compiler will say so more clearly.
  if (!defines_call(result.text, *settings_)) return result;
  result.text = without_copies_of_the_rest(result.text, slice_, *settings_);
  result.text = without_leftovers(result.text, *settings_, slice_.names_used_outside()).source;

  const std::string file = plain_text(slice_.splice(result.text));
  std::vector<Remark> remarks = side_effects(file, *settings_);
  if (remarks.empty()) remarks = lost_functions(file, *settings_);
  if (remarks.empty()) remarks = headers_left_open(file, *settings_);
  if (!remarks.empty()) result.fault = Finding{Verdict::rule_violation, remarks[0].text, remarks[0].line};
  return result;
}

std::optional<std::string> Screen::caveat(const std::string& file) const {
  const std::vector<std::string> names = shared_constants_changed(plain_text(file), *settings_);
  if (names.empty()) return std::nullopt;
  return "The result changes " + join(names, ", ") +
         ", which the rest of your file uses too. That code was not run: check that the new value suits it.";
}

}  // namespace warpsmith::agents
