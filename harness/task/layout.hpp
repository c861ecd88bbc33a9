#pragma once

#include "harness/task/strides.hpp"
#include "harness/task/task.hpp"

namespace warpsmith {

/// With `skipped` empty places before the first element. Throws InputError if two elements would share a place.
[[nodiscard]] TensorLayout layout_of(const Tensor& tensor, const Axes& axes, std::uint64_t skipped = 0);

/// In elements, for a dense tensor too.
[[nodiscard]] std::vector<std::int64_t> strides_of(const Tensor& tensor, const Axes& axes);

}  // namespace warpsmith
