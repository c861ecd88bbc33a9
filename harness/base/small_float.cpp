#include "harness/base/small_float.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace warpsmith {
namespace {

double power_of_two(int exponent) { return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52); }

}  // namespace

double SmallFloat::decode(std::uint32_t bits) const {
  const std::uint32_t sign = 1U << (exponent_bits + fraction_bits);
  const std::uint32_t magnitude = bits & (sign - 1);
  const std::uint32_t one = 1U << fraction_bits;
  const int exponent = static_cast<int>(magnitude >> fraction_bits);
  const int bias = (1 << (exponent_bits - 1)) - 1;
  double value = 0;
  if (has_infinity ? magnitude > sign - one : magnitude == sign - 1) {
    value = std::numeric_limits<double>::quiet_NaN();
  } else if (has_infinity && magnitude == sign - one) {
    value = std::numeric_limits<double>::infinity();
  } else {
    const std::uint32_t significand = (magnitude & (one - 1)) | (exponent > 0 ? one : 0);
    value = significand * power_of_two(std::max(exponent, 1) - bias - fraction_bits);
  }
  // Signs come at random, so a branch on them would cost more than all the rest.
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) | static_cast<std::uint64_t>((bits & sign) != 0)
                                                                         << 63);
}

std::uint32_t SmallFloat::encode(double value) const {
  const std::uint32_t sign = 1U << (exponent_bits + fraction_bits);
  if (std::isnan(value)) return sign - 1;
  const std::uint32_t ceiling = has_infinity ? sign - (1U << fraction_bits) : sign - 2;
  const int bias = (1 << (exponent_bits - 1)) - 1;
  const double magnitude = std::abs(value);
  std::uint64_t bits = 0;
  if (magnitude < power_of_two(1 - bias)) {
    // Adding 2^52 rounds to a whole number.
    bits = static_cast<std::uint32_t>(magnitude * power_of_two(fraction_bits + bias - 1) + 0x1p52 - 0x1p52);
  } else {
    // A significand that rounds up to 2 carries into the exponent.
    const int dropped = 52 - fraction_bits;
    const std::uint64_t wide =
        std::bit_cast<std::uint64_t>(magnitude) - std::bit_cast<std::uint64_t>(power_of_two(-bias));
    bits = (wide + (std::uint64_t{1} << (dropped - 1)) - 1 + (wide >> dropped & 1)) >> dropped;
  }
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(bits, ceiling) |
                                    (std::bit_cast<std::uint64_t>(value) >> 63) * sign);
}

}  // namespace warpsmith
