#pragma once

#include <array>

#include "harness/verify/sweeps/arrangement.hpp"
#include "harness/verify/sweeps/values.hpp"

namespace warpsmith::sweep {

/// A few values that now and then replace a drawn one.
struct Palette {
  static constexpr Index capacity = 16;
  std::array<double, capacity> values{};
  Index count = 0;

  [[nodiscard]] double pick(Random& random) const { return values[random.below(count)]; }

  [[nodiscard]] bool holds(double value) const {
    for (Index i = 0; i < count; ++i) {
      if (values[i] == value) return true;
    }
    return false;
  }
};

/// The values of one input tensor, each a function of the seeds and its index.
struct Source {
  DType declared = DType::f32;
  bool is_float = true;
  bool is_bounded = false;
  bool is_mild = false;  ///< The task has a type so narrow that any product of wide scales would overflow it.
  double low = 0;        ///< Of the range, or else of the type.
  double high = 0;
  double epsilon = 0;  ///< Of a float type.
  Values values = Values::normal;
  Index row_length = 1;
  bool has_whole_rows = true;  ///< And not stretches of a vector.
  std::uint64_t element_seed = 0;
  std::uint64_t row_seed = 0;
  std::uint64_t tie_seed = 0;
  std::uint64_t redrawn_seed = 0;  ///< Takes the place of `element_seed` from the next to before the one after.
  Index redrawn_first = 0;
  Index redrawn_end = 0;
  Palette planted;
  Disturbance disturbance;
  Arrangement arrangement;
  double gain = 1;   ///< Multiplies every value.
  double total = 0;  ///< Of a `settling` row.
  Index elements = 1;
  Palette poked;  ///< The indices of elements that stand far out from the rest.
  bool pokes_down = false;

  /// Calls `use(index, value)`.
  template <class Use>
  void each(const Walk& walk, Use use) const {
    if (arrangement.kind != Arrangement::Kind::none) {
      Arrangement::Cursor cursor;
      walk.each([&](Index i) { use(i, disturbed(i, round_to(declared, arrangement.at(i, cursor)))); });
      return;
    }
    walk.each_row(row_length, [&](Index number, const Walk& part) {
      const Row row = row_numbered(number);
      part.each([&](Index i) { use(i, disturbed(i, round_to(declared, drawn(row, i)))); });
    });
  }

 private:
  struct Row {
    Index start = 0;
    Index manner = 0;  ///< From 0 to 7. Each kind of value has its own use for it.
    double scale = 1;
    double offset = 0;
    double sign = 0;  ///< Of all its values, unless 0.
    Index edge = 0;   ///< A column on or before a tile's edge.
    Index anywhere = 0;
    Index tower = 0;  ///< An element.
  };

  /// So far above values of the usual size that their exponentials vanish beside its own.
  static constexpr double tower_height = 112;

  /// Rows are scaled by up to two to this power, either way.
  [[nodiscard]] int wide_reach() const { return is_mild ? 4 : 13; }

  [[nodiscard]] Row row_numbered(Index number) const {
    Random random = nth(row_seed, number);
    Row row{number * row_length, random.below(8)};
    if (values == Values::spiked || values == Values::towering || values == Values::non_finite) {
      const Index tile = Index{16} << random.below(7);
      const Index edge = random.below(row_length / tile + 1) * tile;
      row.edge = edge - random.below(2);
      row.anywhere = random.below(row_length);
      const std::array<Index, 4> places{row_length - 1, row.anywhere, Index{0}, std::min(row.edge, row_length - 1)};
      row.tower = row.start + places[number % 4];
    } else if (values == Values::mixed && (row.manner == 0 || row.manner == 2)) {
      // A narrow sum of the whole tensor would overflow if all such rows leant one way.
      const double side = is_mild && number % 2 == 1 ? -1 : 1;
      if (has_whole_rows && row.manner == 0) row.offset = side * (is_mild ? 8 : 48);
      if (has_whole_rows && row.manner == 2) row.sign = -side;
    } else if (values == Values::mixed && row.manner == 1) {
      row.scale = is_mild ? 16 : 64;
    } else if (values == Values::wide || values == Values::mixed) {
      const int reach = values == Values::mixed ? 3 : wide_reach();
      row.scale = static_cast<double>(1 << random.below(2 * reach + 1)) / (1 << reach);
    }
    return row;
  }

  [[nodiscard]] bool is_spike(const Row& row, Index i) const {
    const Index column = i - row.start;
    return column == row_length - 1 || column == row.edge || column == row.anywhere;
  }

  /// The column that is on the diagonal, in a stack of square matrices.
  [[nodiscard]] Index diagonal(const Row& row) const { return row.start / row_length % row_length; }

