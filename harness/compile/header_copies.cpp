#include "harness/compile/header_copies.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/compile/build.hpp"
#include "harness/compile/header_names.hpp"

namespace warpsmith {

HeaderCopies::HeaderCopies(std::string_view source, const IncludeScope& scope, const Path& folder)
    : scope_(scope), source_(source) {
  const std::vector<Path>& folders = scope.folders();
  std::vector<SourceFile> headers = local_headers(source, folders);
  std::erase_if(headers, [&](const SourceFile& header) { return !scope.allows(header.path); });
  const auto has_misspelt = [&](const std::vector<Include>& includes, const Path& beside) {
    return std::ranges::any_of(includes, [&](const Include& each) { return is_misspelt(each, beside, folders); });
  };
  const auto needs_copy = [&](const SourceFile& header) {
    std::error_code gone;
    const bool was_converted = file_size(header.path, gone) != header.text.size();
    return was_converted || has_misspelt(includes_of_header(header.text), header.path.parent_path());
  };
  if (!has_misspelt(includes_of(source), folders[0]) && std::ranges::none_of(headers, needs_copy)) return;

  for (const SourceFile& header : headers) {
    const std::string name = header.path.filename();
    names_.emplace(header.path, fmt::format("warpsmith_header{}/{}", names_.size(),
                                            name == compiled_file_name ? namesake_name : std::string_view(name)));
  }
  for (const SourceFile& header : headers) {
    write_file(folder / names_.at(header.path),
               with_includes_mended(plain_text(header.text), header.path.parent_path()));
  }
  source_ = with_includes_mended(source, folders[0]);
}

std::string HeaderCopies::with_includes_mended(std::string_view text, const Path& beside) const {
  std::string mended;
  std::size_t copied = 0;
  for (const Include& include : includes_of(text)) {
    if (include.name.empty() || include.offset < copied) continue;
    const Path header = find_header(include, beside, scope_.folders());
    const auto copy = names_.find(header);
    const std::string name = copy != names_.end() ? copy->second
                             : header.empty()     ? toolchain_spelling(include.name)
                                                  : "";
    if (name.empty()) continue;
    mended.append(text, copied, include.offset - copied).append(fmt::format("#include \"{}\"", name));
    copied = include.end;
  }
  return mended.append(text, copied);
}

std::string HeaderCopies::with_own_paths(std::string log) const {
  for (const auto& [header, name] : names_) {
    log = replace_all(replace_all(log, "./" + name, name), name, header.native());
  }
  return log;
}

}  // namespace warpsmith
