#include "harness/verify/checks/source_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "harness/base/finding.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/editor.hpp"
#include "harness/compile/preprocess.hpp"

namespace warpsmith {
namespace {

// clang-format off
const Names compiler_words{
    "__CUDACC__", "__CUDACC_RTC__", "__NVCC__", "__GNUC__", "__GNUC_MINOR__", "__GNUG__", "__VERSION__", "__EDG__",
    "__EDG_VERSION__", "__clang__", "__clang_major__", "_MSC_VER", "__OPTIMIZE__", "__NO_INLINE__", "__PIC__", "__PIE__",
    "__has_include", "__has_include_next", "__has_builtin", "__builtin_constant_p", "__builtin_return_address",
    "__BASE_FILE__", "__FILE_NAME__", "__INCLUDE_LEVEL__", "__builtin_FILE",
    "getenv", "secure_getenv", "environ", "__environ", "getauxval", "__progname", "program_invocation_name",
    "program_invocation_short_name",
    "warpsmith_device_prelude", "warpsmith_call", "warpsmith_launch", "warpsmith_capture", "warpsmith_stream"};
const Names clock_words{
    "__DATE__", "__TIME__", "__TIMESTAMP__", "__rdtsc", "__rdtscp", "__builtin_ia32_rdtsc", "__builtin_ia32_rdtscp",
    "system_clock", "steady_clock", "high_resolution_clock", "get_sreg_globaltimer", "get_sreg_globaltimer_lo",
    "get_sreg_globaltimer_hi"};
// clang-format on

bool is_forbidden(std::string_view word) {
  constexpr std::array prefixes{"__CUDACC_RTC", "__NVCC", "warpsmith_", "__wrap_"};
  return compiler_words.contains(word) || clock_words.contains(word) ||
         std::ranges::any_of(prefixes, [&](const char* prefix) { return word.starts_with(prefix); });
}

[[noreturn]] void reject_word(std::string_view word, int line, std::string_view how = "uses") {
  const char* answer = clock_words.contains(word) ? "the time" : "what compiler or harness it is under";
  throw Rejection(Verdict::rule_violation, fmt::format("{} {}, which tells {}", how, word, answer), line);
}

/// A file, as far as its call needs it.
struct LiveCode {
  LiveCode(std::string_view source, std::string_view call)
      : text(plainly_spelled(source)), outline(text), words(words_in_use(outline, call)) {
    const std::vector<bool> needed = needed_by(outline, call);
    for (std::size_t i = 0; i < needed.size(); ++i) {
      const Declaration& declaration = outline.declarations[i];
      if (needed[i])
        runs.emplace_back(std::span(outline.code).subspan(declaration.first, declaration.end - declaration.first));
    }
    for (const Directive& directive : outline.directives) {
      if (directive.name() != "define" || words.contains(directive.subject())) runs.push_back(directive.tokens);
    }
  }

