#pragma once

#include <set>

#include "harness/emulator/code.hpp"

namespace warpsmith::emulator {

/// What is likely to become of one PTX instruction.
struct LoweredStep {
  Cost cost;
  std::uint32_t slots = 0;  ///< Machine instructions: none if ptxas folds it into another, many if it expands it.

  // What it adds to the longest chain of dependent instructions since the last real branch.
  std::uint32_t round_trips = 0;
  std::uint32_t cycles = 0;

  std::uint32_t first_use = 0;   ///< For a global load, the step that waits for it.
  std::uint32_t loop_entry = 0;  ///< In a loop that ptxas unrolls, the step before it; else 0.
  bool sums_in_fp16 = false;     ///< A product on tensor cores.
};

/// An estimate of what ptxas makes of a kernel. Its rules were read off disassembled code; it never sees a cubin.
struct LoweredCode {
  std::vector<LoweredStep> steps;  ///< One for each of Kernel::charges.
  std::set<int> fragment_lines;    ///< With wmma loads or stores, whose words move four at a time.
};

/// Worked out at the first call, which must not race with another.
[[nodiscard]] const LoweredCode& lowered_code_of(const Kernel& kernel);

}  // namespace warpsmith::emulator
