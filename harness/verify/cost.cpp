#include "harness/verify/cost.hpp"

#include <cmath>

#include "harness/base/finding.hpp"
#include "harness/measure/counted_launch.hpp"
#include "harness/verify/workspace.hpp"

namespace warpsmith {

CostProbe::CostProbe(const Task& task, const Program& program, Precision precision, const DeviceSpec& device)
    : task_(task), program_(program), precision_(precision), emulator_(emulator::make_emulator(device)) {}

std::optional<Cost> CostProbe::at(const Axes& axes, std::uint64_t instruction_limit) {
  constexpr std::uint64_t sampled_blocks = 7;
  // A block may wait for one that the sample leaves out, or read what that should have written.
  for (const std::uint64_t max_blocks : {sampled_blocks, UINT64_MAX}) {
    try {
      return run(axes, instruction_limit, max_blocks);
    } catch (const Rejection& rejection) {
      if (max_blocks != sampled_blocks && rejection.finding.verdict == Verdict::timeout) return Cost{HUGE_VAL};
    }
  }
  return std::nullopt;
}

Cost CostProbe::run(const Axes& axes, std::uint64_t instruction_limit, std::uint64_t max_blocks) {
  emulator_->settings() = {.instruction_budget = instruction_limit, .max_blocks = max_blocks};
  static_cast<void>(emulator_->take_counters());
  const Workspace workspace(task_, axes, *emulator_, precision_);
  LoadedProgram loaded(program_, *emulator_);
  const LaunchPlan plan = loaded.call(workspace.arguments(blank_inputs(task_, axes)));

  Cost cost;
  for (const auto& [launch, counted] : counted_launches(plan, emulator_->take_counters())) {
    const double scale = static_cast<double>(launch->shape.grid.count()) / static_cast<double>(counted.blocks_run);
    cost.warp_instructions += scale * static_cast<double>(counted.total.warp_instructions);
    cost.flops += scale * static_cast<double>(counted.total.flops);
    cost.longest_float_chain += static_cast<double>(counted.longest_float_chain);
  }
  return cost;
}

}  // namespace warpsmith
