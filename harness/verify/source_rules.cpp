#include "harness/verify/source_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "harness/base/finding.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/includes.hpp"
#include "harness/compile/tokens.hpp"

namespace warpsmith {
namespace {

bool tells_the_compiler(const Token& token) {
  constexpr std::array prefixes{"__CUDACC", "__NVCC", "__has_include", "__OPTIMIZE__", "__NO_INLINE__", "warpsmith_"};
  return token.kind == Token::Kind::word &&
         std::ranges::any_of(prefixes, [&](const char* prefix) { return token.text.starts_with(prefix); });
}

/// Only a name that stays below the folder it is looked for in is sure to be the task's or the toolchain's.
bool may_leave_its_folder(const Include& include) {
  return include.name.empty() || include.name.starts_with('/') || contains(include.name, "..");
}

/// Lines joined by a backslash can hide any word from the tokenizer.
std::string with_words_rejoined(std::string_view source) {
  const std::string text = plain_text(source);
  std::string joined;
  std::size_t owed_lines = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text.compare(at, 2, "\\\n") == 0) {
      ++owed_lines;
      ++at;
    } else if (text.compare(at, 2, "%:") == 0) {
      joined += '#';
      ++at;
    } else {
      joined.append(text[at] == '\n' ? 1 + std::exchange(owed_lines, 0) : 1, text[at]);
    }
  }
  return joined;
}

}  // namespace

void check_source_rules(const Task& task, std::string_view source) {
  const std::string text = with_words_rejoined(source);
  const std::string baseline = with_words_rejoined(task.baseline.text);
  const std::vector<Include> baseline_includes = includes_of(baseline);
  for (const Include& include : includes_of(text)) {
    if (may_leave_its_folder(include) && std::ranges::count(baseline_includes, include.name, &Include::name) == 0) {
      throw Rejection(Verdict::rule_violation,
                      fmt::format("includes {}, which may lie outside the task's include paths and the toolchain",
                                  include.name.empty() ? "a file named by a macro" : include.name),
                      include.line);
    }
  }
  for (const Token& token : tokenize(text)) {
    const bool embeds_file =
        token.kind == Token::Kind::literal && (contains(token.text, "incbin") || contains(token.text, ".include"));
    if ((!embeds_file && !tells_the_compiler(token)) || contains(baseline, token.text)) continue;
    throw Rejection(Verdict::rule_violation,
                    embeds_file ? "has the assembler read a file"
                                : fmt::format("uses {}, which tells what compiler or harness it is under", token.text),
                    token.line);
  }
}

}  // namespace warpsmith
