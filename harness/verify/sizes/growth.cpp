#include "harness/verify/sizes/growth.hpp"

#include <algorithm>

#include "harness/base/random.hpp"
#include "harness/task/relations.hpp"
#include "harness/verify/cases/shapes.hpp"
#include "harness/verify/sizes/block_sample.hpp"
#include "harness/verify/sizes/sample_results.hpp"

namespace warpsmith {
namespace {

enum class Growth : std::uint8_t { none, doubles, other };

/// For each figure; empty if the launcher takes another route.
std::vector<Growth> changes_between(const DryCall& below, const DryCall& above) {
  std::vector<Growth> changes;
  if (below.route.kernels != above.route.kernels || below.figures.size() != above.figures.size()) return changes;
  for (std::size_t i = 0; i < below.figures.size(); ++i) {
    const auto low = static_cast<double>(below.figures[i]);
    const auto high = static_cast<double>(above.figures[i]);
    const bool doubles = low != 0 && high / low > 1.6 && high / low < 2.5;
    changes.push_back(below.figures[i] == above.figures[i] ? Growth::none : doubles ? Growth::doubles : Growth::other);
  }
  return changes;
}

/// For each tensor, how many times over all blocks would touch it. Empty if the sample does not end.
std::vector<double> passes_over_tensors(const Subject& subject, const Case& test) {
  constexpr SampleLimits limits{.instructions = 3'000'000, .enough = UINT64_MAX, .pages = 16'000};
  const auto blocks = [&](const LaunchShape& shape) {
    const std::uint64_t count = shape.grid.count();
    std::vector<std::uint64_t> chosen(std::clamp<std::uint64_t>(count / 64, 2, 128));
    Random random(test.seed);
    std::ranges::generate(chosen, [&] { return random.below(count); });
    return distinct(chosen);
  };
  const SampleOutcome outcome = run_sample(subject.bench, subject.program, test, {.blocks = blocks, .limits = limits});
  std::vector<double> passes;
  for (std::size_t i = 0; i < outcome.tensors.size() && !outcome.fault; ++i) {
    const std::size_t elements = subject.bench.task.tensors[i].elements(test.axes);
    passes.push_back(outcome.tensors[i].traffic / static_cast<double>(std::max<std::size_t>(elements, 1)));
  }
  return passes;
}

}  // namespace

std::vector<Axes> turning_points(const Subject& subject, const emulator::ptx::Unit& unit, const Axes& scaled,
                                 const Axes& declared) {
  const Task& task = subject.bench.task;
  std::vector<Axes> ladder{declared};
  while (const std::optional<Axes> smaller = smaller_workload(task, ladder.back())) {
    if (ladder.back() == scaled) break;
    ladder.push_back(*smaller);
  }
  DryRuns dry(task, subject.program, subject.bench.device().spec());
  dry.follow_kernels(unit);
  static_cast<void>(dry.call(declared));  // It may set things up.
  const auto changes_up_to = [&](const Axes& above, std::size_t axis) {
    const DryCall lower = dry.call(resized(task, above, axis, halved(task.axes[axis], above[axis].value)));
    return changes_between(lower, dry.call(above));
  };
  std::map<std::size_t, std::vector<Growth>> last_changes;
  std::vector<Axes> points;
  for (std::size_t rung = ladder.size() - 1; rung-- > 0 && dry.can_go_on();) {
    const std::size_t axis = std::ranges::mismatch(ladder[rung], ladder[rung + 1]).in1 - ladder[rung].begin();
    if (!last_changes.contains(axis)) last_changes[axis] = changes_up_to(ladder.back(), axis);
    const std::vector<Growth> changes = changes_up_to(ladder[rung], axis);
    if (std::exchange(last_changes[axis], changes) != changes) points.insert(points.begin(), ladder[rung]);
  }
  return points;
}

bool touches_less(const Subject& subject, const Axes& scaled, const Case& declared) {
  constexpr double least_share = 0.97;
  const Task& task = subject.bench.task;
  const std::vector<double> large = passes_over_tensors(subject, declared);
  if (large.empty()) return false;
  const std::vector<double> small = passes_over_tensors(subject, {scaled, declared.values, declared.seed});
  for (std::size_t i = 0; i < small.size(); ++i) {
    const Tensor& tensor = task.tensors[i];
    const auto bytes = static_cast<double>(tensor.elements(declared.axes) * info(tensor.dtype).bytes);
    const bool is_large = tensor.role != Role::scratch && 16 * bytes > task.footprint(declared.axes);
    if (is_large && large[i] < least_share * small[i]) return true;
  }
  return false;
}

}  // namespace warpsmith
