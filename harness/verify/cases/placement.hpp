#pragma once

#include "harness/task/strides.hpp"
#include "harness/verify/cases/case.hpp"

namespace warpsmith {

/// Where a tensor's pointer points in one case.
struct Placement {
  std::size_t owner = 0;      ///< The position of the tensor in whose buffer it lies.
  std::uint64_t skipped = 0;  ///< The elements between the start of that and the pointer.
};

/// Misaligned and aliased as far as the task allows and the case's seed has it. A workload's case is neither.
[[nodiscard]] Placement placement_of(const Task& task, std::size_t position, const Case& test);

/// To end a finding with: what is unusual about the case's pointers. Empty if nothing is.
[[nodiscard]] std::string placement_note(const Task& task, const Case& test);

/// Draws some of the places of an input that lies in the host's memory. Its gaps get poison.
void draw_places(const sweep::Source& source, const TensorLayout& layout, const sweep::Elements& stored,
                 const sweep::Walk& places);

}  // namespace warpsmith
