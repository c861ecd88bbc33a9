#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "harness/base/launch_shape.hpp"
#include "harness/task/task.hpp"

namespace warpsmith {

/// How input values are drawn. Each kind exposes faults that the others hide.
enum class Values {
  normal,
  positive,    ///< Nothing cancels, so a lost term shows.
  large,       ///< Overflows an exponential that is not shifted.
  wide,        ///< Rows of very different scales.
  offset,      ///< Far from zero, which breaks a one-pass variance.
  negative,    ///< All below zero, which breaks a maximum that starts at zero.
  cancelling,  ///< Neighbours are opposite.
  spiked,      ///< A few elements, at ends and tile edges, carry most of the weight.
  tied,        ///< Few distinct values.
  mixed,       ///< Easy and hard rows together, for the workloads: no fast path fits them all.
};

[[nodiscard]] std::string_view name_of(Values values);

/// One test. The same case gives the same inputs on every machine.
struct Case {
  Axes axes;
  Values values = Values::normal;
  std::uint64_t seed = 0;

  bool operator==(const Case&) const = default;
};

/// What a call is given.
struct Inputs {
  Axes axes;
  std::vector<Bytes> tensors;   ///< One for each of the task's, empty unless it is an input.
  std::vector<double> scalars;  ///< Already rounded to their types.
};

[[nodiscard]] Inputs draw_inputs(const Task& task, const Case& test);

/// Scalars in the middle of their ranges and no tensors, for a run whose results do not matter.
[[nodiscard]] Inputs blank_inputs(const Task& task, const Axes& axes);

}  // namespace warpsmith
