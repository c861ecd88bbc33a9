#pragma once

#include <functional>
#include <vector>

#include "harness/base/finding.hpp"
#include "harness/compile/call_glue.hpp"
#include "harness/launch/loaded_program.hpp"
#include "harness/verify/cases/case.hpp"
#include "harness/verify/processor.hpp"

namespace warpsmith {

/// A task's tensors on a device, at one shape. Whatever their strides, they go in and come out dense.
class Workspace {
 public:
  /// Picks tensors; all of them if it is empty.
  using Choice = std::function<bool(const Tensor&)>;

  /// Each tensor has memory of its own, aligned to 256 bytes.
  Workspace(const Task& task, const Axes& axes, Device& device, Precision precision = Precision::declared);

  /// Misaligned and aliased as far as the task allows and the case's seed has it. A workload's case is neither.
  [[nodiscard]] static Workspace placed_for(const Task& task, const Case& test, Device& device);

  /// Whether `placed_for` would need no more than these buffers.
  [[nodiscard]] static bool fits_in(const Task& task, const Case& test, const std::vector<Extent>& buffers);

  void draw_inputs(Processor& processor, const Case& test, const Disturbance& disturbance = {},
                   const Choice& chosen = {});

  /// Writes tensors that the host holds, in this precision already, and spoils the rest.
  void load(const Inputs& inputs, std::byte garbage = poison);

  /// Fills all that is not an input, or else the tensors chosen.
  void spoil(std::byte garbage, const Choice& chosen = {});

  [[nodiscard]] CallArguments arguments(const Inputs& inputs, CallStage stage = CallStage::both) const;

  /// To be read before the next call.
  [[nodiscard]] Outputs outputs(Processor& processor) const;

  /// The same, copied, so that it outlasts further calls.
  [[nodiscard]] Outputs saved_outputs(Processor& processor) const;

  /// The same, as bytes on the host.
  [[nodiscard]] std::vector<Bytes> outputs() const;

  /// Throws a `rule_violation` if an input is not as it was drawn, and a `memory_error` if a gap has changed, unless
  /// `accepts` takes that finding.
  void require_unchanged(Processor& processor, const Case& test,
                         const std::function<bool(const Finding&)>& accepts = {}) const;

  /// What was allocated for each tensor, be it used or not.
  [[nodiscard]] std::vector<Extent> buffers() const;

  /// Of the tensor at this position, in its buffer.
  [[nodiscard]] const TensorLayout& layout(std::size_t tensor) const { return places_[tensor].layout; }

  /// An input that no output is written over.
  [[nodiscard]] bool is_read_only(std::size_t tensor) const;

  [[nodiscard]] const Task& task() const { return task_; }

 private:
  struct Place {
    TensorLayout layout;
    std::size_t owner = 0;  ///< The tensor in whose buffer it lies.
    std::shared_ptr<Buffer> buffer;
    std::byte filler = poison;  ///< Of its gaps.
  };

  Workspace(const Task& task, std::vector<Place> places, Device& device, Precision precision);

  [[nodiscard]] static std::vector<Place> places_for(const Task& task, const Axes& axes, const Case* test);
  [[nodiscard]] DType dtype_of(std::size_t tensor) const { return stored_as(task_.tensors[tensor].dtype, precision_); }
  void put(Processor& processor, std::size_t tensor, const Array& dense);
  [[nodiscard]] std::pair<Array, Score> fetch(Processor& processor, std::size_t tensor) const;

  const Task& task_;
  Device& device_;
  Precision precision_;
  std::vector<Place> places_;
};

/// An element of `width` bytes that is all `garbage`.
[[nodiscard]] std::uint64_t garbage_bits(std::byte garbage, int width);

/// "y[3, 17]".
[[nodiscard]] std::string element_name(const Tensor& tensor, const Axes& axes, std::size_t index);

/// "the padding 2 after y[3, 17]", for an offset at which no element lies.
[[nodiscard]] std::string gap_name(const Tensor& tensor, const Axes& axes, const TensorLayout& layout,
                                   std::uint64_t offset);

}  // namespace warpsmith
