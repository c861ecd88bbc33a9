#include "agents/roles/replies.hpp"

#include <algorithm>
#include <tuple>
#include <vector>

#include "agents/roles/edits.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/tokens.hpp"

namespace warpsmith::agents {
namespace {

constexpr int has_kernel = 1;
constexpr int has_launcher = 2;

/// A stretch of a reply: prose, or the inside of a fence.
struct Part {
  std::string text;
  bool fenced = false;
  bool closed = true;
  bool is_tagged_diff = false;
};

/// The fence that the line opens, or nothing. Prose may stand before one, but only a tag may follow it then.
std::string_view opening_fence(std::string_view line) {
  line = trim(line);
  std::size_t at = line.starts_with("~~~") ? 0 : line.rfind("```");
  if (at == std::string_view::npos) return {};
  while (at > 0 && line[at - 1] == '`') --at;
  const std::string_view fence = line.substr(at, line.find_first_not_of(line[at], at) - at);
  const std::string_view tag = line.substr(at + fence.size());
  return contains(tag, "`") || (at > 0 && (contains(tag, " ") || tag.ends_with('.'))) ? std::string_view() : fence;
}

/// If the line closes the fence, the code that stands before it there.
std::optional<std::string_view> closing(std::string_view line, std::string_view fence) {
  const std::string_view bare = trim(line);
  const std::string_view first_word = bare.substr(0, bare.find(' '));
  if (first_word.starts_with(fence) && first_word.ends_with(fence)) return "";
  const std::string_view code = line.substr(0, line.rfind(fence));
  if (bare.ends_with(fence) && (code.ends_with('}') || code.ends_with(';'))) return code;
  return std::nullopt;
}

bool starts_like_code(std::string_view text) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"#include", "#define", "#if", "#pragma", "//", "/*", "__", "constexpr ",
                                              "template", "static ", "namespace", "extern ", "const ", "using "},
      [&](std::string_view start) { return trim(text).starts_with(start); });
}

std::vector<Part> split_reply(std::string_view reply) {
  // Some local models write their reasoning, drafts and all, into the reply.
  std::string text = plain_text(reply);
  if (trim(text).starts_with("<think>")) {
    constexpr std::string_view end = "</think>";
    text = contains(text, end) ? text.substr(text.find(end) + end.size()) : "";
  }
  std::vector<Part> parts(1);
  std::string_view fence;
  for (const std::string_view line : split_lines(text)) {
    if (fence.empty()) {
      fence = opening_fence(line);
      parts.back().text.append(fence.empty() ? line : line.substr(0, line.find(fence))).append("\n");
      if (!fence.empty()) parts.push_back({"", true, false, line.ends_with("diff") || line.ends_with("patch")});
    } else if (const auto code = closing(line, fence)) {
      if (!code->empty()) parts.back().text.append(*code).append("\n");
      parts.back().closed = true;
      parts.emplace_back();
      fence = {};
    } else {
      parts.back().text.append(line).append("\n");
    }
  }
  if (parts.size() == 1 && starts_like_code(text)) return {{text, true, false}};
  return parts;
}

bool has_hunk_header(std::string_view text) { return text.starts_with("@@") || contains(text, "\n@@"); }

bool holds_edits(std::string_view text) { return has_hunk_header(text) || !replacements_in(text).empty(); }

bool is_diff(const Part& part) {
  return has_hunk_header(part.text) || (part.is_tagged_diff && !hunks_in(part.text).empty());
}

std::vector<Edit> edits_in(std::string_view reply) {
  std::vector<Edit> replacements;
  std::vector<Edit> hunks;
  for (const Part& part : split_reply(reply)) {
    std::ranges::move(replacements_in(part.text), std::back_inserter(replacements));
    if (!is_diff(part)) continue;
    // Outside a fence, a list of prose before the first hunk would read as lines to remove.
    const std::size_t start = part.fenced ? 0 : part.text.find("@@");
    std::ranges::move(hunks_in(std::string_view(part.text).substr(start)), std::back_inserter(hunks));
  }
  return replacements.empty() ? hunks : replacements;
}