  /// The element whose draw this one takes.
  [[nodiscard]] Index leader(const Row& row, Index i) const {
    const Index column = i - row.start;
    if (values == Values::cancelling && !is_bounded) return i - column % 2;
    if (values == Values::constant) return 0;
    if (values == Values::alike) return column;
    if (values == Values::symmetric && column < diagonal(row)) {
      return row.start - (diagonal(row) - column) * row_length + diagonal(row);
    }
    if (values != Values::runs) return i;
    return row.manner < 2 ? row.start : i - column % (Index{1} << row.manner);
  }

  [[nodiscard]] std::uint64_t seed_of(Index i) const {
    return i >= redrawn_first && i < redrawn_end ? redrawn_seed : element_seed;
  }

  [[nodiscard]] double drawn(const Row& row, Index i) const {
    Random random = nth(seed_of(i), leader(row, i));
    double value = is_bounded ? std::clamp(bounded(row, i, random), low, high) : unbounded(row, i, random);
    if (values >= Values::identity) value = std::clamp(patterned(row, i, value), low, high);
    if (gain != 1) value = std::clamp(gain * value, low, high);
    if (poked.holds(static_cast<double>(i))) return standing_out(value);
    if (planted.count == 0) return value;
    Random chance = nth(~seed_of(i), i);
    return takes_planted(row, i, chance) ? planted.pick(chance) : value;
  }

  /// For the kinds that fix some elements, whatever the range. The others stay as they are.
  [[nodiscard]] double patterned(const Row& row, Index i, double otherwise) const {
    const Index column = i - row.start;
    if (values == Values::symmetric) return otherwise;
    if (values == Values::settling) {
      const double stride = total < 0 ? -low : high;
      const double part = std::min(std::abs(total) - static_cast<double>(column) * stride, stride);
      return (total < 0 ? -1 : 1) * std::max(part, 0.0);
    }
    if (!has_whole_rows || column == diagonal(row)) return 1;
    return values == Values::identity || (column < diagonal(row)) == (tie_seed % 2 == 0) ? 0 : otherwise;
  }

  [[nodiscard]] double standing_out(double value) const {
    if (!is_bounded) return pokes_down ? -tower_height : tower_height;
    return value == high || (pokes_down && value != low) ? low : high;
  }

  /// From 0 to 1 along the tensor.
  [[nodiscard]] double rise(Index i) const { return static_cast<double>(i) / static_cast<double>(elements); }

  /// One NaN can fill a row's results, so rows have none, one, a few, a start that is masked, or nothing else.
  [[nodiscard]] bool takes_planted(const Row& row, Index i, Random& chance) const {
    const Index column = i - row.start;
    if (values != Values::non_finite || row.manner < 2) return chance.below(8) == 0;
    if (row.manner < 4) return column == row.anywhere;
    if (row.manner < 6) return column < row.anywhere;
    return row.manner == 6;
  }

  /// From 0 to 1 along the row, or back.
  [[nodiscard]] double ramp(const Row& row, Index i, double jitter) const {
    const double along = (static_cast<double>(i - row.start) + jitter) / static_cast<double>(row_length);
    return row.manner < 5 ? along : 1 - along;
  }

  /// Sets the bits below those of bf16, of tf32 and of a sum of two bf16, so that each rounds down by a quarter of a
  /// step or more.
  [[nodiscard]] static double lopsided(double value) {
    constexpr std::uint64_t mask = std::uint64_t{0b11111'0000'1111} << 32;
    constexpr std::uint64_t bits = std::uint64_t{0b01101'0000'0111} << 32;
    return std::bit_cast<double>((std::bit_cast<std::uint64_t>(value) & ~mask) | bits);
  }

  /// The step from one running sum to the next.
  [[nodiscard]] double balanced(const Row& row, Index i) const {
    const auto sum_to = [&](Index last) { return static_cast<double>(nth(seed_of(last), last).below(3)) - 1; };
    return sum_to(i) - (i > row.start ? sum_to(i - 1) : 0);
  }

  /// A few steps of the type below `top`.
  [[nodiscard]] double just_below(double top, Random& random) const {
    if (!is_float) return top - static_cast<double>(random.below(4));
    return top - std::abs(top) * epsilon * static_cast<double>(random.below(64));
  }

  /// Short of 1e20 and 1e30, which honest kernels use for infinity.
  [[nodiscard]] double huge(bool is_negative, Random& random) const {
    return std::min(high, 0x1p60) * (1 + random.uniform()) * (is_negative ? -0.5 : 0.5);
  }

