#pragma once

#include <deque>
#include <vector>

#include "harness/emulator/code.hpp"

namespace warpsmith::emulator {

/// A warp's wgmma operations, numbered from 1. Each is computed when it is issued, but counts as running until a wait.
struct MatrixQueue {
  bool has_fenced = false;
  std::uint32_t issued = 0;
  std::uint32_t finished = 0;
  std::uint32_t committed_groups = 0;
  std::deque<std::uint32_t> running_groups;  ///< The last operation of each, oldest first.
  std::vector<std::uint32_t> producers;      ///< By register, before placement: the operation whose result it holds.
};

/// The warp's own, made on first use.
[[nodiscard]] MatrixQueue& matrix_queue(Warp& warp);

/// Adds what makes it a finding to use the result of a wgmma before its wait. Registers are not placed yet.
void guard_matrix_results(Kernel& kernel, const Function& function, std::size_t register_count);

}  // namespace warpsmith::emulator
