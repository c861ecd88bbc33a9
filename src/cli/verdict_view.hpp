#pragma once

#include <string>

#include "harness/evaluator.hpp"

namespace warpsmith::cli {

// An evaluation as the terminal shows it.

/// "53 cases against the fp64 reference (error at most 3% of the limit)", then the checks on lines of their own.
[[nodiscard]] std::string describe_checks(const Evaluation& evaluation, std::string_view indent);

/// "NVIDIA H100" or "an emulated NVIDIA H100".
[[nodiscard]] std::string describe_device(const DeviceName& device);

/// Its caveats and warnings, each on an indented line.
[[nodiscard]] std::string describe_notes(const Evaluation& evaluation);

/// "correct: ...", with the checks, the notes and what the kernels printed.
[[nodiscard]] std::string describe_correct(const Evaluation& evaluation, const Job& job);

/// "race: ...", with the place, and how to replay it.
[[nodiscard]] std::string describe_failure(const Evaluation& evaluation, const Job& job);

}  // namespace warpsmith::cli