/// Whether `name(...)` is followed by a body somewhere.
bool defines(const std::vector<Token>& tokens, std::string_view name) {
  for (auto at = tokens.begin(); at != tokens.end(); ++at) {
    if (*at != name || at + 1 == tokens.end() || at[1] != "(") continue;
    at = std::find_if(at, tokens.end(), [](const Token& token) { return token == ";" || token == "{"; });
    if (at == tokens.end() || *at == "{") return at != tokens.end();
  }
  return false;
}

}  // namespace

ReplyReader::ReplyReader(std::string_view call) {
  // A launch comes after the statements that work out its geometry.
  if (const std::size_t launch = call.find("<<<"); launch != std::string_view::npos)
    call.remove_prefix(call.find_last_of(";}", launch) + 1);
  for (const Token& token : tokenize(call)) {
    if (token == "(" || token == "<" || token == "<<<") break;
    launcher_ = token.text;
  }
}

int ReplyReader::completeness(std::string_view code) const {
  if (holds_edits(code)) return 0;
  const std::vector<Token> tokens = tokenize(code);
  const bool kernel = std::ranges::any_of(tokens, [](const Token& token) { return token == "__global__"; });
  return (kernel ? has_kernel : 0) + (defines(tokens, launcher_) ? has_launcher : 0);
}

bool ReplyReader::is_whole_file(std::string_view code) const { return completeness(code) == has_kernel + has_launcher; }

std::optional<std::string> ReplyReader::fullest_block(std::string_view reply, std::string_view shown,
                                                      bool truncated) const {
  std::optional<std::string> file;
  std::tuple<int, bool> file_rank;
  for (const Part& part : split_reply(reply)) {
    if (!part.fenced || is_diff(part) || (truncated && !(part.closed && is_whole_file(part.text)))) continue;
    const std::tuple rank{completeness(part.text), trim(part.text) != trim(shown)};
    if (std::get<0>(rank) == 0) continue;
    // Among equals the later is the final version, unless it is so much shorter that it is a summary.
    if (!file || rank > file_rank || (rank == file_rank && 2 * part.text.size() > file->size())) {
      file = part.text;
      file_rank = rank;
    }
  }
  return file;
}

std::optional<std::string> ReplyReader::whole_file_in(std::string_view reply, std::string_view shown,
                                                      bool truncated) const {
  std::optional<std::string> block = fullest_block(reply, shown, truncated);
  return block && is_whole_file(*block) && trim(*block) != trim(shown) ? block : std::nullopt;
}

Offer ReplyReader::offer_in(std::string_view reply, std::string_view shown, bool truncated) const {
  if (std::optional<std::string> file = whole_file_in(reply, shown, truncated)) return {std::move(file)};
  if (truncated) return {.complaint = "the reply reached the output limit before the file's end"};
  if (const std::vector<Edit> edits = edits_in(reply); !edits.empty()) {
    Edited edited = apply_edits(shown, edits);
    return edited.problem.empty() ? Offer{std::move(edited.text)} : Offer{.complaint = std::move(edited.problem)};
  }
  const std::optional<std::string> block = fullest_block(reply, shown, truncated);
  return {block, block ? "" : "the reply held no whole file in a fenced block, and no edit"};
}

std::string ReplyReader::prose_in(std::string_view reply) const {
  std::string prose;
  for (const Part& part : split_reply(reply)) {
    if (!part.fenced) prose += part.text;
    if (part.fenced && !is_whole_file(part.text)) prose += "```\n" + part.text + "```\n";
  }
  return std::string(trim(prose));
}

std::string shortened(std::string_view text, std::size_t limit) {
  if (text.size() <= limit) return std::string(text);
  while (limit > 0 && (text[limit] & 0xC0) == 0x80) --limit;
  return std::string(text.substr(0, limit)) + "…";
}

}  // namespace warpsmith::agents
