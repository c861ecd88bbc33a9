#pragma once

#include <set>
#include <string>

#include "harness/base/finding.hpp"
#include "harness/compile/build.hpp"

namespace warpsmith {

/// Of cuBLAS or another of NVIDIA's libraries.
[[nodiscard]] bool is_library_function(std::string_view name);

/// What a linker's messages say is not defined.
[[nodiscard]] std::set<std::string> undefined_names(std::string_view log);

/// C++ that defines those of them which are NVIDIA's and which the task's own call reaches too. Each ends the
/// evaluation as `unsupported` if it runs, so that a launcher may have cuBLAS in a branch that the task never takes.
[[nodiscard]] std::string refusing_definitions(const std::set<std::string>& names, const BuildSettings& settings);

/// A missing CUDA function is the harness's gap. So is a library, unless a candidate falls back on it, and another file
/// of the user's. Any other missing name is the file's fault.
[[nodiscard]] Rejection link_failure(const std::set<std::string>& names, const BuildSettings& settings, bool is_own);

}  // namespace warpsmith
