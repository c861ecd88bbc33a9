#include "harness/task/limits.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/error.hpp"

namespace warpsmith {

void require_memory_within_limit(const Task& task, const Axes& shape) {
  if (task.footprint(shape) <= max_workload_bytes) return;
  const Tensor& largest =
      *std::ranges::max_element(task.tensors, {}, [&](const Tensor& each) { return each.stored_elements(shape); });
  throw InputError(fmt::format(
      "{}the tensors take more than the limit of 1 TiB, and `{}` has the shape [{}]; use smaller sizes",
      shape.empty() ? "" : "at " + describe(shape) + " ", largest.name, fmt::join(largest.extents(shape), ", ")));
}

}  // namespace warpsmith
