#pragma once

#include <functional>
#include <vector>

#include "harness/base/finding.hpp"
#include "harness/compile/call_glue.hpp"
#include "harness/launch/loaded_program.hpp"
#include "harness/verify/case.hpp"
#include "harness/verify/processor.hpp"

namespace warpsmith {

/// A task's tensors on a device, at one shape.
class Workspace {
 public:
  Workspace(const Task& task, const Axes& axes, Device& device, Precision precision = Precision::declared);

  void draw_inputs(Processor& processor, const Case& test, const Disturbance& disturbance = {});

  /// Writes tensors that the host holds, in this precision already, and spoils the rest.
  void load(const Inputs& inputs, std::byte garbage = poison);

  /// Fills all that is not an input.
  void spoil(std::byte garbage);

  [[nodiscard]] CallArguments arguments(const Inputs& inputs) const;

  /// To be read before the next call.
  [[nodiscard]] Outputs outputs(Processor& processor) const;

  /// The same, copied, so that it outlasts further calls.
  [[nodiscard]] Outputs saved_outputs(Processor& processor) const;

  /// The same, as bytes on the host.
  [[nodiscard]] std::vector<Bytes> outputs() const;

  /// Throws a `rule_violation` if an input is not as it was drawn, unless `accepts` takes that finding.
  void require_unchanged(Processor& processor, const Case& test,
                         const std::function<bool(const Finding&)>& accepts = {}) const;

 private:
  [[nodiscard]] DType dtype_of(std::size_t tensor) const { return stored_as(task_.tensors[tensor].dtype, precision_); }

  const Task& task_;
  Device& device_;
  Precision precision_;
  std::vector<std::shared_ptr<Buffer>> buffers_;
};

/// "y[3, 17]".
[[nodiscard]] std::string element_name(const Tensor& tensor, const Axes& axes, std::size_t index);

}  // namespace warpsmith
