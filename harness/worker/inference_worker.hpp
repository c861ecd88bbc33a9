#pragma once

#include <optional>
#include <stop_token>

#include "harness/base/folders.hpp"
#include "harness/infer/inference.hpp"

namespace warpsmith {

/// `infer_task` in a worker process of its own. Results are cached by the file, its headers and the request.
/// Empty after a stop request. Throws InputError or EnvironmentError.
[[nodiscard]] std::optional<Inference> infer_in_worker(const InferenceRequest& request, const std::stop_token& stop,
                                                       const Path& program = own_executable());

}  // namespace warpsmith
