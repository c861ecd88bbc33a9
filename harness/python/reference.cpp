#include "harness/python/reference.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "harness/base/finding.hpp"
#include "harness/base/or_null.hpp"
#include "harness/base/saved_text.hpp"
#include "harness/base/text.hpp"
#include "harness/evaluation_text.hpp"
#include "harness/python/bridge.hpp"
#include "harness/verify/cases/shapes.hpp"

namespace warpsmith {
namespace {

constexpr double usual_trial_bytes = 1 << 20;
constexpr double most_trial_bytes = 64 << 20;

/// With a few elements along each axis where that is cheap, so that every step of the reference runs.
std::optional<Axes> trial_shape(const Task& task) {
  if (Axes axes = shape_near(task, 5); task.footprint(axes) <= usual_trial_bytes) return axes;
  const Axes smallest = shape_near(task, 0);
  return task.footprint(smallest) <= most_trial_bytes ? std::optional(smallest) : std::nullopt;
}

}  // namespace

struct PythonReference::Question {
  Json request;
  std::vector<Bytes> tensors;  ///< The inputs, dense; once it is asked, the outputs.

  [[nodiscard]] Json ask() {
    try {
      return ask_python(request, tensors);
    } catch (const PythonFault& fault) {
      throw Rejection(Verdict::launch_error, fault.what(), fault.line);
    }
  }
};

PythonReference::PythonReference(const Task& task, Device& device, std::optional<int> gpu)
    : task_(task), device_(device), gpu_(gpu) {
  if (!task.may_run_python) {
    throw InputError(
        fmt::format("the task's reference is Python, which has no sandbox and runs only if you ask\n"
                    "help: read {}, then pass --run-python",
                    task.reference.value().path.string()));
  }
  tried_at_ = trial_shape(task);
  computes_ = !tried_at_;
  if (!tried_at_) {
    static_cast<void>(ask_python({{"to", "version"}}));
    return;
  }
  try {
    static_cast<void>(outputs(*make_host_processor(), {*tried_at_}, {}, Precision::fp64));
  } catch (const Rejection& rejection) {
    blame(rejection, *tried_at_);
  }
}

PythonReference::Question PythonReference::question(Processor& processor, const Case& test,
                                                    const Disturbance& disturbance, Precision precision) const {
  const SourceFile& file = task_.reference.value();
  Question question{{{"to", "reference"},
                     {"file", path_for_python(file.path)},
                     {"source", as_utf8(plain_text(file.text))},
                     {"launcher", std::string(trim(task_.call.substr(0, task_.call.find_first_of("(<"))))},
                     {"in_float64", precision == Precision::fp64},
                     {"allows_tf32", task_.precision >= FloatFormat::tf32},
                     {"gpu", or_null(gpu_)},
                     {"axes", Json::object()},
                     {"scalars", Json::array()},
                     {"inputs", Json::array()},
                     {"outputs", Json::array()}}};
  for (const auto& [name, value] : test.axes) question.request["axes"][name] = value;
  const std::vector<double> values = draw_scalars(task_, test, disturbance).scalars;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Scalar& scalar = task_.scalars[i];
    question.request["scalars"].push_back(
        {{"name", scalar.name}, {"dtype", std::string(info(scalar.dtype).name)}, {"value", values[i]}});
  }
  for (std::size_t i = 0; i < task_.tensors.size(); ++i) {
    const Tensor& tensor = task_.tensors[i];
    const DType dtype = stored_as(tensor.dtype, precision);
    const Json entry{
        {"name", tensor.name}, {"dtype", std::string(info(dtype).name)}, {"shape", tensor.extents(test.axes)}};
    if (tensor.is_output()) question.request["outputs"].push_back(entry);
    if (!tensor.is_input()) continue;
    question.request["inputs"].push_back(entry);
    const Buffer buffer(device_, tensor.elements(test.axes) * info(dtype).bytes, tensor.name, info(dtype).bytes);
    processor.draw(source_of(task_, i, test, disturbance), device_, buffer.extent(), dtype);
    device_.read(buffer.extent().address, question.tensors.emplace_back(buffer.extent().bytes));
  }
  return question;
}

Outputs PythonReference::outputs(Processor& processor, const Case& test, const Disturbance& disturbance,
                                 Precision precision) {
  Question asked = question(processor, test, disturbance, precision);
  const Json reply = asked.ask();
  computes_ = computes_ || reply.value("computes", false);
  Outputs outputs(task_.tensors.size());
  std::size_t next = 0;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& tensor = task_.tensors[i];
    if (!tensor.is_output()) continue;
    const DType dtype = stored_as(tensor.dtype, precision);
    const Bytes bytes = std::move(asked.tensors.at(next++));
    const auto buffer = std::make_shared<Buffer>(device_, bytes.size(), tensor.name, info(dtype).bytes);
    device_.write(buffer->extent().address, bytes);
    outputs[i] = processor.view(device_, buffer, dtype);
  }
  return outputs;
}

TrueResult PythonReference::call(Processor& processor, const Case& test, const Disturbance& disturbance) {
  return {outputs(processor, test, disturbance, Precision::fp64)};
}

std::optional<Outputs> PythonReference::as_declared(Processor& processor, const Case& test) {
  if (task_.has_kernel) return std::nullopt;
  try {
    return outputs(processor, test, {}, Precision::declared);
  } catch (const Rejection&) {
    return std::nullopt;  // PyTorch lacks many operations on the narrow types.
  }
}

Arithmetic PythonReference::arithmetic() {
  return computes_ ? Arithmetic{.rounded = {{FloatFormat::f64, 0}}} : Arithmetic();
}

std::vector<double> PythonReference::time(Processor& processor, const Case& test, bool compiled, std::size_t samples) {
  Question asked = question(processor, test, {}, Precision::declared);
  asked.request.update({{"compiled", compiled}, {"samples", samples}, {"cold_cache", task_.cold_cache}});
  return asked.ask().at("times_us");
}

void PythonReference::blame(const Rejection& rejection, const Axes& axes) const {
  Finding finding = rejection.finding;
  finding.axes = axes;
  const SourceFile& file = task_.reference.value();
  throw InputError(
      fmt::format("the task's reference cannot be used: {}help: it takes the task's inputs by name, as float64 where "
                  "they are floats, at every shape and value that task.toml allows; docs/pytorch.md has the rules",
                  describe(finding, file.path.string(), file.text)));
}

}  // namespace warpsmith
