#pragma once

#include <functional>

#include "harness/verify/budget.hpp"

namespace warpsmith {

/// Runs the task's reference, or else its baseline.
using TruthOf = std::function<Outputs(const Case&, const Disturbance&)>;

/// Learns about a task from outside, by running it at one small shape.
struct Survey {
  Survey(const Task& surveyed, Budget& budget, Processor& its_processor, TruthOf truth);

  /// The most inputs that one float output depends on, if that is a few whatever the shape, as in an elementwise
  /// task or a stencil. Empty if it is more, or cannot be told.
  [[nodiscard]] std::optional<double> small_fan_in() const;

  const Task& task;
  Processor& processor;
  const TruthOf truth_of;
  Axes axes;
};

/// On the host, and exact but for the low bits of the largest integers.
[[nodiscard]] std::vector<double> values_of(Processor& processor, const Array& array);
[[nodiscard]] std::vector<double> input_values(const Task& task, std::size_t position, const Case& test);

}  // namespace warpsmith
