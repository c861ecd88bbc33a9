#pragma once

#include <array>

#include "harness/verify/sweeps/sweep.hpp"

namespace warpsmith::sweep {

/// How a total is shared out.
enum class Spread {
  even,
  varied,  ///< As the gaps between random points are: a few are empty, and a few ten times the mean.
  skewed,  ///< With a heavy tail, as the degrees of a graph are.
  lumped,  ///< Long runs of empty parts, and a few very long ones.
  single,  ///< As few parts as may be take all.
  tiled,   ///< Whole multiples of a warp's width.
};

/// A total cut into parts. It is halved again and again, each time at a drawn place, so that any part can be found
/// without the others.
struct Partition {
  struct Part {
    Index number = 0;
    Index start = 0;
    Index length = 0;
  };

  Index count = 0;
  Index total = 0;
  Index shortest = 0;
  Index longest = 0;
  Spread spread = Spread::varied;
  std::uint64_t seed = 0;

  /// The part of this number or, `by_place`, the one that holds this place.
  [[nodiscard]] Part find(Index wanted, bool by_place = false) const;
};

/// The values of an input whose elements depend on each other. Each is still a function of its index alone.
struct Arrangement {
  enum class Kind { none, sorted, increasing, distinct, offsets, segment_of, place_in, given };

  /// What neighbouring elements have in common, so that it is worked out once.
  struct Cursor {
    Partition::Part segment;
    Partition::Part stretch;
    Index stretch_start = ~Index{0};
  };

  Kind kind = Kind::none;
  Partition segments;
  Index row_length = 1;
  bool is_float = false;
  double low = 0;
  double high = 0;
  Spread spread = Spread::varied;  ///< Of the steps between rising values.
  bool may_be_orderly = false;     ///< Distinct values may count up or down.
  std::uint64_t seed = 0;

  // Values that are `given` exist only on the host.
  double (*given)(const Arrangement& self, Index i) = nullptr;
  const void* giver = nullptr;
  std::array<Index, 16> sizes{};

  [[nodiscard]] double at(Index i, Cursor& cursor) const;
};

}  // namespace warpsmith::sweep
