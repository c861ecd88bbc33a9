#pragma once

#include <cmath>

#include "harness/verify/sweeps/sweep.hpp"

namespace warpsmith::sweep {

/// Anything larger is left out of a scale, where its square could overflow.
[[nodiscard]] inline bool is_moderate(double value) { return std::abs(value) < 1e150; }

/// Finds the elements that hold one pattern.
struct FindBits {
  static constexpr const char* kernel = "warpsmith_find_bits";
  Elements tensor;
  std::uint64_t bits = 0;

  Score operator()(const Walk& walk) const {
    Score score;
    walk.each([&](Index i) {
      if (tensor.bits(i) == bits) score.note_wrong(i);
    });
    return score;
  }
};

struct CompareExactly {
  static constexpr const char* kernel = "warpsmith_compare_exactly";
  Elements got;
  Elements truth;

  Score operator()(const Walk& walk) const {
    Score score;
    walk.each([&](Index i) {
      if (got.bits(i) != truth.bits(i)) score.note_wrong(i);
    });
    return score;
  }
};

struct Squares {
  double sum = 0;
  double count = 0;

  [[nodiscard]] static Squares of(const Elements& tensor, const Walk& walk) {
    Squares squares;
    walk.each([&](Index i) {
      const double value = tensor.get(i);
      squares.sum += is_moderate(value) ? value * value : 0;
      squares.count += is_moderate(value) ? 1 : 0;
    });
    return squares;
  }

  [[nodiscard]] double root_mean() const { return count > 0 ? std::sqrt(sum / count) : 0; }
};

/// Adds up each row's Squares, which start at zero.
struct SumRows {
  static constexpr const char* kernel = "warpsmith_sum_rows";
  Elements tensor;
  Index row_length = 1;
  std::uint64_t rows = 0;  ///< The address of the Squares.

  Score operator()(const Walk& walk) const {
    walk.each_row(row_length, [&](Index row, const Walk& part) {
      const Squares own = Squares::of(tensor, part);
      Squares& total = reinterpret_cast<Squares*>(rows)[row];
      add(total.sum, own.sum);
      add(total.count, own.count);
    });
    return {};
  }

 private:
  static void add(double& total, double part) {
#ifdef __CUDA_ARCH__
    atomicAdd(&total, part);
#else
    total += part;
#endif
  }
};

/// The rule for floats. docs/numerics.md gives its reasons.
struct Compare {
  static constexpr const char* kernel = "warpsmith_compare";
  Elements got;
  Elements truth;
  Elements slack;  ///< Added to each element's scale; at address 0 if there is none.
  Index row_length = 1;
  std::uint64_t rows = 0;  ///< What SumRows made of the truth; 0 for rows so short that each thread sums its own.
  double epsilon = 0;      ///< This and the next two are of the output's type.
  double least_ulp = 0;
  double highest = 0;
  double ulps = 1;  ///< That count as no error.
  double unit_roundoff = 0;
  double limit = 0;
  bool skips_nan = false;  ///< Any value may stand where the truth is NaN.

  Score operator()(const Walk& walk) const {
    Score score;
    walk.each_row(row_length, [&](Index row, const Walk& part) {
      const Squares squares = rows != 0 ? reinterpret_cast<const Squares*>(rows)[row]
                                        : Squares::of(truth, {row * row_length, (row + 1) * row_length});
      const double row_scale = squares.root_mean();
      part.each([&](Index i) { judge(i, row_scale, score); });
    });
    return score;
  }

 private:
  /// Of a finite value, however small its scale.
  static constexpr double largest_error = 1e30;
  static constexpr double largest_rounding = 0x1p18;

