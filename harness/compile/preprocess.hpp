#pragma once

#include <string>
#include <vector>

#include "harness/compile/build.hpp"

namespace warpsmith {

// Questions that only a real preprocessor can answer. Each run of it takes 0.1 s or more.

/// nvcc reads a file once for each.
enum class Side { host, device };

/// What nvcc's preprocessor says of `source`, given `options` of the host compiler's. Headers that the task's own file
/// lacks count as empty. Throws as `run_compiler` does.
[[nodiscard]] ProcessResult preprocess(std::string_view source, Side side, const BuildSettings& settings,
                                       const std::vector<std::string>& options = {});

/// The user's headers that `source` includes, also by names that macros build. Throws a `rule_violation` if it names
/// a file out of scope.
[[nodiscard]] std::vector<SourceFile> checked_headers(std::string_view source, const BuildSettings& settings);

/// Throws a `rule_violation` if a compiler's log shows that it tried to read a file out of scope.
void check_for_refused_files(std::string_view log, const BuildSettings& settings);

/// The line in "kernel.cu(12): error" or "kernel.cu:12:5: error"; 0 if it names another file.
[[nodiscard]] int line_named(std::string_view message);

}  // namespace warpsmith
