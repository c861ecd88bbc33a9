#include "harness/verify/block_sample.hpp"

#include "harness/measure/profile.hpp"

namespace warpsmith {
namespace {

constexpr double most_drawn_bytes = 512 << 20;

/// Untouched memory is free, but a launcher may well fill a whole tensor.
constexpr double most_bytes = 4.0 * (1 << 30);

// Instructions are per warp.
constexpr std::uint64_t checked_blocks = 4;
constexpr std::uint64_t checked_instructions = 1'000'000;
constexpr std::uint64_t counted_instructions = 12'000'000;

}  // namespace

BlockSample::BlockSample(Bench& bench, const Program& program, const Case& test)
    : bench_(bench), program_(program), test_(test) {
  const double bytes = bench.task.footprint(test.axes);
  if (bytes > most_bytes) return;
  workspace_.emplace(bench.task, test.axes, *bench.emulator);
  has_real_inputs_ = bytes <= most_drawn_bytes;
  if (has_real_inputs_) workspace_->draw_inputs(bench.host_oracle.processor(), test);
}

LaunchPlan BlockSample::run(const emulator::Settings& settings) {
  emulator::Emulator& emulator = *bench_.emulator;
  emulator.settings() = settings;
  static_cast<void>(emulator.take_counters());
  return loaded_.emplace(program_, emulator).call(workspace_->arguments(draw_scalars(bench_.task, test_)));
}

bool BlockSample::check() {
  if (!has_real_inputs_) return false;
  try {
    static_cast<void>(
        run({.instruction_budget = checked_instructions, .max_blocks = checked_blocks, .check_races = true}));
  } catch (Rejection& rejection) {
    if (!bench_.emulator->take_counters().empty()) return true;
    const Verdict verdict = rejection.finding.verdict;
    if (verdict != Verdict::race && verdict != Verdict::memory_error) return verdict == Verdict::timeout;
    rejection.finding.axes = test_.axes;
    throw;
  }
  return true;
}

std::optional<WorkloadProfile> BlockSample::profile() {
  if (!workspace_) return std::nullopt;
  for (const std::uint64_t blocks : {32, 2}) {
    try {
      const LaunchPlan plan = run(
          {.threads = bench_.threads, .instruction_budget = counted_instructions, .max_blocks = blocks, .count = true});
      WorkloadProfile profile =
          profile_plan(bench_.emulator->spec(), plan, bench_.emulator->take_counters(), bench_.task.cold_cache);
      const auto is_whole = [&](const KernelProfile& kernel) { return kernel.shape.grid.count() <= blocks; };
      if (!has_real_inputs_ || !std::ranges::all_of(profile.kernels, is_whole)) {
        profile.counter_source = CounterSource::emulator_sampled;
      }
      return profile;
    } catch (const Rejection& rejection) {
      if (rejection.finding.verdict != Verdict::timeout) break;
    }
  }
  return std::nullopt;
}

}  // namespace warpsmith
