#include "harness/verify/cost.hpp"

#include <cmath>

#include "harness/base/finding.hpp"
#include "harness/emulator/observers/counting.hpp"
#include "harness/measure/counted_launch.hpp"
#include "harness/verify/compared_constants.hpp"
#include "harness/verify/workspace.hpp"

namespace warpsmith {

namespace {

const std::string& own_text(const Task& task, Precision precision) {
  return precision == Precision::fp64 && task.reference ? task.reference->text : task.baseline.text;
}

}  // namespace

CostProbe::CostProbe(const Task& task, const Program& program, Precision precision, const DeviceSpec& device)
    : task_(task),
      program_(program),
      precision_(precision),
      is_stateless_(!declares_lasting_variable(own_text(task, precision))),
      emulator_(emulator::make_emulator(device)) {}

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
  emulator_->settings().accepts = [](const Finding& /*finding*/) { return true; };
  static_cast<void>(emulator_->take_counters());
  const Workspace workspace(task_, axes, *emulator_, precision_);
  std::unique_ptr<LoadedProgram> loaded = std::move(loaded_);
  if (!loaded) loaded = std::make_unique<LoadedProgram>(program_, *emulator_);
  const LaunchPlan plan = loaded->call(workspace.arguments(blank_inputs(task_, axes)));

  Cost cost;
  for (const auto& [launch, counted] : counted_launches(plan, emulator_->take_counters())) {
    const double scale = static_cast<double>(launch->shape.grid.count()) / static_cast<double>(counted.blocks_run);
    cost.warp_instructions += scale * static_cast<double>(emulator::work_of(counted.total));
    cost.flops += scale * static_cast<double>(counted.total.flops);
    cost.longest_float_chain += static_cast<double>(counted.longest_float_chain);
  }
  if (is_stateless_) loaded_ = std::move(loaded);
  return cost;
}

}  // namespace warpsmith
