#pragma once

#include <string_view>

#include "harness/compile/call_glue.hpp"

namespace warpsmith {

/// Whether the stand-in for PyTorch takes the place of this include.
[[nodiscard]] bool is_torch_header(std::string_view name);

/// Whether the call goes to a launcher that takes or returns `torch::Tensor`, and does not make those itself.
[[nodiscard]] bool takes_torch_tensors(const Task& task, Precision precision);

/// Whether the call assigns to the tensor, as `y = forward(x)` and `std::tie(y, mean) = forward(x)` do.
[[nodiscard]] bool is_returned(const Task& task, const Tensor& tensor);

}  // namespace warpsmith
