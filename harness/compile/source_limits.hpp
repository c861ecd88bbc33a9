#pragma once

#include "harness/task/task.hpp"

namespace warpsmith {

inline constexpr std::size_t max_source_bytes = std::size_t{4} << 20;

/// Of brackets, of conditionals, and of macros that use macros.
inline constexpr int max_nesting = 1000;

/// What a file's own macros may expand it to.
inline constexpr double max_expanded_tokens = 20e6;

/// Throws InputError, with the line, for CUDA source that would keep a compiler busy until it met a limit of its own.
/// Takes time in proportion to the text.
void require_within_limits(const SourceFile& file);

}  // namespace warpsmith
