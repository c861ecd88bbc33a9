#pragma once

#include <string>

#include "harness/base/axes.hpp"

namespace warpsmith {

struct Bench;

/// The least that a task must move and compute at one shape. Where in doubt, too little.
struct NeededWork {
  double bytes = 0;
  double matrix_flops = 0;  ///< In products that have the form that tensor cores need.
  double other_flops = 0;
  double baseline_tensor_tflops = 0;  ///< The peak of the tensor cores that the task's own source uses, if any.
  std::string counted_from;           ///< "task", "reference", "baseline", or the "stand-in" for one.
};

/// From a Census of the reference, or else the baseline, at small shapes. docs/profile.md has the method.
[[nodiscard]] NeededWork needed_work(Bench& bench, const Axes& axes);

}  // namespace warpsmith
