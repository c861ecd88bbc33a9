#include "harness/compile/includes.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "harness/base/confinement.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/paths.hpp"
#include "harness/base/text.hpp"

namespace warpsmith {

std::optional<Include> as_include(const Directive& directive, std::string_view source) {
  const std::string_view kind = directive.name();
  if ((!kind.starts_with("include") && kind != "import" && kind != "embed") || directive.tokens.size() < 3) return {};
  const Token& first = directive.tokens[2];
  Include include{.quoted = first.text.starts_with('"'),
                  .line = directive.line(),
                  .offset = directive.offset(),
                  .end = first.end()};
  if (include.quoted || first == "<") {
    include.end = std::min(source.find_first_of(include.quoted ? "\"\n" : ">\n", first.offset + 1), source.size());
    include.name = source.substr(first.offset + 1, include.end - first.offset - 1);
    if (include.end < source.size() && source[include.end] != '\n') ++include.end;
  }
  return include;
}

std::vector<Include> includes_of(std::string_view source) {
  std::vector<Include> includes;
  const std::vector<Token> tokens = tokenize(source);
  for (const Directive& directive : directives_in(tokens)) {
    if (std::optional<Include> include = as_include(directive, source)) includes.push_back(std::move(*include));
  }
  return includes;
}

const std::vector<Include>& includes_of_header(std::string_view saved) {
  static std::mutex mutex;
  static std::map<std::string, std::vector<Include>> known;
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = known.try_emplace(content_hash({saved}));
  if (is_new) entry->second = includes_of(plainly_spelled(plain_text(saved)));
  return entry->second;
}

bool is_in_plain_sight(const Path& file, const std::vector<Path>& folders) {
  return std::ranges::any_of(folders, [&](const Path& folder) {
    const Path real = real_path(folder);
    return is_within(file, real) && !contains("/" + file.lexically_relative(real).string(), "/.");
  });
}

}  // namespace warpsmith
