#pragma once

// NVRTC has no standard library. This stands in for each of its headers, with the little that the sweeps use.

namespace std {

using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long;

template <class To, class From>
To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// These treat a NaN as the standard's do, and CUDA's own do not.
template <class T>
T min(T a, T b) {
  return b < a ? b : a;
}
template <class T>
T max(T a, T b) {
  return a < b ? b : a;
}
template <class T>
T clamp(T value, T low, T high) {
  return min(max(value, low), high);
}

template <class T, unsigned long count>
struct array {
  T elements[count];
  const T& operator[](unsigned long i) const { return elements[i]; }
};

using ::abs;
using ::floor;
using ::isfinite;
using ::isnan;
using ::signbit;
using ::sqrt;

template <class T>
struct numeric_limits;

template <>
struct numeric_limits<double> {
  static double infinity() { return bit_cast<double>(0x7ff0000000000000); }
  static double quiet_NaN() { return bit_cast<double>(0x7ff8000000000000); }
};

}  // namespace std
