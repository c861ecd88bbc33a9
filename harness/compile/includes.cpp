#include "harness/compile/includes.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "harness/base/confinement.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/torch.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

bool is_named_as_source(const Path& path) {
  constexpr std::array extensions{".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl", ".c", ".cc", ".cpp", ".cu"};
  return std::ranges::count(extensions, lower_case(path.extension().string())) > 0;
}

void collect(const std::vector<Include>& includes, const std::vector<Path>& folders, const Path& beside,
             std::vector<SourceFile>& found) {
  for (const Include& include : includes) {
    const Path path = find_header(include, beside, folders);
    if (path.empty() || std::ranges::count(found, path, &SourceFile::path) > 0) continue;
    if (!is_in_plain_sight(path, folders) && !is_named_as_source(path)) continue;
    if (!fs::is_regular_file(path)) continue;
    const std::string text = read_file(path, max_header_bytes);
    found.push_back({path, text});
    collect(includes_of_header(text), folders, path.parent_path(), found);
  }
}

}  // namespace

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

Path find_header(const Include& include, const Path& beside, const std::vector<Path>& folders) {
  // An installed PyTorch is passed over for the stand-in.
  std::vector<Path> searched = is_torch_header(include.name) ? std::vector<Path>() : folders;
  if (include.quoted) searched.insert(searched.begin(), beside);
  for (const Path& folder : searched) {
    std::error_code missing;
    Path path = fs::canonical(folder / include.name, missing);
    if (!missing && !fs::is_directory(path, missing)) return path;
  }
  return {};
}

bool is_in_plain_sight(const Path& file, const std::vector<Path>& folders) {
  return std::ranges::any_of(folders, [&](const Path& folder) {
    std::error_code missing;
    const Path real = fs::weakly_canonical(folder, missing);
    return is_within(file, real) && !contains("/" + file.lexically_relative(real).string(), "/.");
  });
}

std::vector<SourceFile> local_headers(std::string_view source, const std::vector<Path>& folders) {
  std::vector<SourceFile> found;
  if (!folders.empty()) collect(includes_of(plainly_spelled(plain_text(source))), folders, folders.front(), found);
  return found;
}

}  // namespace warpsmith
