#pragma once

#include <optional>
#include <vector>

#include "harness/verify/case.hpp"

namespace warpsmith {

/// A case before it is cut down to a budget.
struct WantedCase {
  Case test;
  std::optional<std::size_t> focus;  ///< The axis that it is there to test, which shrinks last.
};

/// One small case, then edge shapes, then fuzz. Depends only on the task and the seed.
[[nodiscard]] std::vector<WantedCase> wanted_cases(const Task& task, std::uint64_t seed);

/// A shape of about half the size, for a test; empty if there is none. An axis keeps its remainder by 32.
[[nodiscard]] std::optional<Axes> smaller_case(const Task& task, const Axes& axes, std::optional<std::size_t> focus);

/// The same for a workload, which must stay like itself: it keeps its divisibility, and first gives up what changes
/// least about how a kernel runs.
[[nodiscard]] std::optional<Axes> smaller_workload(const Task& task, const Axes& axes);

/// The workloads, and each axis at its maximum with the others small or as large as fits in `memory_bytes`.
[[nodiscard]] std::vector<Axes> largest_shapes(const Task& task, double memory_bytes);

}  // namespace warpsmith
