#pragma once

#include <cmath>

#include "harness/base/random.hpp"
#include "harness/verify/sweeps/sweep.hpp"

namespace warpsmith {

/// How input values are drawn. Each kind exposes faults that the others hide.
enum class Values {
  normal,
  positive,    ///< Nothing cancels, so a lost term shows.
  large,       ///< Overflows an exponential that is not shifted.
  wide,        ///< Rows of very different scales.
  offset,      ///< Far from zero, which breaks a one-pass variance.
  negative,    ///< All below zero, which breaks a maximum that starts at zero.
  cancelling,  ///< Neighbours are opposite.
  spiked,      ///< A few elements, at ends and tile edges, carry most of the weight.
  tied,        ///< Few distinct values.
  sparse,      ///< Mostly zeros of both signs, and whole rows of them.
  runs,        ///< Stretches of one value, up to whole rows.
  sorted,      ///< Each row rises or falls, so a running maximum changes at every step or never.
  skewed,      ///< Most are small and a few are far out; integers crowd on the lowest.
  ends,        ///< The ends of the range, zero, one, and their neighbours.
  non_finite,  ///< With the NaNs and infinities that the task lists.
  huge,        ///< Beyond a made-up "minus infinity" such as -1e9. Only where nothing is computed.
  lopsided,    ///< All round down in tf32 and fp16, so the errors of a lower precision cannot average out.
  mixed,       ///< Easy and hard rows together, for the workloads: no fast path fits them all.
  towering,    ///< One element of each row is far above the rest, so a maximum that misses it overflows.
  balanced,    ///< Every running sum is -1, 0 or 1, which a kernel may take for "not ready".
  largest,     ///< Every row at the largest scale of `wide`.
  smallest,    ///< Every row at its smallest.
  vast,        ///< Beyond fp16's range; or, in a task of that type, their squares are.
  minute,      ///< Below fp16's range.
  close,       ///< They differ only in their last bits. Only where nothing is computed.

  // Patterns that invite a short cut.
  constant,    ///< One value throughout.
  rising,      ///< The whole tensor is in order.
  alike,       ///< Every row is the same.
  identity,    ///< Ones on the diagonal of a matrix, and all along a vector.
  triangular,  ///< With ones on the diagonal.
  symmetric,
  settling,  ///< A row's running sum goes straight to one number, and stays there.
};

/// The generator for one index. Its stride is odd and unlike the generator's own, so no two indices share a draw.
[[nodiscard]] inline Random nth(std::uint64_t seed, std::uint64_t i) { return Random(seed + i * 0xd1342543de82ef95); }

/// A change to inputs once they are drawn, to see how far the true outputs follow. Integers take no steps.
struct Disturbance {
  std::uint64_t seed = 0;  ///< 0 for no change.
  double nudge = 0;        ///< The deviation of a random step, as a share of the value.
  double shift = 0;        ///< More of that step, as a share of the tensor's usual size.
  bool moves_zeros = false;
  bool keeps_ties = false;  ///< Equal values take equal steps, in all tensors and scalars.
  double flipped = 0;       ///< The share that change sign, or are mirrored in their range.
  int lone_tensor = -1;     ///< Unless negative, only one element changes: of the tensor at this position,
  sweep::Index lone_element = 0;

  [[nodiscard]] double step(double value, double usual_size, Random own) const {
    Random random = keeps_ties ? nth(seed, Random(std::bit_cast<std::uint64_t>(value + 0.0)).bits()) : own;
    return random.bell() * (nudge * std::abs(value) + (value != 0 || moves_zeros ? shift * usual_size : 0));
  }
};

}  // namespace warpsmith
