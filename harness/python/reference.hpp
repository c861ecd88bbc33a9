#pragma once

#include "harness/base/json_fwd.hpp"
#include "harness/compile/call_glue.hpp"
#include "harness/verify/oracle/truth_source.hpp"

namespace warpsmith {

/// A task's reference.py. PyTorch computes in a process of its own, which no candidate can reach.
class PythonReference final : public TruthSource {
 public:
  /// Tries it once at a small shape. `gpu` is the card for large cases. Throws InputError if the user has not asked
  /// for Python to be run or the file is at fault, and EnvironmentError if there is no PyTorch.
  PythonReference(const Task& task, Device& device, std::optional<int> gpu);

  [[nodiscard]] TrueResult call(Processor& processor, const Case& test, const Disturbance& disturbance) override;
  [[noreturn]] void blame(const Rejection& rejection, const Axes& axes) const override;

  /// Says only whether it computes with floats, or just moves, compares and selects them.
  [[nodiscard]] Arithmetic arithmetic() override;

  /// Only for a task with no kernel of its own, where a file would otherwise excuse its own faults.
  [[nodiscard]] std::optional<Outputs> as_declared(Processor& processor, const Case& test) override;

  /// The shape of that first try; empty if even the smallest is too large for one.
  [[nodiscard]] const std::optional<Axes>& tried_at() const { return tried_at_; }

  /// Microseconds on the GPU in the task's own types, one for each sample. Throws as `call` does.
  [[nodiscard]] std::vector<double> time(Processor& processor, const Case& test, bool compiled, std::size_t samples);

 private:
  struct Question;

  [[nodiscard]] Question question(Processor& processor, const Case& test, const Disturbance& disturbance,
                                  Precision precision) const;
  [[nodiscard]] Outputs outputs(Processor& processor, const Case& test, const Disturbance& disturbance,
                                Precision precision);

  const Task& task_;
  Device& device_;
  std::optional<int> gpu_;
  std::optional<Axes> tried_at_;
  bool computes_ = false;
};

}  // namespace warpsmith
