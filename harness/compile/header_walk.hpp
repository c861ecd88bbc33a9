#pragma once

#include <vector>

#include "harness/compile/includes.hpp"

namespace warpsmith {

/// The compilers' own.
inline constexpr std::size_t max_include_depth = 200;

/// As `local_headers`, for a file that the user has named. Throws InputError if its headers include one another without
/// end, or are past a limit.
[[nodiscard]] std::vector<SourceFile> headers_within_limits(const SourceFile& file, const std::vector<Path>& folders);

}  // namespace warpsmith
