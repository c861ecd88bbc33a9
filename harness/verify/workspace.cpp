#include "harness/verify/workspace.hpp"

#include <fmt/format.h>

#include "harness/base/finding.hpp"

namespace warpsmith {

Workspace::Workspace(const Task& task, const Axes& axes, Device& device, Precision precision)
    : task_(task), device_(device), precision_(precision) {
  for (const Tensor& tensor : task.tensors) {
    const std::size_t width = info(stored_as(tensor.dtype, precision)).bytes;
    buffers_.push_back(std::make_shared<Buffer>(device, tensor.elements(axes) * width, tensor.name, width));
  }
}

void Workspace::draw_inputs(Processor& processor, const Case& test, const Disturbance& disturbance) {
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    if (!task_.tensors[i].is_input()) continue;
    processor.draw(source_of(task_, i, test, disturbance), device_, buffers_[i]->extent(), dtype_of(i));
  }
}

void Workspace::load(const Inputs& inputs, std::byte garbage) {
  spoil(garbage);
  for (std::size_t i = 0; i < buffers_.size(); ++i) device_.write(buffers_[i]->extent().address, inputs.tensors[i]);
}

void Workspace::spoil(std::byte garbage) {
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    if (!task_.tensors[i].is_input()) device_.spoil({buffers_[i]->extent(), garbage});
  }
}

CallArguments Workspace::arguments(const Inputs& inputs) const {
  CallArguments arguments;
  for (const AxisValue& axis : inputs.axes) arguments.words.push_back(axis.value);
  for (const std::shared_ptr<Buffer>& buffer : buffers_) {
    arguments.words.push_back(buffer->extent().address);
    arguments.tensors.push_back(buffer->extent());
  }
  for (std::size_t i = 0; i < task_.scalars.size(); ++i) {
    arguments.words.push_back(to_bits(stored_as(task_.scalars[i].dtype, precision_), inputs.scalars[i]));
  }
  return arguments;
}

Outputs Workspace::outputs(Processor& processor) const {
  Outputs outputs(buffers_.size());
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    if (task_.tensors[i].is_output()) outputs[i] = processor.view(device_, buffers_[i], dtype_of(i));
  }
  return outputs;
}

Outputs Workspace::saved_outputs(Processor& processor) const {
  Workspace saved = *this;
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    if (!task_.tensors[i].is_output()) continue;
    const Extent& own = buffers_[i]->extent();
    saved.buffers_[i] = std::make_shared<Buffer>(device_, own.bytes, task_.tensors[i].name, info(dtype_of(i)).bytes);
    device_.copy({saved.buffers_[i]->extent(), own.address});
  }
  return saved.outputs(processor);
}

std::vector<Bytes> Workspace::outputs() const {
  std::vector<Bytes> outputs(buffers_.size());
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    if (task_.tensors[i].is_output()) outputs[i].resize(buffers_[i]->extent().bytes);
    device_.read(buffers_[i]->extent().address, outputs[i]);
  }
  return outputs;
}

void Workspace::require_unchanged(Processor& processor, const Case& test,
                                  const std::function<bool(const Finding&)>& accepts) const {
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const Tensor& tensor = task_.tensors[i];
    if (tensor.role != Role::in) continue;
    const Array held = processor.view(device_, buffers_[i], dtype_of(i));
    const Score changes = processor.run(sweep::FindChanges{source_of(task_, i, test), held.elements}, held.count);
    if (changes.over_limit == 0) continue;
    Rejection rejection(Verdict::rule_violation,
                        fmt::format("the input {} was changed; only outputs and scratch may be written",
                                    element_name(tensor, test.axes, changes.first_over)));
    rejection.finding.place = tensor.name;
    if (!accepts || !accepts(rejection.finding)) throw Rejection(rejection);
  }
}

std::string element_name(const Tensor& tensor, const Axes& axes, std::size_t index) {
  std::vector<std::int64_t> position = tensor.extents(axes);
  for (std::size_t i = position.size(); i-- > 0;) {
    const std::size_t extent = position[i];
    position[i] = static_cast<std::int64_t>(index % extent);
    index /= extent;
  }
  return fmt::format("{}[{}]", tensor.name, fmt::join(position, ", "));
}

}  // namespace warpsmith
