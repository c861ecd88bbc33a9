#pragma once

#include <vector>

namespace warpsmith {

struct MedianInterval {
  double middle = 0;
  double half_width = 0;  ///< Infinite if there are too few values to tell.
};

/// The median with its 95% interval, which comes from the values' order and assumes no distribution.
[[nodiscard]] MedianInterval median_interval(std::vector<double> values);

}  // namespace warpsmith
