#pragma once

#include <cstdint>

namespace warpsmith {

/// A binary floating-point format narrower than fp32.
struct SmallFloat {
  int exponent_bits;
  int fraction_bits;
  bool has_infinity;  ///< E4M3 spends the top exponent on ordinary values, and has one NaN.

  [[nodiscard]] double decode(std::uint32_t bits) const;

  /// Rounds to nearest, ties to even. Too large a value becomes infinite, or the largest where there is no infinity.
  [[nodiscard]] std::uint32_t encode(double value) const;
};

inline constexpr SmallFloat float16{5, 10, true};
inline constexpr SmallFloat bfloat16{8, 7, true};
inline constexpr SmallFloat float8_e4m3{4, 3, false};
inline constexpr SmallFloat float8_e5m2{5, 2, true};

}  // namespace warpsmith
