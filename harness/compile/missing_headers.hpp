#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/base/files.hpp"

namespace warpsmith {

/// What `source` and its headers include, and neither these folders, the toolchain nor a stand-in has. The first folder
/// holds the source. Conditionals are ignored, so `windows.h` is often among them.
[[nodiscard]] std::vector<std::string> missing_headers(std::string_view source, const std::vector<Path>& folders);

/// The folders of the project around `folder` that would give the header `name` to -I, nearest first.
[[nodiscard]] std::vector<Path> folders_holding(const std::string& name, const Path& folder);

/// The nearest folder from `folder` up that holds a `.git`; empty if none does.
[[nodiscard]] Path repository_of(const Path& folder);

}  // namespace warpsmith
