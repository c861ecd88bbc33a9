#pragma once

#include <optional>
#include <vector>

#include "harness/verify/cases/case.hpp"

namespace warpsmith {

/// A case before it is cut down to a budget.
struct WantedCase {
  Case test;
  std::optional<std::size_t> focus;  ///< The axis that it is there to test, which shrinks last.
  bool is_for_values = false;        ///< Its size matters little.
};

/// One small case, then edge shapes, then fuzz. Depends only on the task and the seed.
[[nodiscard]] std::vector<WantedCase> wanted_cases(const Task& task, std::uint64_t seed);

/// All axes large, then each alone at its maximum: where a capped grid or a scratch buffer of fixed size gives out.
[[nodiscard]] std::vector<WantedCase> wanted_large_cases(const Task& task, std::uint64_t seed);

/// Every axis as near to `size` as it may be.
[[nodiscard]] Axes shape_near(const Task& task, std::int64_t size);

/// The longest axis along which an input's elements lie side by side.
[[nodiscard]] std::optional<std::size_t> row_axis(const Task& task);

/// About half of `value`, with the same remainder by 32, or by as large a power of two as still shrinks it.
[[nodiscard]] std::int64_t halved(const Axis& axis, std::int64_t value);

/// A shape of about half the size, for a test; empty if there is none. An axis keeps its remainder by 32.
[[nodiscard]] std::optional<Axes> smaller_case(const Task& task, const Axes& axes, std::optional<std::size_t> focus);

/// The same, leaving the `fixed` axes as they are.
[[nodiscard]] std::optional<Axes> smaller_around(const Task& task, const Axes& axes, const std::vector<bool>& fixed);

/// The same for a workload, which must stay like itself: it keeps its divisibility, and first gives up what changes
/// least about how a kernel runs.
[[nodiscard]] std::optional<Axes> smaller_workload(const Task& task, const Axes& axes);

/// The workloads, and each axis at its maximum with the others small or as large as fits in `memory_bytes`.
/// Then each of those, one smaller along every axis.
[[nodiscard]] std::vector<Axes> largest_shapes(const Task& task, double memory_bytes);

/// All axes at their maxima or, if that takes more than `memory_bytes`, for each tensor a shape that makes it as large
/// as fits.
[[nodiscard]] std::vector<Axes> fullest_shapes(const Task& task, double memory_bytes);

}  // namespace warpsmith
