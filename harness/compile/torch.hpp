#pragma once

#include <string_view>

#include "harness/compile/call_glue.hpp"
#include "harness/compile/includes.hpp"

namespace warpsmith {

/// Whether the stand-in for PyTorch takes the place of this include.
[[nodiscard]] bool is_torch_header(std::string_view name);

[[nodiscard]] bool includes_torch(std::string_view source);

/// Writes the stand-in in `folder`, under each name by which these includes ask for PyTorch. False if none does.
bool write_torch_headers(const Path& folder, const std::vector<Include>& includes);

/// The stand-in's one kernel, which copies, converts and fills, if `source` may need it; else nothing.
[[nodiscard]] std::string torch_kernel_for(std::string_view source, bool has_strided_tensors);

/// Whether the call goes to a launcher that takes or returns `torch::Tensor`, and does not make those itself.
[[nodiscard]] bool takes_torch_tensors(const Task& task, Precision precision);

/// Whether the call assigns to the tensor, as `y = forward(x)` and `std::tie(y, mean) = forward(x)` do.
[[nodiscard]] bool is_returned(const Task& task, const Tensor& tensor);

}  // namespace warpsmith
