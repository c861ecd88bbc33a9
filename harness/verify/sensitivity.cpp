#include "harness/verify/sensitivity.hpp"

#include <algorithm>
#include <cmath>

#include "harness/base/hash.hpp"
#include "harness/base/random.hpp"
#include "harness/verify/score.hpp"

namespace warpsmith {
namespace {

constexpr int probe_pairs = 8;

/// Small, yet large enough to survive rounding to the oracle's types.
double nudge_for(const Task& task, Precision precision) {
  double nudge = 0x1p-16;
  for (const Tensor& tensor : task.tensors) {
    const DTypeInfo& type = info(stored_as(tensor.dtype, precision));
    if (type.is_float() && tensor.role != Role::scratch) nudge = std::max(nudge, std::ldexp(1.0, -type.fraction_bits));
  }
  return nudge;
}

}  // namespace

Outputs sensitivity(Processor& processor, const Task& task, const Case& test, Precision precision, const Outputs& truth,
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
    if ((test.values == Values::spiked || row_length(task, task.tensors[i], test.axes) < short_row))
      short_rowed.push_back(i);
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

  const double nudge = nudge_for(task, precision);
  Random seeds(derive_seed(test.seed, "sensitivity"));
  for (int pair = 0; pair < probe_pairs; ++pair) {
    const std::uint64_t seed = seeds.bits() | 1;
    // Both ways, since a ReLU hides a step to one side.
    probe(floats, {.seed = seed, .nudge = nudge}, 0);
    probe(floats, {.seed = seed, .nudge = -nudge}, 1.0 / probe_pairs);
    // What the missing neighbours in a short or spiked row might have been: the results for other signs.
    probe(short_rowed, {.seed = seed, .flipped = pair == 0 ? 1 : 0.5}, 1.0 / probe_pairs);
  }
  return slack;
}

}  // namespace warpsmith
