#include "harness/verify/sensitivity.hpp"

#include <algorithm>
#include <cmath>

#include "harness/base/hash.hpp"
#include "harness/base/random.hpp"
#include "harness/verify/error_rule.hpp"
#include "harness/verify/score.hpp"

namespace warpsmith {
namespace {

constexpr int probe_pairs = 8;

/// The search for near answers gives up after this many pairs of runs that excuse nothing more, or in all.
constexpr int patience = 6;
constexpr int most_pairs = 32;

}  // namespace

Outputs sensitivity(Processor& processor, const Task& task, const Case& test, double nudge, const Outputs& truth,
                    const TrueOutputs& run) {
  Outputs slack(truth.size());
  Outputs largest(truth.size());
  std::vector<std::size_t> floats;
  std::vector<std::size_t> short_rowed;
  for (std::size_t i = 0; i < truth.size(); ++i) {
    if (truth[i].count == 0 || !info(task.tensors[i].dtype).is_float()) continue;
    slack[i] = processor.zeros(DType::f32, truth[i].count);
    largest[i] = processor.zeros(DType::f32, truth[i].count);
    floats.push_back(i);
    if (test.values == Values::spiked || is_degenerate(test.values) ||
        row_length(task, task.tensors[i], test.axes) < short_row) {
      short_rowed.push_back(i);
    }
  }
  const auto probe = [&](const std::vector<std::size_t>& tensors, const Disturbance& disturbance, double weight) {
    if (tensors.empty()) return;
    const Outputs moved = run(disturbance);
    const bool is_slope = disturbance.nudge != 0;
    for (const std::size_t i : tensors) {
      processor.run(sweep::NoteMove{.moved = moved[i].elements,
                                    .centre = is_slope ? truth[i].elements : sweep::Elements(),
                                    .gain = is_slope ? 1 / std::abs(disturbance.nudge) : 1,
                                    .weight = weight,
                                    .largest = largest[i].elements,
                                    .total = slack[i].elements},
                    truth[i].count);
    }
  };

  const bool rows_are_alike = is_degenerate(test.values);
  Random seeds(derive_seed(test.seed, "sensitivity"));
  for (int pair = 0; pair < probe_pairs; ++pair) {
    const std::uint64_t seed = seeds.bits() | 1;
    // Both ways, since a ReLU hides a step to one side.
    probe(floats, {.seed = seed, .nudge = nudge}, 0);
    probe(floats, {.seed = seed, .nudge = -nudge}, 1.0 / probe_pairs);
    // What the missing neighbours in a short, spiked or even row might have been: the results for other signs.
    probe(short_rowed,
          {.seed = seed, .shift = rows_are_alike ? 0.125 : 0, .moves_zeros = true, .flipped = pair == 0 ? 1 : 0.5},
          1.0 / probe_pairs);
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
