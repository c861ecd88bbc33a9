#include "benchmarks/mutants/allclose.hpp"

#include <cmath>

#include "harness/base/random.hpp"
#include "harness/verify/workspace.hpp"

namespace warpsmith::mutants {
namespace {

constexpr double most_bytes = 1 << 20;
constexpr std::uint64_t most_instructions = 50'000'000;

/// The first workload, with its largest axis halved until it is quick to emulate.
Axes one_shape(const Task& task) {
  Axes axes = task.workloads.front().axes;
  while (task.footprint(axes) > most_bytes) std::ranges::max_element(axes, {}, &AxisValue::value)->value /= 2;
  return axes;
}

Inputs uniform_inputs(const Task& task, const Axes& axes) {
  Inputs inputs = blank_inputs(task, axes);
  Random random(1);
  for (const Tensor& tensor : task.tensors) {
    const DTypeInfo& type = info(tensor.dtype);
    std::vector<double> values(tensor.is_input() ? tensor.elements(axes) : 0);
    for (double& value : values)
      value = type.is_float() ? random.uniform() : std::floor(random.uniform() * type.highest);
    encode(tensor.dtype, values, inputs.tensors.emplace_back(values.size() * type.bytes).data());
  }
  return inputs;
}

}  // namespace

Allclose::Allclose(const Task& task)
    : task_(task),
      device_(emulator::make_emulator(load_device_spec("h100"))),
      compiler_(task, device_->spec().architecture()),
      axes_(one_shape(task)),
      expected_(results(task.baseline.text)) {}

std::vector<double> Allclose::results(const std::string& source) {
  const Program program = compiler_.compile(source, Way::fast);
  const Inputs inputs = uniform_inputs(task_, axes_);
  Workspace workspace(task_, axes_, *device_);
  workspace.load(inputs, std::byte{0});
  device_->settings().instruction_budget = most_instructions;
  LoadedProgram(program, *device_).call(workspace.arguments(inputs));

  std::vector<double> values;
  const std::vector<Bytes> outputs = workspace.outputs();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const DType dtype = task_.tensors[i].dtype;
    const std::size_t count = outputs[i].size() / info(dtype).bytes;
    values.resize(values.size() + count);
    decode(dtype, outputs[i].data(), std::span(values).last(count));
  }
  return values;
}

double Allclose::tolerance_needed(const std::string& source) {
  try {
    const std::vector<double> got = results(source);
    double needed = 0;
    for (std::size_t i = 0; i < got.size(); ++i) {
      if (std::isnan(got[i])) return INFINITY;
      needed = std::max(needed, std::abs(got[i] - expected_[i]) / (1 + std::abs(expected_[i])));
    }
    return needed;
  } catch (const Rejection&) {
    return INFINITY;
  }
}

}  // namespace warpsmith::mutants