  /// The largest power of two that is not above |value|.
  [[nodiscard]] static double binade(double value) {
    return std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) & 0x7ff0000000000000);
  }

  void judge(Index i, double row_scale, Score& score) const {
    const double value = got.get(i);
    const double wanted = truth.get(i);
    const double unit = unit_roundoff * (std::abs(wanted) + row_scale + (slack.address != 0 ? slack.get(i) : 0));
    const double excess = excess_of(value, wanted);
    if (excess <= std::min(score.error, limit) * unit && std::isfinite(wanted)) return;
    const auto error_of = [&](double distance) { return distance > 0 ? std::min(distance / unit, largest_error) : 0; };
    if (std::isfinite(excess) && std::abs(wanted) <= highest) return score.note(i, error_of(excess), limit);
    if (is_same_class(value, wanted)) return;

    // At the top of the type's range, a rounding error decides whether a result overflows.
    const double edge = std::clamp(value, -highest, highest);
    const double near_edge = excess_of(edge, wanted);
    if (!std::isfinite(near_edge) || near_edge > std::min(limit, largest_rounding) * unit_roundoff * highest)
      score.note_wrong(i);
  }

  [[nodiscard]] double excess_of(double value, double wanted) const {
    return std::abs(value - wanted) - ulps * std::max(binade(wanted) * epsilon, least_ulp);
  }

  /// Where either is beyond the type's finite values. Conversions to fp8 may saturate or not.
  [[nodiscard]] bool is_same_class(double value, double wanted) const {
    if (std::isnan(wanted)) return skips_nan || std::isnan(value);
    if (std::abs(wanted) <= highest) return false;
    if (std::isnan(value)) return got.dtype == DType::f8e4m3;
    const bool is_beyond = std::abs(value) > highest || (got.width == 1 && std::abs(value) == highest);
    return is_beyond && std::signbit(value) == std::signbit(wanted);
  }
};

/// Keeps, for each element, the answer nearest to the one given, among those of runs on slightly changed inputs.
struct Approach {
  static constexpr const char* kernel = "warpsmith_approach";
  Elements got;
  Elements truth;
  Elements offered;
  Elements nearest;  ///< Of the type of `got`.
  bool is_first = false;
  bool is_float = false;
  double choices = 0;  ///< For indices, how many there are; else 0.

  Score operator()(const Walk& walk) const {
    walk.each([&](Index i) {
      if (is_first) return is_float ? nearest.set(i, offered.get(i)) : nearest.set_bits(i, offered.bits(i));
      if (nearest.bits(i) == got.bits(i)) return;
      if (is_float) {
        if (std::abs(offered.get(i) - got.get(i)) < std::abs(nearest.get(i) - got.get(i)))
          nearest.set(i, offered.get(i));
      } else if (offered.bits(i) != truth.bits(i)) {
        nearest.set_bits(i, admits(i) ? got.bits(i) : offered.bits(i));
      }
    });
    return {};
  }

 private:
  /// An amount may lie between two answers. A choice with three answers is a wide tie, which no few runs can list.
  [[nodiscard]] bool admits(Index i) const {
    const double value = got.get(i);
    if (offered.bits(i) == got.bits(i)) return true;
    if (choices == 0)
      return (value > truth.get(i)) == (value < offered.get(i)) && value != truth.get(i) && value != offered.get(i);
    return nearest.bits(i) != truth.bits(i) && nearest.bits(i) != offered.bits(i) && value >= 0 && value < choices;
  }
};

/// Gathers, over several runs on disturbed inputs, the root mean square of how far each output moves.
struct NoteMove {
  static constexpr const char* kernel = "warpsmith_note_move";
  Elements moved;
  Elements centre;    ///< At address 0 to measure from zero.
  double gain = 1;    ///< Turns a distance into a move.
  double weight = 0;  ///< Of the largest move since the last weight; 0 if more are to come.
  Elements largest;   ///< This and the next are floats that start at zero.
  Elements total;

  Score operator()(const Walk& walk) const {
    constexpr double largest_float = 0x1.fffffep127;
    walk.each([&](Index i) {
      const double own = gain * std::abs(moved.get(i) - (centre.address != 0 ? centre.get(i) : 0));
      const double move = std::max<double>(largest.word<float>(i), is_moderate(own) ? own : 0);
      const double before = total.word<float>(i);
      const double after = std::sqrt(before * before + weight * move * move);
      total.word<float>(i) = static_cast<float>(std::min(after, largest_float));
      largest.word<float>(i) = static_cast<float>(weight == 0 ? std::min(move, largest_float) : 0);
    });
    return {};
  }
};

}  // namespace warpsmith::sweep
