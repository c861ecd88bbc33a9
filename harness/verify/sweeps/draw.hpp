#pragma once

#include "harness/verify/sweeps/source.hpp"

namespace warpsmith::sweep {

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
