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
  mixed,       ///< Easy and hard rows together, for the workloads: no fast path fits them all.
};

/// A change to float inputs once they are drawn, to see how far the true outputs follow.
struct Disturbance {
  std::uint64_t seed = 0;
  double nudge = 0;    ///< The deviation of a random factor around 1.
  double flipped = 0;  ///< The share that change sign, in tensors without a range.
};

}  // namespace warpsmith

namespace warpsmith::sweep {

/// The values of one input tensor, each a function of the seeds and its index.
struct Source {
  static constexpr int tie_count = 3;

  DType declared = DType::f32;
  bool is_float = true;
  bool is_bounded = false;
  double low = 0;
  double high = 0;
  Values values = Values::normal;
  int reach = 0;  ///< Rows are scaled by up to this power of two, either way.
  Index row_length = 1;
  std::uint64_t element_seed = 0;
  std::uint64_t row_seed = 0;
  std::uint64_t tie_seed = 0;
  Disturbance disturbance;

  /// Calls `use(index, value)`.
  template <class Use>
  void each(const Walk& walk, Use use) const {
    walk.each_row(row_length, [&](Index number, const Walk& part) {
      const Row row = row_numbered(number);
      part.each(
          [&](Index i) { use(i, disturbed(i, round_to(declared, is_bounded ? bounded(row, i) : unbounded(row, i)))); });
    });
  }

 private:
  struct Row {
    Index start = 0;
    double scale = 1;
    Index edge_spike = 0;
    Index free_spike = 0;
  };

  /// An odd stride unlike the generator's own, so that no two indices share a draw.
  [[nodiscard]] static Random nth(std::uint64_t seed, Index i) { return Random(seed + i * 0xd1342543de82ef95); }

  [[nodiscard]] Row row_numbered(Index number) const {
    Random random = nth(row_seed, number);
    Row row{number * row_length};
    if (values == Values::spiked) {
      const Index tile = Index{16} << random.below(7);
      const Index edge = random.below(row_length / tile + 1) * tile;
      row.edge_spike = edge - random.below(2);
      row.free_spike = random.below(row_length);
    } else if (values == Values::wide || values == Values::mixed) {
      row.scale = static_cast<double>(1 << random.below(2 * reach + 1)) / (1 << reach);
    }
    return row;
  }

  [[nodiscard]] bool is_spike(const Row& row, Index i) const {
    const Index column = i - row.start;
    return column == row_length - 1 || column == row.edge_spike || column == row.free_spike;
  }

  [[nodiscard]] double unbounded(const Row& row, Index i) const {
    Random random = nth(element_seed, i);
    switch (values) {
      case Values::positive:
        return random.uniform();
      case Values::large:
        return 10 * random.bell();
      case Values::offset:
        return 100 + random.bell();
      case Values::negative:
        return -100 + random.bell();
      case Values::cancelling:
        return (i - row.start) % 2 == 0 ? random.bell() : -nth(element_seed, i - 1).bell();
      case Values::spiked:
        return random.bell() * (is_spike(row, i) ? 8 : 0x1p-7);
      case Values::tied:
        return static_cast<double>(random.below(5)) - 2;
      default:
        return row.scale * random.bell();
    }
  }

  /// From 0 for the low end to 1 for the high.
  [[nodiscard]] double position(const Row& row, Index i) const {
    const double draw = nth(element_seed, i).uniform();
    switch (values) {
      case Values::offset:
        return 1 - draw / 16;
      case Values::negative:
        return draw * draw * draw * draw;
      case Values::spiked:
        return is_spike(row, i) ? std::floor(2 * draw) : nth(tie_seed, 0).uniform();
      case Values::tied:
        return nth(tie_seed, static_cast<Index>(tie_count * draw)).uniform();
      case Values::mixed:
        return draw;
      default:
        return std::clamp(draw * 1.0625 - 0.03125, 0.0, 1.0);
    }
  }

  [[nodiscard]] double bounded(const Row& row, Index i) const {
    const double at = position(row, i);
    return std::clamp(is_float ? low * (1 - at) + high * at : std::floor(low + at * (high - low + 1)), low, high);
  }

  [[nodiscard]] double disturbed(Index i, double value) const {
    if (disturbance.seed == 0 || !is_float) return value;
    Random random = nth(element_seed ^ disturbance.seed, i);
    const double nudged = value * (1 + disturbance.nudge * random.bell());
    return !is_bounded && random.uniform() < disturbance.flipped ? -nudged : nudged;
  }
};

/// Fills a tensor, whose type may be wider than the declared one.
struct Draw {
  static constexpr const char* kernel = "warpsmith_draw";
  Source source;
  Elements tensor;

  Score operator()(const Walk& walk) const {
    source.each(walk, [&](Index i, double value) { tensor.set(i, value); });
    return {};
  }
};

/// Finds the elements that are no longer as they were drawn.
struct FindChanges {
  static constexpr const char* kernel = "warpsmith_find_changes";
  Source source;
  Elements tensor;

  Score operator()(const Walk& walk) const {
    Score score;
    source.each(walk, [&](Index i, double value) {
      if (tensor.bits(i) != to_bits(tensor.dtype, value)) score.note_wrong(i);
    });
    return score;
  }
};

}  // namespace warpsmith::sweep
