#pragma once

#include <string>

#include "harness/task/task.hpp"

namespace warpsmith {

/// A reference takes `double` wherever the task has a float of any width.
enum class Precision { declared, fp64 };

[[nodiscard]] inline DType stored_as(DType dtype, Precision precision) {
  return precision == Precision::fp64 && info(dtype).is_float() ? DType::f64 : dtype;
}

/// C++ to append to a file: `warpsmith_call`, which makes the task's call from an array of words that holds the
/// axes, then the tensors' addresses, then the scalars' bits.
[[nodiscard]] std::string call_glue(const Task& task, Precision precision);

}  // namespace warpsmith
