#pragma once

#include "harness/task/strides.hpp"
#include "harness/verify/sweeps/sweep.hpp"

namespace warpsmith::sweep {

/// Moves a tensor between its dense form and its memory, over all the places of that. On the way there it fills the
/// gaps, and on the way back it finds those that have changed.
struct Restride {
  static constexpr const char* kernel = "warpsmith_restride";
  TensorLayout layout;
  Elements dense;
  Elements stored;
  std::uint64_t filler = 0;
  bool is_way_back = false;

  Score operator()(const Walk& walk) const {
    Score score;
    walk.each([&](Index offset) {
      const Index index = layout.index_at(offset);
      if (!is_way_back) {
        stored.set_bits(offset, index == TensorLayout::gap ? filler : dense.bits(index));
      } else if (index != TensorLayout::gap) {
        dense.set_bits(index, stored.bits(offset));
      } else if (stored.bits(offset) != filler) {
        score.note_wrong(offset);
      }
    });
    return score;
  }
};

}  // namespace warpsmith::sweep
