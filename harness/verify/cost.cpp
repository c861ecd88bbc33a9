#include "harness/verify/cost.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "harness/base/finding.hpp"
#include "harness/base/text.hpp"
#include "harness/emulator/checker.hpp"
#include "harness/emulator/observers/counting.hpp"
#include "harness/emulator/run/warp.hpp"
#include "harness/measure/counted_launch.hpp"
#include "harness/measure/tensor_rates.hpp"
#include "harness/task/structure.hpp"
#include "harness/verify/bench.hpp"
#include "harness/verify/preparation.hpp"
#include "harness/verify/workspace.hpp"

namespace warpsmith {

namespace {

/// Gives each launch's sample no more than its share of a limit, so that a vast call is seen to be one at once.
class Rationing final : public emulator::Checker {
 public:
  Rationing(emulator::Settings& settings, std::uint64_t limit) : settings_(settings), limit_(limit) {}

  [[nodiscard]] bool begin_launch(const emulator::Grid& grid) override {
    constexpr double cheaper_than_a_restart = 60e3;
    settings_.instruction_budget += std::exchange(withheld_, 0);
    const auto run = static_cast<double>(settings_.max_blocks) + static_cast<double>(grid.shape.cluster.count() - 1);
    const double share = static_cast<double>(limit_) * run / static_cast<double>(grid.shape.grid.count());
    const auto left = static_cast<double>(settings_.instruction_budget);
    withheld_ = static_cast<std::uint64_t>(left - std::min(std::max(share, cheaper_than_a_restart), left));
    settings_.instruction_budget -= withheld_;
    return false;
  }

  [[nodiscard]] std::unique_ptr<emulator::Observer> make_observer() override { return nullptr; }

 private:
  emulator::Settings& settings_;
  std::uint64_t limit_;
  std::uint64_t withheld_ = 0;
};

bool may_wait_for_other_blocks(const std::string& ptx) {
  constexpr std::array polls{"atom.", "ld.volatile", "ld.acquire", "ld.relaxed", "ld.global.cg", "ld.global.cv"};
  return std::ranges::any_of(split_lines(ptx), [&](std::string_view line) {
    const auto is_poll = [&](const char* poll) { return contains(line, poll); };
    return !contains(line, ".shared") && std::ranges::any_of(polls, is_poll);
  });
}

/// Other inputs stay zero, which is free. But zeros in these would leave every loop empty.
bool steers_loops(const Tensor& tensor, const Axes& axes) {
  constexpr std::size_t most_lengths = 1 << 16;
  if (info(tensor.dtype).is_float() || !tensor.range) return false;
  const bool may_be_lengths = tensor.structure || std::holds_alternative<Expression>(tensor.range->high);
  return segments_led_by(tensor) != nullptr || (may_be_lengths && tensor.elements(axes) <= most_lengths);
}

void add_launches(Cost& cost, const DeviceSpec& device, const LaunchPlan& plan,
                  std::vector<emulator::LaunchCounters> counts) {
  for (const auto& [launch, counted] : counted_launches(plan, std::move(counts))) {
    const double scale = static_cast<double>(launch->shape.grid.count()) / static_cast<double>(counted.blocks_run);
    cost.warp_instructions += scale * static_cast<double>(emulator::work_of(counted.total));
    cost.flops += scale * static_cast<double>(counted.total.flops);
    cost.longest_float_chain += static_cast<double>(counted.longest_float_chain);
    for (const TensorRate& rate : tensor_rates(device)) {
      const double operations = scale * static_cast<double>(counted.total.*rate.counter);
      cost.tensor_operations += operations;
      cost.tensor_us += rate.tera_per_s > 0 ? operations / rate.tera_per_s / 1e6 : 0;
    }
  }
}

}  // namespace

CostSampler::CostSampler(const Task& task, const Program& program, Precision precision, const DeviceSpec& device,
                         bool may_keep_state)
    : task_(task),
      program_(program),
      precision_(precision),
      may_keep_state_(may_keep_state),
      emulator_(emulator::make_emulator(device)) {}

std::optional<Cost> CostSampler::at(const Axes& axes, std::uint64_t instruction_limit, std::uint64_t most_run) {
  constexpr std::uint64_t sampled_blocks = 7;
  // A block may wait for one that the sample leaves out, or read what that should have written.
  for (const std::uint64_t max_blocks : {sampled_blocks, UINT64_MAX}) {
    try {
      return run(axes, instruction_limit, most_run, max_blocks);
    } catch (const Rejection& rejection) {
      if (rejection.finding.verdict != Verdict::timeout) continue;
      if (max_blocks != sampled_blocks || !may_wait_for_other_blocks(program_.code.ptx)) return Cost{HUGE_VAL};
    }
  }
  return std::nullopt;
}

Cost CostSampler::run(const Axes& axes, std::uint64_t instruction_limit, std::uint64_t most_run,
                      std::uint64_t max_blocks) {
  Rationing rationing(emulator_->settings(), instruction_limit);
  const SettingsScope scope(*emulator_, {.instruction_budget = std::min(instruction_limit, most_run),
                                         .max_blocks = max_blocks,
                                         .extra_checkers = {&rationing}});
  emulator_->settings().accepts = [](const Finding& /*finding*/) { return true; };
  Workspace workspace(task_, axes, *emulator_, precision_);
  workspace.draw_inputs(*make_host_processor(), {axes, Values::mixed}, {},
                        [&](const Tensor& tensor) { return steers_loops(tensor, axes); });
  std::unique_ptr<LoadedProgram> loaded = std::move(loaded_);
  if (!loaded) loaded = std::make_unique<LoadedProgram>(program_, *emulator_);
  Cost cost;
  const LaunchPlan plan =
      prepare_and_call(workspace, *loaded, blank_inputs(task_, axes), [&](const LaunchPlan& untimed) {
        // It takes time to emulate, but is no part of the task's arithmetic.
        add_launches(cost, emulator_->spec(), untimed, emulator_->take_counters());
        cost = {cost.warp_instructions};
      });
  add_launches(cost, emulator_->spec(), plan, emulator_->take_counters());
  if (!may_keep_state_) loaded_ = std::move(loaded);
  return cost;
}

}  // namespace warpsmith
