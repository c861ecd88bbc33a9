#pragma once

#include <map>
#include <memory>
#include <vector>

#include "harness/launch/buffer.hpp"
#include "harness/launch/launcher_process.hpp"
#include "harness/launch/plan_recorder.hpp"

namespace warpsmith {

struct CallArguments {
  std::vector<std::uint64_t> words;  ///< As `call_glue` reads them.
  std::vector<Extent> tensors;
  bool for_replay = false;  ///< Keeps what the launcher frees until its next call.
};

/// A program with its code on a device and its launcher running. It is called again and again, as in its user's
/// application, so whatever it remembers between calls stays. After a Rejection it cannot be called again.
class LoadedProgram {
 public:
  /// Both must outlive it.
  LoadedProgram(const Program& program, Device& device);

  /// Makes the task's call once. Each runtime call runs on the device before the next, whatever its stream.
  LaunchPlan call(const CallArguments& arguments);

 private:
  [[nodiscard]] Packet serve(Packet& packet);
  void serve_until_idle();
  void run(Operation operation, std::uint64_t stream);
  void launch(const Packet& packet);
  [[nodiscard]] Packet describe_kernel(const KernelInfo& kernel) const;
  void allow_shared(const KernelInfo& kernel, std::uint64_t bytes);
  [[nodiscard]] std::size_t shared_allowed(const KernelInfo& kernel) const;
  [[nodiscard]] Address allocate(std::uint64_t bytes);
  void release(Address address);
  [[nodiscard]] Extent variable(std::uint64_t handle);
  [[nodiscard]] const std::string& symbol_at(std::uint64_t handle) const;
  [[nodiscard]] const KernelInfo& kernel_at(std::uint64_t handle) const;
  [[nodiscard]] bool is_on_device(const Extent& range) const;
  [[nodiscard]] Extent checked(const Extent& range, const char* action) const;

  const Program& program_;
  Device& device_;
  std::unique_ptr<Module> module_;
  LauncherProcess launcher_;
  bool started_ = false;
  std::vector<HostHandle> handles_;
  std::map<const KernelInfo*, std::size_t> shared_allowed_;
  std::map<std::uint64_t, Extent> variables_;
  std::map<Address, Buffer> allocations_;
  std::vector<Buffer> freed_;
  CallArguments arguments_;
  PlanRecorder recorder_;
};

}  // namespace warpsmith
