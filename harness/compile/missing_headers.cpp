#include "harness/compile/missing_headers.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "harness/base/paths.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/header_names.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

/// A search must end soon, even if it starts in a home folder.
constexpr int max_entries_searched = 200'000;
constexpr int levels_outside_a_repository = 2;

Path project_around(Path folder) {
  if (Path repository = repository_of(folder); !repository.empty()) return repository;
  for (int level = 0; level < levels_outside_a_repository; ++level) {
    if (std::distance(folder.begin(), folder.end()) > 3) folder = folder.parent_path();
  }
  return folder;
}

std::string build_files_in(const Path& folder) {
  std::string text;
  for (const char* name : {"Makefile", "makefile", "CMakeLists.txt"}) {
    try {
      text += read_file(folder / name, max_header_bytes);
    } catch (const std::runtime_error&) {
      continue;  // It would only have been a hint.
    }
  }
  return text;
}

}  // namespace

std::vector<std::string> missing_headers(std::string_view source, const std::vector<Path>& folders) {
  std::vector<SourceFile> files = local_headers(source, folders);
  files.insert(files.begin(), {folders.at(0) / "", std::string(source)});
  std::vector<std::string> missing;
  for (const SourceFile& file : files) {
    for (const Include& include : includes_of_header(file.text)) {
      if (include.name.empty() || std::ranges::count(missing, include.name) > 0) continue;
      if (find_header(include, file.path.parent_path(), folders).empty() && !is_in_toolchain(include.name) &&
          toolchain_spelling(include.name).empty())
        missing.push_back(include.name);
    }
  }
  return missing;
}

std::vector<Path> folders_holding(const std::string& name, const Path& folder) {
  std::error_code unreadable;
  const Path start = real_path(folder);
  const std::string ending = "/" + Path(replace_all(name, "\\", "/")).lexically_normal().string();
  const std::string build_files = build_files_in(start);
  std::set<std::tuple<bool, bool, std::ptrdiff_t, std::ptrdiff_t, Path>> ranked;
  fs::recursive_directory_iterator entry(project_around(start), fs::directory_options::skip_permission_denied,
                                         unreadable);
  for (int seen = 0; entry != end(entry) && seen < max_entries_searched; entry.increment(unreadable), ++seen) {
    const std::string path = entry->path();
    if (entry->path().filename().string().starts_with('.')) entry.disable_recursion_pending();
    if (!lower_case(path).ends_with(lower_case(ending))) continue;
    const Path holder = path.substr(0, path.size() - ending.size());
    // A step up counts for more than a step down, since a sibling's header is likelier than a cousin's.
    const Path way = holder.lexically_relative(start);
    const auto distance = std::distance(way.begin(), way.end()) + std::count(way.begin(), way.end(), "..");
    // Of siblings, `sort-cuda` is likelier to serve `sort-tests` than `scan-cuda` is.
    const auto alike = std::ranges::mismatch(start.native(), holder.native()).in1 - start.native().begin();
    const bool is_named = *way.begin() == ".." && way.filename() != ".." && contains(build_files, way.native());
    ranked.emplace(!path.ends_with(ending), !is_named, distance, -alike, holder);
  }
  std::vector<Path> found;
  found.reserve(ranked.size());
  for (const auto& entry_by_rank : ranked) found.push_back(std::get<Path>(entry_by_rank));
  return found;
}

Path repository_of(const Path& folder) {
  std::error_code unreadable;
  for (Path above = real_path(folder);; above = above.parent_path()) {
    if (fs::exists(above / ".git", unreadable)) return above;
    if (!above.has_relative_path()) return {};
  }
}

}  // namespace warpsmith
