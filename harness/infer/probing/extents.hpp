#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/base/axes.hpp"

namespace warpsmith::infer {

/// A tensor's extent in one probe. The first of a list is the base, and most others differ from it in one axis.
struct Sighting {
  Axes axes;
  std::int64_t elements = 0;
};
using Sightings = std::vector<Sighting>;

/// Expressions over the axes.
struct Shape {
  std::vector<std::string> dims;
  std::string pitch;  ///< The axis that is the distance between the two dimensions' rows; empty if they are dense.

  [[nodiscard]] std::int64_t elements(const Axes& axes) const;
  [[nodiscard]] std::int64_t span(const Axes& axes) const;  ///< With the gaps between rows.
};

/// Whether the extent changes where only this axis does.
[[nodiscard]] bool depends_on(const Sightings& sightings, std::size_t axis);

/// Products of axes and a constant. If the constant divides, there is one for each way of rounding.
[[nodiscard]] std::vector<Shape> plain_shapes(const Sightings& sightings);

/// Those, or else products with factors such as `n + 2`, `width - taps + 1` and `(n + 13) / 14`.
[[nodiscard]] std::vector<Shape> product_shapes(const Sightings& sightings);

/// `(rows - 1) * pitch + cols`.
[[nodiscard]] std::optional<Shape> pitched_shape(const Sightings& sightings);

/// Two products and a constant.
[[nodiscard]] std::optional<Shape> summed_shape(const Sightings& sightings);

/// A plain product that holds all that was touched, and not much more.
[[nodiscard]] std::optional<Shape> covering_shape(const Sightings& sightings);

}  // namespace warpsmith::infer
