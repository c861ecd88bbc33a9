#pragma once

#include <optional>

#include "harness/emulator/code.hpp"

namespace warpsmith::emulator {

/// The code between a branch and the place where its two ways meet again, if that code only computes registers.
///
/// Such a branch is a select in all but its spelling, which is the compiler's choice: `tanhf` and a 64-bit division
/// have one. So an unwritten condition taints what either way computes, and is no finding by itself.
class Fork {
 public:
  /// Empty if a way touches memory, loops, calls, exits or synchronises.
  [[nodiscard]] static std::optional<Fork> after(const Kernel& kernel, const Segment& branch);

  [[nodiscard]] bool contains(const Instruction& instruction) const;
  [[nodiscard]] const std::vector<Operand>& results() const { return results_; }

 private:
  [[nodiscard]] bool add(const Kernel& kernel, const Segment& segment);

  std::vector<std::pair<const Instruction*, const Instruction*>> stretches_;  ///< First and last.
  std::vector<Operand> results_;
};

}  // namespace warpsmith::emulator
