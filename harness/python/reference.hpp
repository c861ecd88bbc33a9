#pragma once

#include <optional>

#include "harness/base/json_fwd.hpp"
#include "harness/verify/arithmetic.hpp"
#include "harness/verify/workspace.hpp"

namespace warpsmith {

/// A task's reference.py. Inputs are drawn on `device` as for any program, and PyTorch computes in a process of its
/// own, which all of these share and no candidate can reach.
class PythonReference {
 public:
  /// Tries it once at a small shape. `gpu` is the card for large cases. Throws InputError if the user has not asked
  /// for Python to be run or the file is at fault, and EnvironmentError if there is no PyTorch.
  PythonReference(const Task& task, Device& device, std::optional<int> gpu);

  /// In float64, or in the task's own types. Every element is written. Throws a Rejection if the Python raises.
  [[nodiscard]] Outputs call(Processor& processor, const Case& test, const Disturbance& disturbance = {},
                             Precision precision = Precision::fp64);

  /// Microseconds on the GPU in the task's own types, one for each sample. Throws as `call` does.
  [[nodiscard]] std::vector<double> time(Processor& processor, const Case& test, bool compiled, int samples);

  /// Says only whether it computes with floats, or just moves, compares and selects them.
  [[nodiscard]] const Arithmetic& arithmetic() const { return arithmetic_; }

  /// Turns a failure of `call` into the error that the task's author should see.
  [[noreturn]] void blame(const Rejection& rejection, const Axes& axes) const;

 private:
  /// Sends the workspace's inputs with the request, and stores any outputs in it.
  Json ask(Json request, const Workspace& workspace, const Inputs& inputs, Precision precision);

  const Task& task_;
  Device& device_;
  std::optional<int> gpu_;
  Arithmetic arithmetic_;
};

}  // namespace warpsmith
