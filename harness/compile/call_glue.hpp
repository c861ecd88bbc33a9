#pragma once

#include <string>

#include "harness/task/task.hpp"

namespace warpsmith {

/// A reference takes `double` wherever the task has a float of any width.
enum class Precision { declared, fp64 };

[[nodiscard]] inline DType stored_as(DType dtype, Precision precision) {
  return precision == Precision::fp64 && info(dtype).is_float() ? DType::f64 : dtype;
}

/// Which of a task's `prepare` and `call` run. `setup` belongs to the call.
enum class CallStage { both, prepare, call };

/// C++ to append to a file: `warpsmith_call`, which makes the task's call from an array of words.
[[nodiscard]] std::string call_glue(const Task& task, Precision precision);

/// Those words: the axes, the tensors' addresses, the scalars' bits, the stage, and for each tensor its bytes, extents
/// and strides. `prepare` alone gets zeros for what it does not name.
[[nodiscard]] std::vector<std::uint64_t> call_words(const Task& task, Precision precision, const Axes& axes,
                                                    std::span<const std::uint64_t> addresses,
                                                    std::span<const double> scalars, CallStage stage = CallStage::both);

}  // namespace warpsmith
