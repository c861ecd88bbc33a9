#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <type_traits>

#include "harness/emulator/ptx/syntax.hpp"

// Floating-point steps that several families share. They have no branches or calls, so that loops over them become
// vector code; that is why harness/base/small_float.hpp serves only the rare formats.
namespace warpsmith::emulator {

[[nodiscard]] inline std::uint32_t bits_of(float value) { return std::bit_cast<std::uint32_t>(value); }
[[nodiscard]] inline float float_of(std::uint32_t bits) { return std::bit_cast<float>(bits); }

/// A GPU's fp32 arithmetic gives this one NaN, whatever went in.
[[nodiscard]] inline float canonical(float value) { return std::isnan(value) ? float_of(0x7fffffff) : value; }

[[nodiscard]] inline float flush(float value) {
  return float_of(bits_of(value) & ((bits_of(value) & 0x7f800000) == 0 ? 0x80000000 : 0xffffffff));
}

/// To [0, 1], with NaN as 0.
template <class T>
[[nodiscard]] inline T saturate(T value) {
  const T positive = value > 0 ? value : 0;
  return positive < 1 ? positive : 1;
}

/// As PTX has them: one NaN is ignored, and -0 is below +0.
template <bool is_least, class T>
[[nodiscard]] inline T extreme_of(T a, T b) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  const auto x = std::bit_cast<Bits>(a);
  const auto y = std::bit_cast<Bits>(b);
  const Bits ordered = (is_least ? a < b : a > b) ? x : y;
  const Bits tied = a == b ? (is_least ? x | y : x & y) : ordered;
  return std::bit_cast<T>(std::isnan(b) ? x : tied);
}

/// With the modifiers `.NaN` and `.xorsign.abs`.
template <bool is_least>
[[nodiscard]] inline float varied_extreme_of(float a, float b, bool keeps_nan, bool mixes_signs) {
  if (keeps_nan && std::isunordered(a, b)) return a + b;
  if (!mixes_signs) return extreme_of<is_least>(a, b);
  return std::copysign(extreme_of<is_least>(std::abs(a), std::abs(b)), float_of(bits_of(a) ^ bits_of(b)));
}

/// Within 1 ulp, where a GPU's is within 2.
[[nodiscard]] inline float power_of_two(float x) {
  constexpr float rounder = 0x1.8p23F;
  const float raised = x < -160 ? -160 : x;
  const float bounded = raised > 160 ? 160 : raised;
  const float shifted = bounded + rounder;
  const float r = bounded - (shifted - rounder);
  float sum = 1.5252733804e-5F;  // The Taylor series: ln(2)^n / n!
  sum = std::fma(sum, r, 1.5403530393e-4F);
  sum = std::fma(sum, r, 1.3333558146e-3F);
  sum = std::fma(sum, r, 9.6181291076e-3F);
  sum = std::fma(sum, r, 5.5504108665e-2F);
  sum = std::fma(sum, r, 2.4022650696e-1F);
  sum = std::fma(sum, r, std::numbers::ln2_v<float>);
  sum = std::fma(sum, r, 1.0F);
  // Two factors reach the subnormals and infinity.
  const std::uint32_t exponents = bits_of(shifted) - bits_of(rounder) + 2 * 127;
  return sum * float_of(exponents / 2 << 23) * float_of((exponents - exponents / 2) << 23);
}

/// Narrows so that rounding the result to a still narrower format, in any mode, is as good as rounding `value`.
template <class T>
[[nodiscard]] inline float round_to_odd(T value) {
  const auto nearest = static_cast<float>(value);
  const std::uint32_t toward_zero = bits_of(nearest) - (std::abs(T{nearest}) > std::abs(value) ? 1 : 0);
  return float_of(toward_zero | (T{nearest} != value ? 1 : 0));
}

/// `decode` reads the lower 16 bits; `encode` rounds to nearest.
struct Float16 {
  static constexpr std::uint32_t infinity = 0x7c00;

  [[nodiscard]] static float decode(std::uint32_t bits) {
    const std::uint32_t shifted = (bits & 0x7fff) << 13;
    const std::uint32_t normal = shifted + ((bits & infinity) == infinity ? 224U << 23 : 112U << 23);
    const std::uint32_t subnormal = bits_of(float_of(shifted + (113U << 23)) - 0x1p-14F);
    return float_of(((bits & infinity) == 0 ? subnormal : normal) | (bits & 0x8000) << 16);
  }

  [[nodiscard]] static std::uint32_t encode(float value) {
    const std::uint32_t magnitude = bits_of(value) & 0x7fffffff;
    const std::uint32_t normal = (magnitude - (112U << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    const std::uint32_t subnormal = bits_of(float_of(magnitude) + 0.5F) - bits_of(0.5F);  // Half's ulp there is 2^-24.
    const std::uint32_t finite = magnitude < (113U << 23) ? subnormal : normal < infinity ? normal : infinity;
    return magnitude > 0x7f800000 ? 0x7fff : finite | (bits_of(value) >> 16 & 0x8000);
  }
};

struct BFloat16 {
  static constexpr std::uint32_t infinity = 0x7f80;

  [[nodiscard]] static float decode(std::uint32_t bits) { return float_of(bits << 16); }

  [[nodiscard]] static std::uint32_t encode(float value) {
    const std::uint32_t bits = bits_of(value);
    return (bits & 0x7fffffff) > 0x7f800000 ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }
};

/// Calls `visit` with the format of a half type, packed or not.
template <class Visit>
auto with_format(ptx::Type type, Visit visit) {
  return type == ptx::Type::f16 || type == ptx::Type::f16x2 ? visit(Float16{}) : visit(BFloat16{});
}

}  // namespace warpsmith::emulator
