#include "harness/verify/workspace.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/task/layout.hpp"
#include "harness/verify/cases/placement.hpp"

namespace warpsmith {

std::uint64_t garbage_bits(std::byte garbage, int width) {
  return 0x0101010101010101 * std::to_integer<std::uint64_t>(garbage) >> (64 - 8 * width);
}

std::vector<Workspace::Place> Workspace::places_for(const Task& task, const Axes& axes, const Case* test) {
  std::vector<Place> places;
  for (const Tensor& tensor : task.tensors) {
    const auto [owner, skipped] = test != nullptr ? placement_of(task, places.size(), *test) : Placement{places.size()};
    places.push_back({layout_of(tensor, axes, skipped), owner});
  }
  return places;
}

Workspace::Workspace(const Task& task, std::vector<Place> places, Device& device, Precision precision)
    : task_(task), device_(device), precision_(precision), places_(std::move(places)) {
  for (std::size_t i = 0; i < places_.size(); ++i) {
    const std::size_t width = info(dtype_of(i)).bytes;
    places_[i].buffer = std::make_shared<Buffer>(device, layout(i).places * width, task.tensors[i].name, width);
  }
}

Workspace::Workspace(const Task& task, const Axes& axes, Device& device, Precision precision)
    : Workspace(task, places_for(task, axes, nullptr), device, precision) {}

Workspace Workspace::placed_for(const Task& task, const Case& test, Device& device) {
  return {task, places_for(task, test.axes, &test), device, Precision::declared};
}

bool Workspace::fits_in(const Task& task, const Case& test, const std::vector<Extent>& buffers) {
  return std::ranges::equal(places_for(task, test.axes, &test), buffers, [&](const Place& place, const Extent& buffer) {
    return place.layout.places * info(task.tensors[place.owner].dtype).bytes <= buffer.bytes;
  });
}

void Workspace::put(Processor& processor, std::size_t tensor, const Array& dense) {
  Place& place = places_[tensor];
  Array stored = dense;
  if (!place.layout.is_dense) {
    stored = processor.zeros(dtype_of(tensor), place.layout.places);
    place.filler = poison;
    processor.run(
        sweep::Restride{place.layout, dense.elements, stored.elements, garbage_bits(poison, dense.elements.width)},
        stored.count);
  }
  processor.store(stored, device_, place.buffer->extent().address);
}

/// Its elements, and the gaps that have changed.
std::pair<Array, Score> Workspace::fetch(Processor& processor, std::size_t tensor) const {
  const Place& place = places_[places_[tensor].owner];
  const Array stored = processor.view(device_, place.buffer, dtype_of(tensor));
  if (place.layout.is_dense) return {stored, {}};
  const Array dense = processor.zeros(dtype_of(tensor), place.layout.count);
  const std::uint64_t filler = garbage_bits(place.filler, dense.elements.width);
  return {dense,
          processor.run(sweep::Restride{place.layout, dense.elements, stored.elements, filler, true}, stored.count)};
}

void Workspace::draw_inputs(Processor& processor, const Case& test, const Disturbance& disturbance,
                            const Choice& chosen) {
  for (std::size_t i = 0; i < places_.size(); ++i) {
    if (!task_.tensors[i].is_input() || (chosen && !chosen(task_.tensors[i]))) continue;
    const sweep::Source source = source_of(task_, i, test, disturbance);
    if (layout(i).is_dense) {
      processor.draw(source, device_, places_[i].buffer->extent(), dtype_of(i));
      continue;
    }
    const Array dense = processor.zeros(dtype_of(i), layout(i).count);
    processor.run(sweep::Draw{source, dense.elements}, dense.count);
    put(processor, i, dense);
  }
}

void Workspace::load(const Inputs& inputs, std::byte garbage) {
  spoil(garbage);
  for (std::size_t i = 0; i < places_.size(); ++i) {
    if (task_.tensors[i].is_input()) put(*make_host_processor(), i, Array::on_host(inputs.tensors[i], dtype_of(i)));
  }
}

void Workspace::spoil(std::byte garbage, const Choice& chosen) {
  for (std::size_t i = 0; i < places_.size(); ++i) {
    if (chosen ? !chosen(task_.tensors[i]) : task_.tensors[i].is_input()) continue;
    device_.spoil({places_[i].buffer->extent(), garbage});
    places_[i].filler = garbage;
  }
}

CallArguments Workspace::arguments(const Inputs& inputs, CallStage stage) const {
  CallArguments arguments;
  std::vector<Address> addresses;
  for (std::size_t i = 0; i < places_.size(); ++i) {
    const Extent& whole = places_[places_[i].owner].buffer->extent();
    const std::size_t skipped = layout(i).first * info(dtype_of(i)).bytes;
    addresses.push_back(whole.address + skipped);
    const bool is_passed = stage != CallStage::prepare || task_.tensors[i].is_prepared;
    arguments.tensors.push_back(is_passed ? Extent{addresses.back(), whole.bytes - skipped} : Extent());
    if (is_passed && task_.tensors[i].is_on_host) arguments.host_tensors.push_back(arguments.tensors.back());
  }
  arguments.words = call_words(task_, precision_, inputs.axes, addresses, inputs.scalars, stage);
  return arguments;
}

Outputs Workspace::outputs(Processor& processor) const {
  Outputs outputs(places_.size());
  for (std::size_t i = 0; i < places_.size(); ++i) {
    if (task_.tensors[i].is_output()) outputs[i] = fetch(processor, i).first;
  }
  return outputs;
}

Outputs Workspace::saved_outputs(Processor& processor) const {
  Workspace saved = *this;
  for (std::size_t i = 0; i < places_.size(); ++i) {
    if (!task_.tensors[i].is_output()) continue;
    std::shared_ptr<Buffer>& buffer = saved.places_[places_[i].owner].buffer;
    const Extent own = buffer->extent();
    buffer = std::make_shared<Buffer>(device_, own.bytes, task_.tensors[i].name, info(dtype_of(i)).bytes);
    device_.copy({buffer->extent(), own.address});
  }
  return saved.outputs(processor);
}

std::vector<Bytes> Workspace::outputs() const {
  const std::unique_ptr<Processor> host = make_host_processor();
  std::vector<Bytes> bytes;
  for (const Array& output : outputs(*host)) bytes.push_back(host->read(output));
  return bytes;
}

void Workspace::require_unchanged(Processor& processor, const Case& test,
                                  const std::function<bool(const Finding&)>& accepts) const {
  for (std::size_t i = 0; i < places_.size(); ++i) {
    const Tensor& tensor = task_.tensors[i];
    if (!is_read_only(i) && layout(i).is_dense) continue;
    const auto report = [&](Verdict verdict, const std::string& message) {
      Rejection rejection(verdict, message);
      rejection.finding.place = tensor.name;
      if (!accepts || !accepts(rejection.finding)) throw Rejection(rejection);
    };
    const auto [held, gaps] = fetch(processor, i);
    if (gaps.over_limit > 0) {
      report(Verdict::memory_error, fmt::format("{} was changed; that memory is not the tensor's",
                                                gap_name(tensor, test.axes, layout(i), gaps.first_over)));
    }
    if (!is_read_only(i)) continue;
    const Score changes = processor.run(sweep::FindChanges{source_of(task_, i, test), held.elements}, held.count);
    if (changes.over_limit == 0) continue;
    report(Verdict::rule_violation, fmt::format("the input {} was changed; only outputs and scratch may be written",
                                                element_name(tensor, test.axes, changes.first_over)));
  }
}

std::vector<Extent> Workspace::buffers() const {
  std::vector<Extent> extents;
  extents.reserve(places_.size());
  for (const Place& place : places_) extents.push_back(place.buffer->extent());
  return extents;
}

bool Workspace::is_read_only(std::size_t tensor) const {
  return task_.tensors[tensor].role == Role::in && std::ranges::count(places_, tensor, &Place::owner) == 1;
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

std::string gap_name(const Tensor& tensor, const Axes& axes, const TensorLayout& layout, std::uint64_t offset) {
  if (offset < layout.first)
    return fmt::format("the place {} before the start of `{}`", layout.first - offset, tensor.name);
  for (std::uint64_t back = 1; back <= offset - layout.first; ++back) {
    const std::uint64_t index = layout.index_at(offset - back);
    if (index != TensorLayout::gap)
      return fmt::format("the padding {} after {}", back, element_name(tensor, axes, index));
  }
  return fmt::format("the padding of `{}`", tensor.name);
}

}  // namespace warpsmith
