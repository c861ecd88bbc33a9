#include "harness/base/paths.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/error.hpp"
#include "harness/base/saved_text.hpp"
#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

/// Links could otherwise double them with each part of a path.
constexpr std::size_t max_paths_meant = 16;

/// In "src\reference.cu", TOML has already taken `\r` for a carriage return.
std::string with_slashes(std::string_view name) {
  constexpr std::string_view escaped = "\b\t\n\f\r";
  constexpr std::string_view letters = "btnfr";
  std::string text;
  for (const char each : name) {
    const std::size_t escape = escaped.find(each);
    text += each == '\\' || escape != std::string_view::npos ? '/' : each;
    if (escape != std::string_view::npos) text += letters[escape];
  }
  return text;
}

/// One that cannot be looked at may well be there, and opening it will say what is wrong.
bool may_exist(const Path& path) {
  std::error_code unreadable;
  return fs::symlink_status(path, unreadable).type() != fs::file_type::not_found;
}

void add_entries_named(const Path& folder, const Path& part, std::vector<Path>& found) {
  if (may_exist(folder / part)) return found.push_back(folder / part);
  const auto folded = [](const Path& name) { return lower_case(as_utf8(name.native())); };
  const std::string wanted = folded(part);
  std::error_code unreadable;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, unreadable); entry != end(entry);
       entry.increment(unreadable)) {
    if (const Path name = entry->path().filename(); folded(name) == wanted) found.push_back(folder / name);
  }
}

}  // namespace

Path real_path(const Path& path) {
  std::error_code unreadable;
  Path real = fs::weakly_canonical(fs::absolute(path.empty() ? "." : path), unreadable);
  return unreadable ? path : real;
}

std::vector<Path> paths_meant(const Path& folder, std::string_view name) {
  if (may_exist(folder / name)) return {folder / name};
  std::vector<Path> found{folder};
  for (const Path& part : Path(trim(with_slashes(name)))) {
    std::vector<Path> deeper;
    for (const Path& above : found) add_entries_named(above, part, deeper);
    std::ranges::sort(deeper);
    deeper.resize(std::min(deeper.size(), max_paths_meant));
    found = std::move(deeper);
  }
  return found;
}

Path path_meant(const Path& folder, std::string_view name) {
  const std::vector<Path> found = paths_meant(folder, name);
  if (found.size() > 1) {
    throw InputError(fmt::format("{} could mean {} or {}\nhelp: spell it exactly as one of them, or rename a file",
                                 name, found[0].string(), found[1].string()));
  }
  return found.empty() ? folder / name : found[0];
}

}  // namespace warpsmith