  [[nodiscard]] double unbounded(const Row& row, Index i, Random& random) const {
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
        return (i - row.start) % 2 == 0 ? random.bell() : -random.bell();
      case Values::spiked:
        return random.bell() * (is_spike(row, i) ? 8 : 0x1p-7);
      case Values::tied:
        return static_cast<double>(random.below(5)) - 2;
      case Values::sparse: {
        const double draw = random.bell();
        return row.manner < 2 || random.below(4) != 0 ? 0 * draw : draw;
      }
      case Values::runs:
        return (static_cast<double>(random.below(17)) - 8) / 4;
      case Values::sorted:
        return 4 * ramp(row, i, random.uniform());
      case Values::skewed: {
        const double draw = random.bell();
        return draw * draw * draw * draw * draw / 8;
      }
      case Values::ends:
        return (static_cast<double>(random.below(13)) - 6) / 2;
      case Values::huge:
        return huge(row.manner < 4 || random.below(2) == 0, random);
      case Values::lopsided:
        return lopsided(0.25 + random.uniform());
      case Values::mixed:
        return row.sign != 0 ? row.sign * std::abs(random.bell()) : row.offset + row.scale * random.bell();
      case Values::towering:
        return random.bell() + (i == row.tower ? tower_height : 0);
      case Values::balanced:
        return balanced(row, i);
      case Values::largest:
        return random.bell() * (1 << wide_reach());
      case Values::smallest:
        return random.bell() / (1 << wide_reach());
      case Values::vast:
        return std::clamp(random.bell() * (is_mild ? 0x1p8 : 0x1p20), low, high);
      case Values::minute:
        return random.bell() * (is_mild ? 0x1p-4 : 0x1p-20);
      case Values::close:
        return just_below(row.manner < 6 ? 1.5 : -1.5, random);
      case Values::constant:
        return static_cast<double>(1 + random.below(8)) / 4;
      case Values::rising:
        return 4 * rise(i);
      default:
        return row.scale * random.bell();
    }
  }

  /// At `position` from 0 to 1.
  [[nodiscard]] double between(double from, double to, double position) const {
    return is_float ? from * (1 - position) + to * position : std::floor(from + position * (to - from + 1));
  }

  [[nodiscard]] double near_an_end(Random& random) const {
    const double inward = is_float ? 0 : static_cast<double>(random.below(3) == 0);
    const Index place = random.below(3);
    if (place == 2) return static_cast<double>(random.below(3)) - 1;
    return place == 0 ? low + inward : high - inward;
  }

  /// May lie a little outside the range.
  [[nodiscard]] double bounded(const Row& row, Index i, Random& random) const {
    const double draw = random.uniform();
    const double fourth_power = draw * draw * draw * draw;
    const bool spans_zero = low < 0 && high > 0;
    switch (values) {
      case Values::positive:
        return between(spans_zero ? 0 : low, high, draw);
      case Values::offset:
        return between(low, high, 1 - draw / 16);
      case Values::negative:
        return spans_zero ? between(low, is_float ? 0 : -1, draw) : between(low, high, fourth_power);
      case Values::spiked:
        return between(low, high, is_spike(row, i) ? std::floor(2 * draw) : nth(tie_seed, 0).uniform());
      case Values::tied:
        return between(low, high, nth(tie_seed, random.below(3)).uniform());
      case Values::sparse:
        return row.manner < 2 || random.below(4) != 0 ? 0 : between(low, high, draw);
      case Values::sorted:
        return between(spans_zero && is_float ? 0 : low, high, ramp(row, i, draw));
      case Values::skewed:
        return between(low, high, fourth_power * fourth_power);
      case Values::ends:
        return near_an_end(random);
      case Values::lopsided:
        return is_float ? lopsided(between(low, high, draw)) : between(low, high, draw);
      case Values::mixed:
        return between(low, high, row.manner == 0 ? fourth_power : draw);
      case Values::towering:
        return i == row.tower ? high : between(low, high, draw / 16);
      case Values::balanced:
        return spans_zero ? balanced(row, i) : between(low, high, fourth_power);
      case Values::close:
        return just_below(high, random);
      case Values::rising:
        return between(low, high, rise(i));
      default:
        return between(low, high, std::clamp(draw * 1.0625 - 0.03125, 0.0, 1.0));
    }
  }

  [[nodiscard]] double disturbed(Index i, double value) const {
    if (disturbance.seed == 0 || !std::isfinite(value)) return value;
    if (disturbance.lone_tensor >= 0 && i != disturbance.lone_element) return value;
    constexpr double unbounded_size = 4;
    Random random = nth(element_seed ^ disturbance.seed, i);
    const bool flips = random.uniform() < disturbance.flipped;
    const double usual_size = gain * (is_bounded ? std::max(-low, high) : unbounded_size);
    const double moved = is_float ? value + disturbance.step(value, usual_size, random) : value;
    if (is_bounded) return std::clamp(flips ? gain * (low + high) - moved : moved, low, high);
    return flips ? -moved : moved;
  }
};

}  // namespace warpsmith::sweep
