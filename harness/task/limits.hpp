#pragma once

#include "harness/task/task.hpp"

// What a task may hold. docs/limits.md lists these for users.

namespace warpsmith {

inline constexpr std::size_t max_task_names = 256;  ///< Axes, tensors, scalars and matrices together.
inline constexpr std::size_t max_task_axes = 64;
inline constexpr std::size_t max_task_workloads = 1024;
inline constexpr std::size_t max_tensor_extents = 32;
inline constexpr std::size_t max_expression_terms = 200;
inline constexpr std::size_t max_expression_bytes = 4096;
inline constexpr std::size_t max_data_bytes = std::size_t{1} << 30;  ///< Of a file, and of the tensor that it gives.
inline constexpr double max_workload_bytes = 0x1p40;

/// Throws InputError if the tensors of a workload of this shape are over the limit.
void require_memory_within_limit(const Task& task, const Axes& shape);

}  // namespace warpsmith
