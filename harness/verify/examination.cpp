#include "harness/verify/examination.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/hash.hpp"

namespace warpsmith {
namespace {

/// The launches and their sizes. Addresses are left out, since they differ from run to run.
std::string outline_of(const LaunchPlan& plan) {
  std::string text;
  for (const auto& [operation, stream] : plan.steps) {
    text += fmt::format("{} {};", operation.index(), stream);
    const auto* launch = std::get_if<Launch>(&operation);
    if (launch == nullptr) continue;
    const auto& [grid, block, shared] = launch->shape;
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

CaseOutcome Examination::run(const Case& test, bool count) {
  CaseOutcome outcome{test};
  try {
    bench_.prepare(device_, test.axes);
    if (&device_ == bench_.emulator.get()) {
      bench_.emulator->settings().count = count;
      for (const std::string& name : bench_.emulator->checks()) add_once(evaluation_.checks, name);
    }
    const std::shared_ptr<const Inputs> inputs = bench_.oracle.inputs(test);
    Workspace workspace(bench_.task, test.axes, device_);
    workspace.load(*inputs, garbage_for(test));
    ++evaluation_.cases;
    outcome.plan = loaded_.call(workspace.arguments(*inputs));
    if (count) outcome.counts = bench_.emulator->take_counters();
    evaluation_.code_hash = content_hash({evaluation_.code_hash, outline_of(outcome.plan)});

    add_once(evaluation_.checks, "no_host_work");
    if (const std::size_t read = outcome.plan.bytes_read_back;
        read > 0 && read > bench_.oracle.baseline_reads_back(test)) {
      throw Rejection(
          Verdict::rule_violation,
          fmt::format("the launcher copies {} B back to the host, which is more than the baseline does", read));
    }
    if (check(test, workspace)) return outcome;
  } catch (Rejection& rejection) {
    rejection.finding.axes = test.axes;
    throw;
  }
  add_once(evaluation_.warnings,
           fmt::format("The baseline overflows on {} inputs, so milder ones took their place.", name_of(test.values)));
  return run({test.axes, Values::normal, test.seed}, count);
}

bool Examination::check(const Case& test, const Workspace& workspace) {
  add_once(evaluation_.checks, "inputs_unchanged");
  workspace.require_unchanged(*bench_.oracle.inputs(test));
  add_once(evaluation_.checks, "outputs");
  const std::optional<Accuracy> accuracy = bench_.oracle.judge(test, workspace.outputs());
  Accuracy& closest = evaluation_.accuracy;
  if (accuracy && accuracy->error * closest.limit >= closest.error * accuracy->limit) closest = *accuracy;
  return accuracy.has_value();
}

void add_once(std::vector<std::string>& list, const std::string& line) {
  if (std::ranges::count(list, line) == 0) list.push_back(line);
}

}  // namespace warpsmith
