#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace warpsmith::emulator {

inline constexpr unsigned warp_size = 32;
inline constexpr unsigned warpgroup_warps = 4;

using Mask = std::uint32_t;  ///< A bit for each lane.
inline constexpr Mask all_lanes = ~Mask{0};

template <class T>
using PerLane = std::array<T, warp_size>;

/// What registers, shared and local memory hold at first: a NaN in every float format, and a wild index.
inline constexpr std::uint32_t garbage = 0x7ffa7ffa;

[[nodiscard]] constexpr unsigned first_lane(Mask lanes) { return static_cast<unsigned>(std::countr_zero(lanes)); }
[[nodiscard]] constexpr bool has_lane(Mask lanes, unsigned lane) { return (lanes >> lane & 1) != 0; }

/// `for (unsigned lane : Lanes(mask))`
class Lanes {
 public:
  explicit Lanes(Mask lanes) : rest_(lanes) {}

  [[nodiscard]] Lanes begin() const { return *this; }
  [[nodiscard]] static Lanes end() { return Lanes(0); }
  unsigned operator*() const { return first_lane(rest_); }
  void operator++() { rest_ &= rest_ - 1; }
  bool operator==(const Lanes&) const = default;

 private:
  Mask rest_;
};

/// Each lane's own bit. Compilers turn a look-up in this into vector code, which they cannot do for a shift.
template <class T>
alignas(64) inline constexpr PerLane<T> lane_bits = [] {
  PerLane<T> bits{};
  for (unsigned lane = 0; lane < warp_size; ++lane) bits[lane] = T{1} << lane;
  return bits;
}();

/// `on` if the lane is in the mask, else `off`, without a branch.
template <class T>
[[nodiscard]] inline T choose(Mask lanes, unsigned lane, T on, T off) {
  const T is_off = (lanes & lane_bits<T>[lane]) == 0 ? ~T{0} : 0;
  return (on & ~is_off) | (off & is_off);
}

/// Whether this processor runs the functions marked WARPSMITH_AVX2.
[[nodiscard]] inline bool has_avx2() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
#else
  return false;
#endif
}

#ifdef __x86_64__
#define WARPSMITH_AVX2 [[gnu::target("avx2,fma,bmi,bmi2,popcnt"), gnu::flatten]]
#else
#define WARPSMITH_AVX2
#endif

/// One function compiled twice, so that vector instructions can be chosen at run time.
template <auto function>
struct Vectorised;

template <class Result, class... Arguments, Result (*function)(Arguments...)>
struct Vectorised<function> {
  WARPSMITH_AVX2 static Result wide(Arguments... arguments) { return function(arguments...); }
  [[nodiscard]] static auto pick(bool use_avx2) { return use_avx2 ? wide : function; }
};

}  // namespace warpsmith::emulator
