#pragma once

// A sweep is a pass over a tensor's elements. This folder holds the one definition of each, which the host runs in a
// loop and a GPU as a kernel. So it uses only what standard.cuh provides, and an element never depends on the ones
// before it.

#include <algorithm>
#include <cstdint>
#include <limits>

#include "harness/task/element.hpp"

namespace warpsmith::sweep {

using Index = std::uint64_t;

/// A tensor in the memory of whoever runs the sweep.
struct Elements {
  std::uint64_t address = 0;
  DType dtype = DType::f32;
  int width = 4;

  template <class Word>
  [[nodiscard]] Word& word(Index i) const {
    return reinterpret_cast<Word*>(address)[i];
  }

  [[nodiscard]] std::uint64_t bits(Index i) const {
    if (width == 4) return word<std::uint32_t>(i);
    if (width == 8) return word<std::uint64_t>(i);
    return width == 2 ? word<std::uint16_t>(i) : word<std::uint8_t>(i);
  }

  [[nodiscard]] double get(Index i) const { return from_bits(dtype, bits(i)); }

  void set(Index i, double value) const { set_bits(i, to_bits(dtype, value)); }

  void set_bits(Index i, std::uint64_t encoded) const {
    if (width == 4) {
      word<std::uint32_t>(i) = static_cast<std::uint32_t>(encoded);
    } else if (width == 8) {
      word<std::uint64_t>(i) = encoded;
    } else if (width == 2) {
      word<std::uint16_t>(i) = static_cast<std::uint16_t>(encoded);
    } else {
      word<std::uint8_t>(i) = static_cast<std::uint8_t>(encoded);
    }
  }
};

/// The elements that one thread visits.
struct Walk {
  Index first = 0;
  Index end = 0;
  Index step = 1;

  template <class Visit>
  void each(Visit visit) const {
    for (Index i = first; i < end; i += step) visit(i);
  }

  /// Calls `visit(row, part)` with the part of the walk in each row that it meets.
  template <class Visit>
  void each_row(Index row_length, Visit visit) const {
    for (Index at = first; at < end;) {
      const Index row = at / row_length;
      const Index stop = std::min((row + 1) * row_length, end);
      visit(row, Walk{at, stop, step});
      at += (stop - at + step - 1) / step * step;
    }
  }
};

/// What a sweep found wrong. It is the same however the elements were shared out.
struct Score {
  double error = 0;  ///< The largest; infinite for a wrong integer, or a NaN or infinity that should not be.
  Index worst = 0;
  Index over_limit = 0;  ///< Elements.
  Index first_over = 0;

  void add(const Score& other) {
    if (other.error > error || (other.error == error && other.worst < worst)) {
      error = other.error;
      worst = other.worst;
    }
    if (other.over_limit > 0 && (over_limit == 0 || other.first_over < first_over)) first_over = other.first_over;
    over_limit += other.over_limit;
  }

  void note(Index i, double its_error, double limit) { add({its_error, i, its_error > limit ? 1U : 0U, i}); }
  void note_wrong(Index i) { note(i, std::numeric_limits<double>::infinity(), 0); }
};

/// Of the kernels. Each block leaves one Score.
inline constexpr unsigned block_threads = 128;

}  // namespace warpsmith::sweep
