#pragma once

#include <string>
#include <string_view>

#include "harness/evaluation.hpp"

namespace warpsmith {

// Plain text for the terminal and for prompts alike, so that a person and a model read the same thing.
// `source` is the file that was judged; its lines are quoted.

/// "12 | y[i] = x[i];" and a line end. Empty if there is no such line.
[[nodiscard]] std::string quoted_line(std::string_view source, int line);

/// The message, the place with its line of source, and the shape.
[[nodiscard]] std::string describe(const Finding& finding, std::string_view file_name, std::string_view source);

/// What a `correct` verdict does not say by itself: accepted findings, a lower precision, and lines that never ran.
[[nodiscard]] std::vector<std::string> caveats_of(const Evaluation& evaluation);

/// "the fp64 reference" and the like.
[[nodiscard]] std::string describe_oracle(const Evaluation& evaluation);

/// "3.1 (the baseline's 2.9, limit 40)".
[[nodiscard]] std::string describe(const Accuracy& accuracy);

/// "rows=8, cols=64 (scaled down from rows=512, cols=64)".
[[nodiscard]] std::string describe_shape(const WorkloadProfile& workload);

/// Time, speed of light, each kernel's share and limits, what to mend, the costliest lines, the main counters.
[[nodiscard]] std::string describe(const WorkloadProfile& workload, std::string_view source);

}  // namespace warpsmith
