#include "harness/compile/includes.hpp"

#include <algorithm>

#include "harness/compile/tokens.hpp"

namespace warpsmith {
namespace {

void collect(std::string_view source, const std::vector<Path>& folders, const Path& beside,
             std::vector<SourceFile>& found) {
  std::vector<Path> searched{beside};
  searched.insert(searched.end(), folders.begin(), folders.end());
  for (const Include& include : includes_of(source)) {
    for (const Path& folder : searched) {
      std::error_code missing;
      const Path path = std::filesystem::canonical(folder / include.name, missing);
      if (missing || !std::filesystem::is_regular_file(path)) continue;
      if (std::ranges::find(found, path, &SourceFile::path) == found.end()) {
        const std::string text = read_file(path, 16 << 20);
        found.push_back({path, text});
        collect(text, folders, path.parent_path(), found);
      }
      break;
    }
  }
}

}  // namespace

std::vector<Include> includes_of(std::string_view source) {
  std::vector<Include> includes;
  const std::vector<Token> tokens = tokenize(source);
  for (std::size_t at = 0; at + 2 < tokens.size(); ++at) {
    const Token& hash = tokens[at];
    const Token& first = tokens[at + 2];
    const bool starts_directive = hash.directive != 0 && (at == 0 || tokens[at - 1].directive != hash.directive);
    if (!starts_directive || first.directive != hash.directive) continue;
    if (!tokens[at + 1].text.starts_with("include") && tokens[at + 1] != "import" && tokens[at + 1] != "embed")
      continue;
    Include include{
        .quoted = first.text.starts_with('"'), .line = hash.line, .offset = hash.offset, .end = first.end()};
    if (include.quoted || first == "<") {
      include.end = std::min(source.find_first_of(include.quoted ? "\"\n" : ">\n", first.offset + 1), source.size());
      include.name = source.substr(first.offset + 1, include.end - first.offset - 1);
      if (include.end < source.size() && source[include.end] != '\n') ++include.end;
    }
    includes.push_back(std::move(include));
  }
  return includes;
}

std::vector<SourceFile> local_headers(std::string_view source, const std::vector<Path>& folders) {
  std::vector<SourceFile> found;
  if (!folders.empty()) collect(source, folders, folders.front(), found);
  return found;
}

}  // namespace warpsmith
