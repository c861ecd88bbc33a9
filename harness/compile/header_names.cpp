#include "harness/compile/header_names.hpp"

#include "harness/base/hash.hpp"
#include "harness/base/paths.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/program_cache.hpp"
#include "harness/compile/run_compiler.hpp"
#include "harness/compile/toolkit.hpp"
#include "harness/compile/torch.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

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

const std::vector<Path>& toolchain_folders() {
  static const std::vector<Path> folders = list_toolchain_folders();
  return folders;
}

/// Where a compiler looks for an include, before its own folders.
std::vector<Path> folders_searched(const Include& include, const Path& beside, const std::vector<Path>& folders) {
  // An installed PyTorch is passed over for the stand-in.
  std::vector<Path> searched = is_torch_header(include.name) ? std::vector<Path>() : folders;
  if (include.quoted) searched.insert(searched.begin(), beside);
  return searched;
}

/// In the first folder that has one, unless the name could mean two of its files.
Path header_meant(const std::string& name, const std::vector<Path>& folders) {
  for (const Path& folder : folders) {
    std::vector<Path> meant = paths_meant(folder, name);
    std::error_code unreadable;
    std::erase_if(meant, [&](const Path& path) { return !fs::is_regular_file(path, unreadable); });
    if (!meant.empty()) return meant.size() == 1 ? meant[0] : Path();
  }
  return {};
}

}  // namespace

Path exact_header(const std::string& name, const std::vector<Path>& folders) {
  for (const Path& folder : folders) {
    std::error_code missing;
    Path path = fs::canonical(folder / name, missing);
    if (!missing && !fs::is_directory(path, missing)) return path;
  }
  return {};
}

Path find_header(const Include& include, const Path& beside, const std::vector<Path>& folders) {
  const std::vector<Path> searched = folders_searched(include, beside, folders);
  if (Path exact = exact_header(include.name, searched); !exact.empty()) return exact;
  const Path meant = header_meant(include.name, searched);
  // Beside a Math.h of the user's, <math.h> is still the system's.
  return meant.empty() || is_in_toolchain(include.name) ? Path() : real_path(meant);
}

bool is_in_toolchain(const std::string& name) {
  return is_torch_header(name) || !exact_header(name, toolchain_folders()).empty();
}

std::string toolchain_spelling(const std::string& name) {
  if (is_in_toolchain(name)) return {};
  for (const Path& folder : toolchain_folders()) {
    const Path meant = header_meant(name, {folder});
    const std::string spelling = meant.lexically_relative(folder);
    if (!meant.empty()) return contains(spelling, "..") ? "" : spelling;
  }
  return {};
}

bool is_misspelt(const Include& include, const Path& beside, const std::vector<Path>& folders) {
  if (include.name.empty() || !exact_header(include.name, folders_searched(include, beside, folders)).empty())
    return false;
  return !find_header(include, beside, folders).empty() || !toolchain_spelling(include.name).empty();
}

}  // namespace warpsmith
