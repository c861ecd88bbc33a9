#include "harness/compile/fast_launcher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/program_cache.hpp"

namespace warpsmith {
namespace {

/// Stands before the table of lines in the executable. With its terminator, it keeps the table aligned.
constexpr std::string_view table_mark = "warpsmith: a table of lines";

std::string table_of_lines(std::size_t count) {
  return fmt::format("static volatile struct {{ char mark[{}]; int at[{}]; }} warpsmith_lines = {{\"{}\"}};\n",
                     table_mark.size() + 1, count + 1, table_mark);
}

std::string demand_undefined(std::string_view macro) { return fmt::format("\n#ifdef {}\n#error\n#endif\n", macro); }

/// All of `source` that can change the executable: not comments, layout, or macros that only device code used.
std::string what_matters(const std::string& source) {
  const Outline outline(source);
  Names used = outline.words(0, outline.code.size());
  std::size_t last_include = 0;
  for (const Directive& directive : outline.directives) {
    if (directive.name() == "include") last_include = directive.offset();
    if (directive.name() == "define") continue;
    for (const Token& token : directive.tokens) outline.add_word(token.text, used);
  }
  if (has_any(used, {"__LINE__", "assert", "__builtin_LINE", "source_location"})) return source;

  std::set<int> idle;
  const bool names_are_hidden = outline.pastes_tokens();
  for (const Directive& directive : outline.directives) {
    const bool is_unused = directive.name() == "define" && !used.contains(directive.subject()) && !names_are_hidden &&
                           directive.offset() > last_include;
    if (is_unused || directive.name() == "line") idle.insert(directive.tokens[0].directive);
  }
  std::vector<Token> tokens = outline.tokens;
  std::erase_if(tokens, [&](const Token& token) { return idle.contains(token.directive); });
  return without_layout(tokens);
}

}  // namespace

FastLauncher::FastLauncher(const HostView& view, const Outline& file, const Names& tested,
                           const BuildSettings& settings, const HostTools& tools)
    : view_(view), settings_(settings), tools_(tools), source_(table_of_lines(view.lines.size())) {
  for (const std::string_view macro : tested) source_ += demand_undefined(macro);
  source_ += view.source;
  for (const std::string_view macro : tested) {
    if (!file.is_macro(macro)) source_ += demand_undefined(macro);
  }
  for (const std::string& flag : settings.flags) {
    if (!flag.starts_with("--")) flags_.push_back(flag);
    if (flag == "--std=c++20") flags_.emplace_back("-std=gnu++20");
  }
  key_ = content_hash({"launcher", tools.identity(), what_matters(source_), join(flags_, "\n")});
}

std::optional<std::string> FastLauncher::cached() const {
  std::optional<Build> found = find_cached_build(key_);
  if (!found) return std::nullopt;
  return with_lines(std::move(found->launcher));
}

std::optional<std::string> FastLauncher::build() const {
  std::optional<std::string> executable = tools_.build_launcher(source_, flags_, settings_.limits);
  if (!executable) return std::nullopt;
  cache_build(key_, {.launcher = *executable});
  return with_lines(std::move(*executable));
}

std::string FastLauncher::with_lines(std::string executable) const {
  const std::size_t mark = executable.find(table_mark);
  const std::size_t table = mark + table_mark.size() + 1;
  const std::span<const std::byte> lines = std::as_bytes(std::span(view_.lines));
  // The linker drops the table if nothing reads it.
  if (mark != std::string::npos && table + lines.size() <= executable.size() && !lines.empty()) {
    std::memcpy(&executable[table], lines.data(), lines.size());
  }
  return executable;
}

std::string hash_of_launcher(std::string_view executable) {
  const std::size_t mark = std::min(executable.find(table_mark), executable.size());
  constexpr std::string_view end_of_table("\0\0\0\0", sizeof(int));
  std::size_t end = mark + table_mark.size() + 1;
  while (end < executable.size() && !executable.substr(end).starts_with(end_of_table)) end += sizeof(int);
  return content_hash({executable.substr(0, mark), executable.substr(std::min(end, executable.size()))});
}

}  // namespace warpsmith
