#pragma once

#include <cstdint>

namespace warpsmith {

/// SplitMix64. The distributions of <random> differ between standard libraries, and a seed must mean the same
/// everywhere.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  /// In [0, 1).
  double uniform() { return static_cast<double>(static_cast<std::int64_t>(bits() >> 11)) * 0x1p-53; }

  /// In [0, count).
  std::uint64_t below(std::uint64_t count) { return bits() % count; }

  /// Bell-shaped, with mean 0 and variance 1: a sum of three uniform draws, which needs no maths library.
  double bell() {
    constexpr std::uint64_t mask = (1 << 21) - 1;
    const std::uint64_t draw = bits();
    const auto sum = static_cast<std::int64_t>((draw & mask) + (draw >> 21 & mask) + (draw >> 42 & mask));
    return (static_cast<double>(sum) - 1.5 * mask) * (2.0 / mask);
  }

  template <class Container>
  const auto& pick(const Container& choices) {
    return choices[below(choices.size())];
  }

 private:
  std::uint64_t state_;
};

}  // namespace warpsmith
