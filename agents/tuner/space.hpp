#pragma once

#include <cstddef>
#include <vector>

#include "harness/base/random.hpp"

namespace warpsmith::agents {

/// For each dimension, a place on its list of values.
using Point = std::vector<int>;

/// The values that one setting can take: numbers, or NaN for a word such as `float`.
using Dimension = std::vector<double>;

/// The points that an Optimiser chooses among. Each has a number, counted from 0.
class Space {
 public:
  struct Offer {
    std::size_t number;
    double promise = 1;  ///< Scales its expected gain: low if it is likely to be invalid, or to change nothing.
  };

  virtual ~Space() = default;

  [[nodiscard]] virtual const std::vector<Dimension>& dimensions() const = 0;
  [[nodiscard]] virtual const Point& point(std::size_t number) const = 0;

  /// The points that are one step away.
  [[nodiscard]] virtual std::vector<Offer> around(std::size_t number) = 0;

  /// Up to `count` points from all over. None if a point can be reached only by steps from a valid one.
  [[nodiscard]] virtual std::vector<std::size_t> sample(std::size_t count, Random& random) const = 0;
};

}  // namespace warpsmith::agents
