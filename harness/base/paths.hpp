#pragma once

#include <string_view>
#include <vector>

#include "harness/base/files.hpp"

namespace warpsmith {

/// Absolute, and through all links. The path need not exist.
[[nodiscard]] Path real_path(const Path& path);

/// What a person who wrote `name` in a file of `folder` may have meant, perhaps on Windows or a Mac. That is the path
/// as written if it exists, and else all that differ from it only in letter case, in `\` for `/`, or in the encoding of
/// accents.
[[nodiscard]] std::vector<Path> paths_meant(const Path& folder, std::string_view name);

/// The one of those; the path as written if there is none. Throws InputError if there are several.
[[nodiscard]] Path path_meant(const Path& folder, std::string_view name);

}  // namespace warpsmith
