#include "src/score/kept_source.hpp"

#include <fmt/core.h>

#include <set>

#include "agents/text_template.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/header_marks.hpp"
#include "harness/compile/inline_headers.hpp"
#include "harness/compile/slice.hpp"

namespace warpsmith::score {
namespace {

/// Also without the `#line` directives of inlined headers, whose numbers move with every comment.
std::string without_comments(std::string_view source) {
  const std::vector<Token> tokens = tokenize(source);
  std::set<int> line_directives;
  for (const Directive& directive : directives_in(tokens)) {
    if (directive.name() == "line") line_directives.insert(directive.tokens.front().directive);
  }
  std::string text;
  const Token* previous = nullptr;
  for (const Token& token : tokens) {
    if (line_directives.contains(token.directive)) continue;
    if (previous != nullptr && token.offset > previous->end()) {
      const bool is_same_directive = token.directive != 0 && token.directive == previous->directive;
      text += token.line == previous->line || is_same_directive ? ' ' : '\n';
    }
    text += token.text;
    previous = &token;
  }
  return text + '\n';
}

}  // namespace

std::string source_to_keep(const Task& task) {
  if (task.reference) return {};
  const std::string own = without_header_marks(plainly_spelled(plain_text(task.baseline.text)));
  const std::string whole = with_headers_inlined(own, IncludeScope(task, task.baseline)).value_or(own);
  return valid_utf8(Slice(without_comments(whole), task.code()).text());
}

std::optional<Remark> remark_on_results(const TaskScore& task) {
  const auto error = [&](const char* kind, std::string message) {
    return Remark{Level::error, task.path, kind, std::move(message), {task.file}};
  };
  if (!task.beside_saved) {
    return error("not_compared",
                 "Its code has changed, and was not run beside the saved code. Give each shard --against.");
  }
  const Fault& outcome = *task.beside_saved;
  if (outcome.kind == name_of(Verdict::correct)) return std::nullopt;
  const std::string details = fmt::format("{}{}\nIf the change is meant, use --save to accept it.", outcome.message,
                                          outcome.axes.empty() ? "" : "\nWith " + describe(outcome.axes) + ".");
  if (outcome.kind == name_of(Verdict::wrong_result))
    return error("results_changed", "It no longer computes what the saved code does: " + details);
  return error("not_compared",
               fmt::format("Its results cannot be compared with the saved code's ({}): {}", outcome.kind, details));
}

}  // namespace warpsmith::score
