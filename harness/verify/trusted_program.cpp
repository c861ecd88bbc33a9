#include "harness/verify/trusted_program.hpp"

#include <fmt/core.h>

#include <cmath>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/build.hpp"
#include "harness/evaluation_text.hpp"
#include "harness/verify/baseline_fault.hpp"
#include "harness/verify/cases/compared_constants.hpp"
#include "harness/verify/preparation.hpp"

namespace warpsmith {

TrustedProgram::TrustedProgram(const Task& task, const SourceFile& file, Precision precision, const Compiler& compiler,
                               Device& device, Way way)
    : task_(task), file_(file), precision_(precision), compiler_(compiler), device_(device), way_(way) {}

const Program& TrustedProgram::program() {
  if (!program_ && !build_failure_) {
    try {
      program_ = compiler_.compile(file_.text, way_, precision_);
    } catch (const Rejection& rejection) {
      build_failure_ = rejection;
    }
  }
  if (!program_) throw Rejection(*build_failure_);
  return *program_;
}

CallResult TrustedProgram::call(Processor& processor, const Case& test, std::byte garbage,
                                const Disturbance& disturbance) {
  // Taken out while it runs, so that a fault leaves none behind.
  std::unique_ptr<LoadedProgram> loaded = std::move(loaded_);
  if (!loaded) loaded = std::make_unique<LoadedProgram>(program(), device_);
  Workspace workspace(task_, test.axes, device_, precision_);
  workspace.spoil(garbage);
  workspace.draw_inputs(processor, test, disturbance);
  const LaunchPlan plan = prepare_and_call(workspace, *loaded, draw_scalars(task_, test, disturbance));
  // Memory that its launcher keeps may hold true values too.
  if (processor.is_private()) loaded_ = std::move(loaded);
  return {workspace.outputs(processor), plan.bytes_read_back, plan.conduct};
}

std::optional<Cost> TrustedProgram::cost(const Axes& axes, std::uint64_t instruction_limit) {
  const std::string key = describe(axes);
  const std::string key_if_over = fmt::format("{} within {}", key, instruction_limit);
  for (const std::string& each : {key, key_if_over}) {
    if (const auto known = costs_.find(each); known != costs_.end()) return known->second;
  }
  try {
    if (!sampler_) {
      sampler_ = std::make_unique<CostSampler>(task_, program(), precision_, device_.spec(),
                                               declares_lasting_variable(file_.text));
    }
  } catch (const Rejection&) {
    return std::nullopt;
  }
  const std::optional<Cost> cost = sampler_->at(axes, instruction_limit);
  costs_[!cost || std::isfinite(cost->warp_instructions) ? key : key_if_over] = cost;
  return cost;
}

void TrustedProgram::blame(const Rejection& rejection, const Axes& axes) const {
  Finding finding = rejection.finding;
  finding.axes = axes;
  finding.message = replace_all(finding.message, compiled_file_name, file_.path.string());
  const bool is_reference = precision_ == Precision::fp64;
  const std::string text =
      fmt::format("the task's {} cannot be used ({}): {}", is_reference ? "reference" : "own source",
                  name_of(finding.verdict), describe(finding, file_.path.string(), file_.text));
  if (finding.verdict == Verdict::unsupported) throw Rejection(Verdict::unsupported, text);
  if (is_reference)
    throw InputError(text + "help: a reference takes the task's call, with double for every float type");
  throw BaselineFault(text + "help: run `warpsmith verify` on the task, and mend what it finds", finding);
}

}  // namespace warpsmith
