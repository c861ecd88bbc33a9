#include "harness/compile/missing_headers.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/includes.hpp"
#include "harness/compile/program_cache.hpp"
#include "harness/compile/run_compiler.hpp"
#include "harness/compile/toolkit.hpp"
#include "harness/compile/torch.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

/// A search must end soon, even if it starts in a home folder.
constexpr int max_entries_searched = 200'000;
constexpr int levels_outside_a_repository = 2;

/// The host compiler lists them, each after a space, when it is asked to be verbose.
std::vector<Path> list_toolchain_folders() {
  const Path listing = built_once(content_hash({file_identity(host_compiler())}) + ".folders", [](const Path& scratch) {
    write_file(scratch / "empty.cpp", "");
    write_file(scratch / "listing", run_compiler({scratch, {host_compiler(), "-E", "-v", "empty.cpp"}}).errors);
    return scratch / "listing";
  });
  std::vector<Path> folders = toolkit().include_folders;
  for (const std::string text = read_file(listing); const std::string_view line : split_lines(text)) {
    std::error_code too_long;
    if (line.starts_with(" /") && fs::is_directory(trim(line), too_long)) folders.emplace_back(trim(line));
  }
  return folders;
}

bool is_in_toolchain(const std::string& name) {
  static const std::vector<Path> folders = list_toolchain_folders();
  return is_torch_header(name) || !find_header({name}, {}, folders).empty();
}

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
      if (find_header(include, file.path.parent_path(), folders).empty() && !is_in_toolchain(include.name))
        missing.push_back(include.name);
    }
  }
  return missing;
}

std::vector<Path> folders_holding(const std::string& name, const Path& folder) {
  std::error_code unreadable;
  const Path start = fs::weakly_canonical(fs::absolute(folder), unreadable);
  const std::string ending = "/" + Path(name).lexically_normal().string();
  const std::string build_files = build_files_in(start);
  std::set<std::tuple<bool, std::ptrdiff_t, std::ptrdiff_t, Path>> ranked;
  fs::recursive_directory_iterator entry(project_around(start), fs::directory_options::skip_permission_denied,
                                         unreadable);
  for (int seen = 0; entry != end(entry) && seen < max_entries_searched; entry.increment(unreadable), ++seen) {
    const std::string path = entry->path();
    if (entry->path().filename().string().starts_with('.')) entry.disable_recursion_pending();
    if (!path.ends_with(ending)) continue;
    const Path holder = path.substr(0, path.size() - ending.size());
    // A step up counts for more than a step down, since a sibling's header is likelier than a cousin's.
    const Path way = holder.lexically_relative(start);
    const auto distance = std::distance(way.begin(), way.end()) + std::count(way.begin(), way.end(), "..");
    // Of siblings, `sort-cuda` is likelier to serve `sort-tests` than `scan-cuda` is.
    const auto alike = std::ranges::mismatch(start.native(), holder.native()).in1 - start.native().begin();
    const bool is_named = *way.begin() == ".." && way.filename() != ".." && contains(build_files, way.native());
    ranked.emplace(!is_named, distance, -alike, holder);
  }
  std::vector<Path> found;
  found.reserve(ranked.size());
  for (const auto& entry_by_rank : ranked) found.push_back(std::get<Path>(entry_by_rank));
  return found;
}

Path repository_of(const Path& folder) {
  std::error_code unreadable;
  for (Path above = fs::weakly_canonical(fs::absolute(folder), unreadable);; above = above.parent_path()) {
    if (fs::exists(above / ".git", unreadable)) return above;
    if (!above.has_relative_path()) return {};
  }
}

}  // namespace warpsmith
