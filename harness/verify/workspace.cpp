#include "harness/verify/workspace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "harness/base/finding.hpp"

namespace warpsmith {

Workspace::Workspace(const Task& task, const Axes& axes, Device& device, Precision precision)
    : task_(task), device_(device), precision_(precision) {
  for (const Tensor& tensor : task.tensors) {
    const std::size_t width = info(stored_as(tensor.dtype, precision)).bytes;
    buffers_.emplace_back(device, tensor.elements(axes) * width, tensor.name, width);
  }
}

void Workspace::load(const Inputs& inputs, std::byte garbage) {
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const Extent& extent = buffers_[i].extent();
    if (extent.bytes == 0) continue;
    if (task_.tensors[i].is_input()) {
      device_.write(extent.address, inputs.tensors[i]);
    } else {
      device_.fill({extent, garbage});
    }
  }
}

void Workspace::load(const Workspace& other, std::byte garbage) {
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const Extent& extent = buffers_[i].extent();
    if (extent.bytes == 0) continue;
    if (task_.tensors[i].is_input()) {
      device_.copy({extent, other.buffers_[i].extent().address});
    } else {
      device_.fill({extent, garbage});
    }
  }
}

CallArguments Workspace::arguments(const Inputs& inputs) const {
  CallArguments arguments;
  for (const AxisValue& axis : inputs.axes) arguments.words.push_back(axis.value);
  for (const Buffer& buffer : buffers_) {
    arguments.words.push_back(buffer.extent().address);
    arguments.tensors.push_back(buffer.extent());
  }
  for (std::size_t i = 0; i < task_.scalars.size(); ++i) {
    encode(stored_as(task_.scalars[i].dtype, precision_), {&inputs.scalars[i], 1},
           reinterpret_cast<std::byte*>(&arguments.words.emplace_back()));
  }
  return arguments;
}

std::vector<Bytes> Workspace::outputs() const {
  std::vector<Bytes> outputs(buffers_.size());
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    if (!task_.tensors[i].is_output() || buffers_[i].extent().bytes == 0) continue;
    outputs[i].resize(buffers_[i].extent().bytes);
    device_.read(buffers_[i].extent().address, outputs[i]);
  }
  return outputs;
}

void Workspace::require_unchanged(const Inputs& inputs) const {
  constexpr std::size_t chunk_bytes = 1 << 20;
  Bytes chunk;
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const Tensor& tensor = task_.tensors[i];
    const Bytes& loaded = inputs.tensors[i];
    for (std::size_t at = 0; tensor.role == Role::in && at < loaded.size(); at += chunk_bytes) {
      chunk.resize(std::min(chunk_bytes, loaded.size() - at));
      device_.read(buffers_[i].extent().address + at, chunk);
      if (std::memcmp(chunk.data(), &loaded[at], chunk.size()) == 0) continue;
      const std::size_t offset = std::mismatch(chunk.begin(), chunk.end(), &loaded[at]).second - loaded.data();
      throw Rejection(Verdict::rule_violation,
                      fmt::format("the input {} was changed; only outputs and scratch may be written",
                                  element_name(tensor, inputs.axes, offset / info(tensor.dtype).bytes)));
    }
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
