#pragma once

#include <string>
#include <string_view>

#include "harness/base/finding.hpp"
#include "harness/compile/build.hpp"

namespace warpsmith {

// A real file may need a library, a header or an older toolkit that is not here, for code that the call never reaches.

/// Whether a compiler's finding is that a header or a name is missing, and not that the file is malformed.
[[nodiscard]] bool is_for_want_of_a_name(const Finding& finding);

/// `source` with its headers inlined, and without the user's declarations that the call does not reach. Includes go if
/// they are `missing`, or are of Thrust or CUB's device algorithms and idle. Every line keeps its number.
[[nodiscard]] std::string called_part(std::string_view source, const BuildSettings& settings,
                                      const std::vector<std::string>& missing = {});

/// Why the task's own file cannot be built, and what to do. `whole` and `part` are what the compiler said of each.
[[nodiscard]] Rejection explained_failure(const Finding& whole, const Finding& part, const BuildSettings& settings);

/// The first error of a compiler's message.
[[nodiscard]] std::string first_error(const Finding& finding);

/// What such an error says, after its file and line.
[[nodiscard]] std::string without_place(const std::string& error);

}  // namespace warpsmith
