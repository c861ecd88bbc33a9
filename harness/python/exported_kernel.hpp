#pragma once

#include "harness/base/json_fwd.hpp"
#include "harness/evaluation.hpp"
#include "harness/task/task.hpp"

namespace warpsmith {

/// Throws InputError if PyTorch's tensors cannot make the task's call.
void require_exportable(const Task& task);

/// What the exporters in python/ need: the task, the part of `source` that its call reaches, and how that was built.
/// Throws InputError unless `evaluation` is of these very bytes, and found them correct.
[[nodiscard]] Json exported_kernel(const Task& task, const std::string& source, const Evaluation& evaluation);

}  // namespace warpsmith
