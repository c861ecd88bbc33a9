#pragma once

#include <string>
#include <vector>

#include "harness/compile/build.hpp"

namespace warpsmith {

/// How every command line of nvcc's starts.
[[nodiscard]] std::vector<std::string> nvcc_command(const std::string& architecture);

/// Writes `source` in `folder`, and runs nvcc on it with the task's flags and these. The headers named in `empty` are
/// given as empty ones.
[[nodiscard]] ProcessResult run_nvcc(const Path& folder, std::string_view source, const BuildSettings& settings,
                                     const std::vector<std::string>& arguments,
                                     const std::vector<std::string>& empty = {});

}  // namespace warpsmith
