#pragma once

#include <vector>

#include "harness/compile/call_glue.hpp"
#include "harness/launch/loaded_program.hpp"
#include "harness/verify/case.hpp"

namespace warpsmith {

/// A task's tensors on a device, at one shape.
class Workspace {
 public:
  Workspace(const Task& task, const Axes& axes, Device& device, Precision precision = Precision::declared);

  /// Writes the inputs, whose tensors must be in this precision already, and fills the rest with `garbage`.
  void load(const Inputs& inputs, std::byte garbage = poison);

  /// The same, from another workspace of this shape and device.
  void load(const Workspace& other, std::byte garbage);

  [[nodiscard]] CallArguments arguments(const Inputs& inputs) const;

  /// One entry for each of the task's tensors, empty unless it is an output.
  [[nodiscard]] std::vector<Bytes> outputs() const;

  /// Throws a `rule_violation` if an input is not as it was loaded.
  void require_unchanged(const Inputs& inputs) const;

 private:
  const Task& task_;
  Device& device_;
  Precision precision_;
  std::vector<Buffer> buffers_;
};

/// "y[3, 17]".
[[nodiscard]] std::string element_name(const Tensor& tensor, const Axes& axes, std::size_t index);

}  // namespace warpsmith
