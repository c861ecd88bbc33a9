#include "harness/compile/inline_headers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "harness/base/text.hpp"
#include "harness/compile/build.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t max_inlined_bytes = std::size_t{1} << 20;
constexpr int max_depth = 20;

class Inliner {
 public:
  explicit Inliner(const IncludeScope& scope) : scope_(scope) {}

  /// `is_sure`: no conditional can skip this file.
  bool add(std::string_view text, const Path& file, bool is_sure, int depth) {
    if (depth > max_depth || result_.size() + text.size() > max_inlined_bytes || is_obscurely_spelled(text))
      return false;
    const std::vector<Token> tokens = tokenize(text);
    const std::vector<Directive> directives = directives_in(tokens);
    const bool has_guard = depth > 0 && has_include_guard(tokens, directives);
    if (depth > 0 && is_read_once(tokens, directives)) read_once_[file] = is_sure;

    // Lines are told to be the judged file's by its name alone.
    const bool is_namesake = depth > 0 && file.filename() == compiled_file_name;
    const std::string name = is_namesake ? std::string(namesake_name) : file.filename().string();
    mark(1, name);
    int conditionals = has_guard ? -1 : 0;
    bool has_moved_lines = false;
    std::size_t copied = 0;
    for (const Directive& directive : directives) {
      conditionals += static_cast<int>(directive.opens_conditional()) - static_cast<int>(directive.name() == "endif");
      has_moved_lines = has_moved_lines || moves_lines(directive);
      const std::optional<Include> include = as_include(directive, text);
      if (!include) continue;
      if (include->name.empty() || directive.name() != "include") return false;
      const Path header = find_header(*include, file.parent_path(), scope_.folders());
      if (header.empty()) continue;
      if (has_moved_lines) return false;
      result_.append(text, copied, include->offset - copied);
      if (!add_header(header, is_sure && conditionals == 0, depth + 1)) return false;
      mark(include->line, name);
      copied = include->end;
    }
    result_.append(text, copied);
    return true;
  }

  [[nodiscard]] std::string take() { return std::move(result_); }

 private:
  static bool moves_lines(const Directive& directive) {
    return directive.name() == "line" ||
           (directive.tokens.size() > 1 && directive.tokens[1].kind == Token::Kind::number);
  }

  bool add_header(const Path& header, bool is_sure, int depth) {
    if (const auto earlier = read_once_.find(header); earlier != read_once_.end()) return earlier->second;
    const std::string name = header.filename();
    if (name.find_first_of("\"\\\n") != std::string::npos) return false;
    if (!scope_.allows(header) || !std::filesystem::is_regular_file(header)) return false;
    return add(plain_text(read_file(header, max_header_bytes)) + "\n", header, is_sure, depth);
  }

  void mark(int line, std::string_view name) { result_ += fmt::format("\n#line {} \"{}\"\n", line, name); }

  const IncludeScope& scope_;
  std::map<Path, bool> read_once_;  ///< Guarded headers, and whether they have surely been read.
  std::string result_;
};

}  // namespace

bool has_include_guard(const std::vector<Token>& tokens, const std::vector<Directive>& directives) {
  if (directives.size() < 3 || !defines_if_undefined(directives[0], directives[1])) return false;
  if (tokens.front().directive == 0 || tokens.back().directive == 0) return false;
  int depth = 0;
  for (const Directive& directive : directives) {
    depth += static_cast<int>(directive.opens_conditional()) - static_cast<int>(directive.name() == "endif");
    if (depth == 0 || (depth == 1 && directive.name().starts_with("el"))) return &directive == &directives.back();
  }
  return false;
}

bool is_read_once(const std::vector<Token>& tokens, const std::vector<Directive>& directives) {
  return has_include_guard(tokens, directives) || std::ranges::any_of(directives, [](const Directive& directive) {
           return directive.name() == "pragma" && directive.subject() == "once";
         });
}

std::optional<std::string> with_headers_inlined(std::string_view source, const IncludeScope& scope) {
  Inliner inliner(scope);
  if (!inliner.add(source, scope.folders().front() / compiled_file_name, true, 0)) return std::nullopt;
  return inliner.take();
}

}  // namespace warpsmith
