#include "harness/verify/examination.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/hash.hpp"
#include "harness/verify/launch_check.hpp"

namespace warpsmith {
namespace {

/// The launches and their sizes. Addresses are left out, since they differ from run to run.
std::string outline_of(const LaunchPlan& plan) {
  std::string text;
  for (const auto& [operation, stream, line, may_overlap] : plan.steps) {
    text += fmt::format("{} {};", operation.index(), stream);
    const auto* launch = std::get_if<Launch>(&operation);
    if (launch == nullptr) continue;
    const auto& [grid, block, shared, cluster, is_cooperative] = launch->shape;
    text += fmt::format("{} {} {} {} {} {} {} {}", launch->kernel->symbol, grid.x, grid.y, grid.z, block.x, block.y,
                        block.z, shared);
    for (const Bytes& argument : launch->arguments) {
      if (argument.size() < sizeof(Address))
        text.append(reinterpret_cast<const char*>(argument.data()), argument.size());
    }
  }
  return text;
}

}  // namespace

Examination::Examination(Bench& bench, const Program& program, Device& device, Evaluation& evaluation)
    : bench_(bench), device_(device), evaluation_(evaluation), loaded_(program, device) {}

void Examination::run_case(const Case& test) { run(test, {.is_large = !bench_.budget.is_small(test.axes)}); }

CaseOutcome Examination::run_workload(const Case& test, bool count) {
  return run(test, {.is_large = true, .count = count});
}

CaseOutcome Examination::run(const Case& test, Manner manner) {
  try {
    if (std::optional<CaseOutcome> outcome = attempt(test, manner)) return std::move(*outcome);
  } catch (Rejection& rejection) {
    rejection.finding.axes = test.axes;
    throw;
  }
  add_once(evaluation_.warnings,
           fmt::format("The baseline overflows on {} inputs, so milder ones took their place.", name_of(test.values)));
  return run({test.axes, Values::normal, test.seed}, manner);
}

std::optional<CaseOutcome> Examination::attempt(const Case& test, Manner manner) {
  const bool is_emulated = &device_ == bench_.emulator.get();
  const bool stays_on_gpu = manner.is_large && !is_emulated;
  Oracle& oracle = stays_on_gpu ? *bench_.gpu_oracle : bench_.host_oracle;
  const Gpu::Turn turn = stays_on_gpu ? bench_.reserve_gpu(test.axes) : nullptr;
  bench_.prepare(device_, test.axes);
  if (is_emulated) {
    bench_.emulator->settings().count = manner.count;
    bench_.emulator->settings().check_races = !manner.is_large;
    for (const std::string& name : bench_.emulator->checks()) add_once(evaluation_.checks, name);
  }
  Workspace workspace(bench_.task, test.axes, device_);
  workspace.spoil(garbage_for(test));
  workspace.draw_inputs(oracle.processor(), test);
  ++evaluation_.cases;
  CaseOutcome outcome{test, call(workspace.arguments(draw_scalars(bench_.task, test)))};
  kernels_run_.merge(kernels_of(outcome.plan));
  for (std::size_t i = 0; i < test.axes.size(); ++i) largest_run_[i] = std::max(largest_run_[i], test.axes[i].value);
  if (manner.count) outcome.counts = bench_.emulator->take_counters();
  evaluation_.code_hash = content_hash({evaluation_.code_hash, outline_of(outcome.plan)});

  add_once(evaluation_.checks, "no_host_work");
  if (const std::size_t read = outcome.plan.bytes_read_back; read > 0 && read > oracle.baseline_reads_back(test)) {
    throw Rejection(
        Verdict::rule_violation,
        fmt::format("the launcher copies {} B back to the host, which is more than the baseline does", read));
  }
  add_once(evaluation_.checks, "inputs_unchanged");
  workspace.require_unchanged(oracle.processor(), test);
  add_once(evaluation_.checks, "outputs");
  if (!check(oracle, test, workspace.outputs(oracle.processor()))) return std::nullopt;
  return outcome;
}

LaunchPlan Examination::call(const CallArguments& arguments) {
  try {
    return loaded_.call(arguments);
  } catch (const OutOfGpuMemory& error) {
    // It might fit another card, and the next candidate may need less.
    throw Rejection(Verdict::unsupported, error.what());
  }
}

void Examination::check_timed(const Case& test, const Outputs& outputs) {
  try {
    if (check(*bench_.gpu_oracle, test, outputs)) add_once(evaluation_.checks, "timed_outputs");
  } catch (Rejection& rejection) {
    add_once(evaluation_.checks, "timed_outputs");
    rejection.finding.message += ", in a timed run, which repeats a call's launches on new values";
    throw;
  }
}

bool Examination::check(Oracle& oracle, const Case& test, const Outputs& outputs) {
  const std::optional<Judgement> judgement = oracle.judge(test, outputs);
  const std::optional<Accuracy> accuracy = judgement ? std::optional(judgement->accuracy) : std::nullopt;
  Accuracy& closest = evaluation_.accuracy;
  if (accuracy && accuracy->error * closest.limit >= closest.error * accuracy->limit) closest = *accuracy;
  return accuracy.has_value();
}

void add_once(std::vector<std::string>& list, const std::string& line) {
  if (std::ranges::count(list, line) == 0) list.push_back(line);
}

}  // namespace warpsmith
