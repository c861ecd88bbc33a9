#include "harness/measure/timing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace warpsmith {

double median(std::vector<double> values) {
  if (values.empty()) return 0;
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double Measured::median_us() const { return median(samples_us); }

double Measured::spread_us() const {
  std::vector<double> deviations = samples_us;
  const double middle = median_us();
  for (double& value : deviations) value = std::abs(value - middle);
  return median(std::move(deviations));
}

double time_us(const Timing& timing) {
  const auto* measured = std::get_if<Measured>(&timing);
  return measured != nullptr ? measured->median_us() : std::get<Modelled>(timing).estimate_us;
}

std::string_view basis_of(const Timing& timing) {
  return std::holds_alternative<Measured>(timing) ? "measured" : "modelled";
}

std::string describe(const Timing& timing) {
  const double time = time_us(timing);
  const int decimals = time < 10 ? 2 : 1;
  if (const auto* measured = std::get_if<Measured>(&timing)) {
    return fmt::format("{:.{}f} ± {:.{}f} µs", time, decimals, measured->spread_us(), decimals);
  }
  return fmt::format("~{:.{}f} µs", time, time < 100 ? 1 : 0);
}

}  // namespace warpsmith
