#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "harness/base/launch_shape.hpp"
#include "harness/task/task.hpp"
#include "harness/verify/sweeps/draw.hpp"

namespace warpsmith {

[[nodiscard]] std::string_view name_of(Values values);
[[nodiscard]] std::optional<Values> values_named(std::string_view name);

/// The kinds that every candidate of the task should meet, each at several shapes.
[[nodiscard]] std::vector<Values> fuzzed_values(const Task& task);

/// Whether it has fp16's range, or less.
[[nodiscard]] bool has_narrow_exponents(std::optional<FloatFormat> format);

/// Whether a tensor or a permitted format does.
[[nodiscard]] bool has_narrow_exponents(const Task& task);

/// A vector's `mixed` values change their scale after this many.
inline constexpr std::size_t mixed_stretch = 1024;

/// A share of one tensor's elements, at least one; or all of every tensor.
struct Part {
  int tensor = -1;  ///< Its position; negative for all.
  double from = 0;
  double to = 1;

  bool operator==(const Part&) const = default;
};

/// An element that is set far above the others, or far below.
struct Poke {
  std::size_t tensor = 0;  ///< Its position.
  std::size_t element = 0;
  bool is_down = false;

  bool operator==(const Poke&) const = default;
};

/// One test. The same case gives the same inputs on every machine.
struct Case {
  Axes axes;
  Values values = Values::normal;
  std::uint64_t seed = 0;
  std::uint64_t redraw = 0;                             ///< Changes the tensors' values, and nothing else.
  Part redrawn;                                         ///< What `redraw` changes.
  std::vector<std::pair<std::string, double>> scalars;  ///< Set by name, as near as their ranges and types allow.
  std::vector<double> planted;  ///< One input element in 8 takes one of the first 16 that its tensor may hold.
                                ///< The first is instead the sum of a `settling` row.
  std::vector<double> gains;    ///< By tensor, what its values are multiplied by; or empty. See `takes_gain`.
  std::vector<Poke> pokes;      ///< At most 16 of a tensor count, all the way that its last one goes.

  bool operator==(const Case&) const = default;
};

/// Whether an input's values stay allowed when they are multiplied by this, which is not negative.
[[nodiscard]] bool takes_gain(const Tensor& tensor, const Axes& axes, double gain);

/// What a call is given.
struct Inputs {
  Axes axes;
  std::vector<Bytes> tensors;   ///< One for each of the task's, empty unless it is an input.
  std::vector<double> scalars;  ///< Already rounded to their types.
};

/// For the input at this position among the task's tensors.
[[nodiscard]] sweep::Source source_of(const Task& task, std::size_t position, const Case& test,
                                      const Disturbance& disturbance = {});

/// With no tensors, which a Workspace draws for itself.
[[nodiscard]] Inputs draw_scalars(const Task& task, const Case& test, const Disturbance& disturbance = {});

/// With the tensors too, on the host.
[[nodiscard]] Inputs draw_inputs(const Task& task, const Case& test);

/// Scalars in the middle of their ranges and no tensors, for a run whose results do not matter.
[[nodiscard]] Inputs blank_inputs(const Task& task, const Axes& axes);

}  // namespace warpsmith
