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
  return (bits & sign) != 0 ? -value : value;
}

std::uint32_t SmallFloat::encode(double value) const {
  const std::uint32_t sign = 1U << (exponent_bits + fraction_bits);
  if (std::isnan(value)) return sign - 1;
  const std::uint32_t ceiling = has_infinity ? sign - (1U << fraction_bits) : sign - 2;
  const int bias = (1 << (exponent_bits - 1)) - 1;
  const double magnitude = std::min(std::abs(value), 0x1p200);
  const int exponent = std::max(static_cast<int>(std::bit_cast<std::uint64_t>(magnitude) >> 52) - 1023, 1 - bias);
  // Adding 2^52 rounds to a whole number. A significand that rounds up to 2 carries into the exponent.
  const double significand = magnitude * power_of_two(fraction_bits - exponent) + 0x1p52 - 0x1p52;
  const auto bits = ((exponent + bias - 1) << fraction_bits) + static_cast<std::uint32_t>(significand);
  return std::min(bits, ceiling) | (std::signbit(value) ? sign : 0);
}

}  // namespace warpsmith
