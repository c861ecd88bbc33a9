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

/// The rule for floats. docs/verdict.md gives its reasons.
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
  /// The largest power of two that is not above |value|.
  [[nodiscard]] static double binade(double value) {
    return std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) & 0x7ff0000000000000);
  }

  void judge(Index i, double row_scale, Score& score) const {
    const double value = got.get(i);
    const double wanted = truth.get(i);
    const double excess = std::abs(value - wanted) - ulps * std::max(binade(wanted) * epsilon, least_ulp);
    const double unit = unit_roundoff * (std::abs(wanted) + row_scale + (slack.address != 0 ? slack.get(i) : 0));
    if (excess <= std::min(score.error, limit) * unit && std::isfinite(wanted)) return;
    if (std::isfinite(excess) && std::abs(wanted) <= highest) return score.note(i, excess / unit, limit);
    const double rounded = round_to(got.dtype, wanted);
    if (rounded != value && !(std::isnan(rounded) && std::isnan(value))) score.note_wrong(i);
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
