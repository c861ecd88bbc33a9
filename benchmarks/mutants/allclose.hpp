#pragma once

#include <vector>

#include "harness/compile/compiler.hpp"
#include "harness/emulator/emulator.hpp"
#include "harness/task/task.hpp"

namespace warpsmith::mutants {

/// The usual check, for comparison: one shape, inputs uniform in [0, 1), and the baseline's results as the truth.
/// A fault in the emulator counts as caught, which flatters it: a GPU lets most small overruns pass.
class Allclose {
 public:
  /// `task` must outlive it.
  explicit Allclose(const Task& task);

  /// The least tolerance, taken as both the absolute and the relative one, at which the file passes.
  [[nodiscard]] double tolerance_needed(const std::string& source);

 private:
  [[nodiscard]] std::vector<double> results(const std::string& source);

  const Task& task_;
  std::unique_ptr<emulator::Emulator> device_;
  Compiler compiler_;
  Axes axes_;
  std::vector<double> expected_;
};

}  // namespace warpsmith::mutants
