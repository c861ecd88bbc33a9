#include "harness/compile/include_scope.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/confinement.hpp"
#include "harness/base/finding.hpp"
#include "harness/base/paths.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/header_walk.hpp"
#include "harness/compile/toolkit.hpp"

namespace warpsmith {
namespace {

bool is_toolchain_header(const Path& file) {
  return contains(file.string(), "/include") &&
         std::ranges::any_of(toolchain_paths(), [&](const Path& folder) { return is_within(file, real_path(folder)); });
}

/// A name such as `cuda/barrier`, which stays in sight of the folder that it is looked for in.
bool is_plain(const std::string& name) {
  return !name.starts_with('/') && !contains(replace_all("/" + name, "/./", "/"), "/.");
}

/// The includes, and the names in `#line 1 "name"` and `# 1 "name"`: a compiler opens such a file to quote it.
std::vector<Include> files_named_in(std::string_view source) {
  const std::string text = plainly_spelled(plain_text(source));
  const std::vector<Token> tokens = tokenize(text);
  std::vector<Include> named;
  for (const Directive& directive : directives_in(tokens)) {
    if (std::optional<Include> include = as_include(directive, text)) named.push_back(std::move(*include));
    const bool is_marker = directive.tokens.size() > 2 && directive.tokens[1].kind == Token::Kind::number;
    if (directive.name() != "line" && !is_marker) continue;
    for (const Token& token : directive.tokens.subspan(2)) {
      if (token.kind == Token::Kind::number) continue;
      // A macro or an escape could spell any name.
      const bool is_legible = token.text.starts_with('"') && !contains(token.text, "\\");
      named.push_back({is_legible ? replace_all(token.text, "\"", "") : "/(a name in #line)", true, directive.line()});
    }
  }
  return named;
}

}  // namespace

std::vector<Path> include_folders(const Task& task, const SourceFile& own) {
  std::vector<Path> folders{real_path(own.path.parent_path())};
  for (const std::string& flag : task.compile_flags) {
    if (flag.starts_with("-I")) folders.push_back(real_path(flag.substr(2)));
  }
  return folders;
}

IncludeScope::IncludeScope(const Task& task, const SourceFile& own) : folders_(include_folders(task, own)) {
  for (const SourceFile& header : headers_within_limits(own, folders_)) own_headers_.insert(header.path);
  for (const Include& include : files_named_in(own.text)) own_names_.insert(include.name);
}

std::vector<Path> IncludeScope::readable() const {
  std::vector<Path> paths = folders_;
  paths.insert(paths.end(), own_headers_.begin(), own_headers_.end());
  return paths;
}

bool IncludeScope::allows(const Path& real) const {
  return own_headers_.contains(real) || is_in_plain_sight(real, folders_) || is_toolchain_header(real);
}

bool IncludeScope::allows(const Include& include) const {
  if (const Path found = find_header(include, folders_[0], folders_); !found.empty()) return allows(found);
  if (is_plain(include.name) || own_names_.contains(include.name)) return true;
  // The compiler will find it from one of its own folders, or say that it is missing.
  return allows(real_path(folders_[0] / include.name)) && !contains(include.name, "..");
}

void IncludeScope::check(std::string_view source) const {
  for (const Include& include : files_named_in(source)) {
    if (!include.name.empty() && !allows(include)) reject_include(include.name, include.line);
  }
}

void reject_include(std::string_view name, int line) {
  throw Rejection(Verdict::rule_violation,
                  fmt::format("includes {}, which lies outside the task's include paths and the toolchain, or is "
                              "hidden\nhelp: name the folder of a header of yours with -I",
                              name.substr(0, 200)),
                  line);
}

}  // namespace warpsmith