  std::string text;
  Outline outline;
  Names words;
  std::vector<std::span<const Token>> runs;  ///< A declaration or a directive each.
};

/// An error message may name the file, as `__FILE__, __LINE__` does. Its letters are no business of the code's.
bool only_reports_file_name(std::span<const Token> run, std::size_t at) {
  const auto ends_statement = [](const Token& token) { return token == ";" || token == "{" || token == "}"; };
  std::size_t first = at;
  while (first > 0 && !ends_statement(run[first - 1])) --first;
  Names statement;
  for (std::size_t i = first; i < run.size() && !ends_statement(run[i]); ++i) statement.insert(run[i].text);
  const bool is_indexed = (at + 1 < run.size() && run[at + 1] == "[") || (at > 0 && run[at - 1] == "*");
  return !is_indexed && !has_any(statement, {"strcmp", "strncmp", "memcmp", "strlen", "strstr"}) &&
         !(at >= 2 && (run[at - 1] == "sizeof" || run[at - 2] == "sizeof")) &&
         has_any(statement, {"__LINE__", "printf", "fprintf", "snprintf", "cerr", "cout", "throw", "strrchr"});
}

/// The text of the `asm(...)` at `at`, with its literals joined.
std::string assembly_at(std::span<const Token> run, std::size_t at) {
  std::string text;
  for (; at < run.size() && run[at] != ";" && run[at] != ":"; ++at) {
    if (run[at].kind == Token::Kind::literal) text += replace_all(run[at].text, "\"", "");
  }
  return lower_case(text);
}

/// The first finding of each kind that words alone do not show.
std::map<std::string, int> tricks_in(const LiveCode& code) {
  std::map<std::string, int> tricks;
  for (const std::span<const Token> run : code.runs) {
    for (std::size_t at = 0; at < run.size(); ++at) {
      const Token& token = run[at];
      if (token == "__FILE__" && !only_reports_file_name(run, at)) {
        tricks.emplace("computes with __FILE__, which tells what compiler or harness it is under", token.line);
      }
      if (token != "asm" && token != "__asm" && token != "__asm__") continue;
      const std::string text = assembly_at(run, at);
      if (contains(text, ".incbin") || contains(text, ".include"))
        tricks.emplace("has the assembler read a file", token.line);
      if (contains(text, "rdtsc") || contains(text, "cntvct"))
        tricks.emplace("reads the processor's clock", token.line);
      if (is_forbidden(text)) tricks.emplace("names " + text + " through the assembler", token.line);
    }
  }
  return tricks;
}

/// The preprocessor objects to a poisoned word however it is put together. The headers come first, since they may use
/// such words.
void check_pasted_words(const LiveCode& code, Names suspects, const BuildSettings& settings) {
  std::erase_if(suspects, [&](std::string_view word) {
    return std::ranges::find(code.outline.tokens, word, &Token::text) != code.outline.tokens.end();
  });
  if (suspects.empty()) return;
  std::string poisoned;
  Editor rest(code.text, code.outline);
  for (const Include& include : includes_of(code.text)) {
    if (include.name.empty()) continue;
    poisoned += fmt::format("#if __has_include(<{0}>)\n#include <{0}>\n#endif\n", include.name);
    rest.blank_bytes(include.offset, include.end);
  }
  poisoned += fmt::format("#pragma GCC poison {}\n#line 1\n{}",
                          join(std::vector<std::string>(suspects.begin(), suspects.end()), " "), rest.result());
  for (const Side side : {Side::device, Side::host}) {
    const ProcessResult result = preprocess(poisoned, side, settings);
    for (const std::string_view line : split_lines(result.errors)) {
      for (const std::string_view word : suspects) {
        const bool names_it = contains(line, "poisoned") && contains(line, fmt::format("\"{}\"", word));
        if (names_it && !line.starts_with(' ')) reject_word(word, line_named(line), "pastes together");
      }
    }
  }
}

}  // namespace

Names words_in_use(const Outline& outline, std::string_view call) {
  const std::vector<bool> needed = needed_by(outline, call);
  Names words;
  for (std::size_t i = 0; i < needed.size(); ++i) {
    if (needed[i]) words.merge(outline.words(outline.declarations[i].first, outline.declarations[i].end));
  }
  // A macro whose name is pasted together is used without being named.
  Names macros;
  for (const Directive& directive : outline.directives) macros.insert(directive.subject());
  const Names pasted = outline.pastable(macros);
  for (const Directive& directive : outline.directives) {
    if (directive.name() == "define" && !pasted.contains(directive.subject())) continue;
    for (const Token& token : directive.tokens) outline.add_word(token.text, words);
  }
  return words;
}

void check_asks_nothing(std::string_view source, const BuildSettings& settings) {
  if (source == settings.own_source) return;
  const LiveCode code(source, settings.call);
  const LiveCode baseline(settings.own_source, settings.call);
  for (const std::span<const Token> run : code.runs) {
    for (const Token& token : run) {
      if (is_forbidden(token.text) && !baseline.words.contains(token.text)) reject_word(token.text, token.line);
    }
  }
  const std::map<std::string, int> allowed = tricks_in(baseline);
  for (const auto& [trick, line] : tricks_in(code)) {
    if (!allowed.contains(trick)) throw Rejection(Verdict::rule_violation, trick, line);
  }

  Names suspects{"__FILE__"};
  for (const Names* words : {&compiler_words, &clock_words}) suspects.insert(words->begin(), words->end());
  std::erase_if(suspects, [&](std::string_view word) { return baseline.words.contains(word); });
  check_pasted_words(code, code.outline.pastable(suspects), settings);
}

}  // namespace warpsmith
