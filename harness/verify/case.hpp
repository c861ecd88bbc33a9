#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "harness/base/launch_shape.hpp"
#include "harness/task/task.hpp"
#include "harness/verify/sweeps/draw.hpp"

namespace warpsmith {

[[nodiscard]] std::string_view name_of(Values values);

/// One test. The same case gives the same inputs on every machine.
struct Case {
  Axes axes;
  Values values = Values::normal;
  std::uint64_t seed = 0;
  std::uint64_t redraw = 0;  ///< Changes the tensors' values, and nothing else.

  bool operator==(const Case&) const = default;
};

/// What a call is given.
struct Inputs {
  Axes axes;
  std::vector<Bytes> tensors;   ///< One for each of the task's, empty unless it is an input.
  std::vector<double> scalars;  ///< Already rounded to their types.
};

[[nodiscard]] sweep::Source source_of(const Tensor& tensor, const Case& test);

/// With no tensors, which a Workspace draws for itself.
[[nodiscard]] Inputs draw_scalars(const Task& task, const Case& test);

/// With the tensors too, on the host.
[[nodiscard]] Inputs draw_inputs(const Task& task, const Case& test);

/// Scalars in the middle of their ranges and no tensors, for a run whose results do not matter.
[[nodiscard]] Inputs blank_inputs(const Task& task, const Axes& axes);

}  // namespace warpsmith
