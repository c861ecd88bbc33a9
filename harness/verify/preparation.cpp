#include "harness/verify/preparation.hpp"

#include "harness/verify/cases/structured_inputs.hpp"

namespace warpsmith {

std::optional<LaunchPlan> Preparation::load(Workspace& workspace, Processor& processor, const Case& test,
                                            std::byte garbage, const Caller& call, bool is_reused) {
  const Task& task = workspace.task();
  std::optional<LaunchPlan> plan;
  if (!task.prepare.empty()) {
    const CallArguments arguments = workspace.arguments(draw_scalars(task, test), CallStage::prepare);
    Given given{arguments.words, test};
    given.test.redraw = 0;
    given.test.scalars.clear();  // The words have those that count.
    if (test.redrawn.tensor < 0 || !task.tensors.at(test.redrawn.tensor).is_prepared) given.test.redrawn = {};
    for (std::size_t i = 0; i < task.tensors.size(); ++i) {
      given.redraws.push_back(task.tensors[i].is_prepared ? redraw_of(task, i, test) : 0);
    }
    if (!is_reused || given != given_) {
      given_.reset();
      // Always poison, since a later workspace over the same memory expects that in the gaps.
      workspace.spoil(poison, [](const Tensor& /*any*/) { return true; });
      workspace.draw_inputs(processor, test, {}, &Tensor::is_prepared);
      plan = call(arguments);
      given_ = std::move(given);
    }
  }
  workspace.spoil(garbage, [](const Tensor& tensor) { return !tensor.is_input() && !tensor.is_prepared; });
  workspace.draw_inputs(processor, test, {}, [](const Tensor& tensor) { return !tensor.is_prepared; });
  return plan;
}

LaunchPlan prepare_and_call(const Workspace& workspace, LoadedProgram& program, const Inputs& inputs,
                            const std::function<void(const LaunchPlan&)>& prepared) {
  if (!workspace.task().prepare.empty()) {
    const LaunchPlan plan = program.call(workspace.arguments(inputs, CallStage::prepare));
    if (prepared) prepared(plan);
  }
  return program.call(workspace.arguments(inputs, CallStage::call));
}

}  // namespace warpsmith
