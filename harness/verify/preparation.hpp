#pragma once

#include <functional>
#include <optional>

#include "harness/verify/workspace.hpp"

namespace warpsmith {

/// Keeps a task's `prepare` apart from its call, for one loaded program. No work on the other inputs can move into it:
/// it gets no pointers to them, and while it runs they hold garbage, as do the outputs afterwards.
class Preparation {
 public:
  using Caller = std::function<LaunchPlan(const CallArguments&)>;

  /// Readies all tensors for a call at `CallStage::call`, and returns the plan of `prepare` if that ran. It does not
  /// run again while the tensors are in the same memory, which `is_reused` claims, and it would be given the same.
  std::optional<LaunchPlan> load(Workspace& workspace, Processor& processor, const Case& test, std::byte garbage,
                                 const Caller& call, bool is_reused = false);

 private:
  struct Given {
    std::vector<std::uint64_t> words;
    Case test;
    std::vector<std::uint64_t> redraws;  ///< By tensor.

    bool operator==(const Given&) const = default;
  };

  std::optional<Given> given_;
};

/// For trusted code, on tensors that are ready: the plan of the call alone. `prepared` hears that of `prepare`.
LaunchPlan prepare_and_call(const Workspace& workspace, LoadedProgram& program, const Inputs& inputs,
                            const std::function<void(const LaunchPlan&)>& prepared = {});

}  // namespace warpsmith
