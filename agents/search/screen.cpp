#include "agents/search/screen.hpp"

#include "harness/base/text.hpp"
#include "harness/compile/new_text.hpp"

namespace warpsmith::agents {
namespace {

/// Only the preprocessor runs here, and a stop request has to wait for it.
constexpr CompilerLimits preprocessor_limits{.cpu_seconds = 15};

}  // namespace

Screen::Screen(const Task& task, const std::string& architecture, const Slice& slice)
    : settings_(build_settings(task, Precision::declared, architecture, preprocessor_limits)), slice_(slice) {}

Screen::Result Screen::pass(const std::string& text) const {
  Result result{plain_text(text)};
  try {
    result.text = without_skipped_branches(result.text, *settings_).source;
  } catch (const Rejection& rejection) {
    result.fault = rejection.finding;
    return result;
  }
  // A file without the launcher reaches nothing, and the compiler will say so more clearly.
  if (!defines_call(result.text, *settings_)) return result;
  result.text = without_leftovers(result.text, *settings_, slice_.names_used_outside()).source;

  const std::string file = plain_text(slice_.splice(result.text));
  std::vector<Remark> remarks = side_effects(file, *settings_);
  if (remarks.empty()) remarks = lost_functions(file, *settings_);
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
