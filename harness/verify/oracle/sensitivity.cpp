#include "harness/verify/oracle/sensitivity.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "harness/base/hash.hpp"
#include "harness/base/random.hpp"
#include "harness/verify/oracle/error_rule.hpp"
#include "harness/verify/oracle/score.hpp"

namespace warpsmith {
namespace {

constexpr int nudge_pairs = 8;
constexpr int flip_runs = 6;

/// The search for near answers gives up after this many pairs of runs that excuse nothing more, or in all.
constexpr int patience = 6;
constexpr int most_pairs = 32;

/// A row this short may be normalised to the same few values whatever its inputs, so no slope shows its mean's error.
constexpr std::size_t tiny_row = 8;
constexpr double tiny_row_share = 0x1p-7;

/// Kinds that may leave a whole row in the flat tail of a curve, such as a GELU's.
bool fills_rows_with_tails(Values values) {
  constexpr std::array even{Values::normal, Values::large, Values::positive, Values::cancelling, Values::lopsided};
  return std::ranges::count(even, values) == 0;
}

bool may_normalise_tiny_rows(const Task& task, const Tensor& output, const Case& test) {
  constexpr std::array far_from_zero{Values::offset, Values::negative, Values::large, Values::wide,
                                     Values::mixed,  Values::largest,  Values::vast,  Values::towering};
  const std::size_t length = row_length(task, output, test.axes);
  return length > 1 && length < tiny_row && std::ranges::count(far_from_zero, test.values) > 0 &&
         std::ranges::any_of(task.tensors, [&](const Tensor& input) {
           return input.is_input() && input.extents(test.axes) == output.extents(test.axes);
         });
}

}  // namespace

Outputs sensitivity(Processor& processor, const Task& task, const Case& test, double nudge, const Outputs& truth,
                    const TrueOutputs& run) {
  Outputs slack(truth.size());
  Outputs largest(truth.size());
  const auto note = [&](std::size_t i, const Array& moved, const Array& centre, double gain, double weight) {
    processor.run(
        sweep::NoteMove{moved.elements, centre.elements, gain, weight, largest[i].elements, slack[i].elements},
        truth[i].count);
  };
  std::vector<std::size_t> floats;
  std::vector<std::size_t> without_scale;
  for (std::size_t i = 0; i < truth.size(); ++i) {
    const Tensor& tensor = task.tensors[i];
    if (truth[i].count == 0 || !info(tensor.dtype).is_float()) continue;
    slack[i] = processor.zeros(DType::f32, truth[i].count);
    largest[i] = processor.zeros(DType::f32, truth[i].count);
    floats.push_back(i);
    if (fills_rows_with_tails(test.values) || row_length(task, tensor, test.axes) < short_row)
      without_scale.push_back(i);
    if (may_normalise_tiny_rows(task, tensor, test)) note(i, truth[i], {}, tiny_row_share / nudge, 1);
  }

  Random seeds(derive_seed(test.seed, "sensitivity"));
  for (int pair = 0; pair < nudge_pairs && !floats.empty(); ++pair) {
    const std::uint64_t seed = seeds.bits() | 1;
    // Both ways, since a ReLU hides a step to one side.
    for (const double way : {1, -1}) {
      const Outputs moved = run({.seed = seed, .nudge = way * nudge});
      for (const std::size_t i : floats) note(i, moved[i], truth[i], 1 / nudge, way > 0 ? 0 : 1.0 / nudge_pairs);
    }
  }

  // The results for other signs give the scale that such a row lacks. Offset values all flip together, which keeps
  // their variance small and a one-pass formula's error in sight.
  const int flips = test.values == Values::offset || test.values == Values::negative ? 1 : flip_runs;
  for (int flip = 0; flip < flips && !without_scale.empty(); ++flip) {
    const Outputs other = run({.seed = seeds.bits() | 1,
                               .shift = is_degenerate(test.values) ? 0.125 : 0,
                               .moves_zeros = true,
                               .flipped = flip == 0 ? 1 : 0.5});
    for (const std::size_t i : without_scale) note(i, other[i], {}, 1, 1.0 / flips);
  }
  return slack;
}

Score score_against_near_answers(Processor& processor, const Case& test, const Array& got, const Array& truth,
                                 const AnswerSearch& search, const TrueOutputs& run) {
  const bool is_float = info(got.elements.dtype).is_float();
  const Array nearest = processor.zeros(got.elements.dtype, got.count);
  const auto offer = [&](const Array& answers, bool is_first) {
    processor.run(sweep::Approach{got.elements, truth.elements, answers.elements, nearest.elements, is_first, is_float,
                                  static_cast<double>(search.choices)},
                  got.count);
  };
  offer(truth, true);
  Score best = search.score(nearest);
  Random seeds(derive_seed(test.seed, "near answers"));
  for (int pair = 0, idle = 0; pair < most_pairs && idle < patience && best.over_limit > 0; ++pair) {
    // A zero is exact, but what is added to it need not be. Floats keep theirs, so `>=` for `>` still shows there.
    const double shift = search.breaks_ties || pair % 2 == 1 ? search.shift : 0;
    const std::uint64_t seed = seeds.bits() | 1;
    for (const double way : {1, -1}) {
      const Disturbance change{seed, way * search.nudge, way * shift, !is_float, !search.breaks_ties};
      offer(run(change)[search.output], false);
    }
    const Score now = search.score(nearest);
    idle = now.over_limit < best.over_limit ? 0 : idle + 1;
    best = now;
  }
  return best;
}

}  // namespace warpsmith
