#include "harness/measure/median_interval.hpp"

#include <algorithm>
#include <cmath>

#include "harness/measure/timing.hpp"

namespace warpsmith {

MedianInterval median_interval(std::vector<double> values) {
  const double middle = median(values);
  if (values.size() < 6) return {middle, HUGE_VAL};
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  const auto outside = static_cast<std::size_t>(std::max((count - 1.96 * std::sqrt(count)) / 2 - 0.5, 0.0));
  return {middle, std::max(middle - values[outside], values[values.size() - 1 - outside] - middle)};
}

}  // namespace warpsmith
