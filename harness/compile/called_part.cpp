#include "harness/compile/called_part.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "harness/base/text.hpp"
#include "harness/compile/editor.hpp"
#include "harness/compile/inline_headers.hpp"
#include "harness/compile/missing_headers.hpp"
#include "harness/compile/new_text.hpp"
#include "harness/compile/reach.hpp"

namespace warpsmith {
namespace {

constexpr const char* needs_linking = "requires separate compilation";
constexpr std::string_view no_such_file = ": No such file or directory";

bool is_idle_library(const std::string& header, const Names& words) {
  if (header.starts_with("thrust/")) return !words.contains("thrust");
  return header.starts_with("cub/device/") &&
         std::ranges::none_of(words, [](std::string_view word) { return word.starts_with("Device"); });
}

/// `using namespace cv;` needs no more of a missing header than the namespace.
void declare_used_namespace(const Outline& outline, const Declaration& declaration, Editor& editor) {
  const std::vector<Token>& code = outline.code;
  const std::size_t first = declaration.first;
  if (declaration.end != first + 4 || code[first] != "using" || code[first + 1] != "namespace") return;
  const std::string_view name = code[first + 2].text;
  const auto is_alias = [&](const Declaration& other) { return other.declares(name); };
  if (!declaration.scope.empty() || std::ranges::any_of(outline.declarations, is_alias)) return;
  editor.insert(code[first].offset, fmt::format("namespace {} {{}} ", name));
}

bool lacks_part_of_torch(const Finding& finding) {
  const std::string error = first_error(finding);
  if (contains(error, "no operator")) return contains(finding.message, "at::Tensor");
  return contains(error, "has no member") && (contains(error, "\"at\"") || contains(error, "\"at::") ||
                                              contains(error, "\"c10") || contains(error, "\"torch"));
}

std::string where_to_find(const std::string& header, const Path& folder) {
  const std::vector<Path> holders = folders_holding(header, folder);
  if (holders.empty()) return {};
  return fmt::format("\nhelp: {} is in {}{}; pass -I '{}'", header, holders[0].string(),
                     holders.size() > 1 ? fmt::format(" (the nearest of {} such folders)", holders.size()) : "",
                     holders[0].string());
}

}  // namespace

std::string first_error(const Finding& finding) {
  const std::vector<std::string_view> lines = split_lines(finding.message);
  const auto error = std::ranges::find_if(lines, [](std::string_view line) { return contains(line, "error"); });
  return std::string(error == lines.end() ? finding.message : *error);
}

std::string without_place(const std::string& error) {
  constexpr std::string_view lead = "error: ";
  const std::size_t at = error.find(lead);
  return at == std::string::npos ? error : error.substr(at + lead.size());
}

bool is_for_want_of_a_name(const Finding& finding) {
  constexpr std::array phrases{"is undefined",
                               "has no member",
                               "is not a template",
                               "must be a class or namespace",
                               "Unresolved extern function",
                               needs_linking};
  const std::string error = first_error(finding);
  return finding.verdict == Verdict::compile_error &&
         (error.ends_with(no_such_file) || lacks_part_of_torch(finding) ||
          std::ranges::any_of(phrases, [&](const char* phrase) { return contains(error, phrase); }));
}

std::string called_part(std::string_view source, const BuildSettings& settings,
                        const std::vector<std::string>& missing) {
  const std::optional<std::string> inlined = with_headers_inlined(source, settings.scope);
  const std::string text = inlined.value_or(std::string(source));
  const Outline outline(text);
  const Outline own(settings.own_whole);
  const Names own_words = own.words(0, own.code.size());
  // Headers that stay apart may use anything that they name.
  const std::string call = settings.call + "\n" + (inlined ? "" : settings.own_header_words);
  const std::vector<bool> used = used_by(outline, call, [&](const Declaration& declaration) {
    return (!declaration.names.empty() && !own_words.contains(declaration.names[0])) ||
           runs_unasked(outline, declaration);
  });

  Editor editor(text, outline);
  for (std::size_t i = 0; i < used.size(); ++i) {
    if (!used[i]) editor.blank(outline.declarations[i]);
    if (used[i]) declare_used_namespace(outline, outline.declarations[i], editor);
  }
  const Names words = words_used(outline, call, used);
  for (const Include& include : includes_of(text)) {
    if (std::ranges::count(missing, include.name) > 0 || is_idle_library(include.name, words))
      editor.blank_bytes(include.offset, include.end);
  }
  return editor.result();
}

Rejection explained_failure(const Finding& whole, const Finding& part, const BuildSettings& settings) {
  const std::string error = first_error(part);
  if (contains(error, "texture is not a template") || contains(error, "surface is not a template")) {
    return {Verdict::unsupported,
            "the file uses texture or surface references (`texture<...>`), which no longer compile since CUDA 12\n"
            "help: read through a `const T* __restrict__` parameter instead",
            part.line};
  }
  if (contains(error, needs_linking)) {
    return {Verdict::unsupported,
            "a kernel launches another, which the harness cannot run\nhelp: give the task a `call` of the inner kernel",
            part.line};
  }
  if (lacks_part_of_torch(part)) {
    return {Verdict::unsupported,
            "the launcher uses a part of PyTorch that the stand-in for it lacks: " + without_place(error) +
                "\nhelp: give the task a `call` or a `launcher` that reaches the kernels without it",
            part.line};
  }
  const std::string missing = first_error(whole);
  if (part.verdict != Verdict::compile_error || !missing.ends_with(no_such_file))
    return {part.verdict, part.message, part.line};
  std::string help;
  for (const std::string& header : missing_headers(settings.own_source, settings.scope.folders()))
    help += where_to_find(header, settings.scope.folders()[0]);
  if (help.empty()) help = "\nhelp: it is nowhere near this file; install it, or pass -I with its folder";
  return {Verdict::compile_error,
          fmt::format("{}\nWithout it, what the call reaches does not build: {}{}", missing, error, help), whole.line};
}

}  // namespace warpsmith
