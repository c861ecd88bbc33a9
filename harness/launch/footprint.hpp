#pragma once

#include <vector>

#include "harness/launch/device.hpp"

namespace warpsmith {

/// Rows of device memory that a step reads or writes.
struct Footprint {
  Extent first_row;
  bool is_written = false;
  std::size_t rows = 1;
  std::size_t pitch = 0;
};

/// What a step touches, unless it is a launch. Beginning or ending a buffer's life counts as writing it.
[[nodiscard]] std::vector<Footprint> footprints_of(const Operation& operation);

}  // namespace warpsmith
