#pragma once

#include <memory>
#include <vector>

#include "harness/launch/call_budget.hpp"
#include "harness/launch/conduct_watch.hpp"
#include "harness/launch/kernel_table.hpp"
#include "harness/launch/launcher_memory.hpp"
#include "harness/launch/plan_recorder.hpp"

namespace warpsmith {

struct CallArguments {
  std::vector<std::uint64_t> words;  ///< As `call_glue` reads them.
  std::vector<Extent> tensors;
  bool for_replay = false;           ///< Keeps what the launcher frees until its next call.
  std::vector<Extent> host_tensors;  ///< Those that the launcher is given as host memory, and so may read freely.
};

/// A program with its code on a device and its launcher running. It is called again and again, as in its user's
/// application, so whatever it remembers between calls stays. After a Rejection it cannot be called again.
class LoadedProgram {
 public:
  /// Both must outlive it.
  LoadedProgram(const Program& program, Device& device);

  /// With something else in the place of the program's launcher.
  LoadedProgram(const Program& program, Device& device, std::unique_ptr<LauncherLink> launcher);

  /// Makes the task's call once. Its steps run one after another, in the order asked for, whatever their streams.
  /// They are held back until the launcher needs a result or returns, so that each is known to overlap others or not.
  LaunchPlan call(const CallArguments& arguments);

 private:
  struct Answer {
    protocol::Words words{};
    Bytes payload;
  };

  void serve_until_idle();
  [[nodiscard]] Answer serve(Packet& packet);
  [[nodiscard]] Address allocate(const protocol::Message& message);
  void release(const protocol::Message& message);
  [[nodiscard]] Bytes download(const protocol::Message& message);
  [[nodiscard]] Bytes peek(const Extent& range);
  void enqueue(Operation operation, const protocol::Message& message);
  void run_before_return();
  void run_pending();
  void run(const Step& step);

  Device& device_;
  KernelTable kernels_;
  LauncherMemory memory_{device_};
  std::unique_ptr<LauncherLink> launcher_;
  bool started_ = false;

  // Of the call in progress.
  CallBudget budget_{{}, memory_.most_bytes()};
  PlanRecorder recorder_;
  ConductWatch conduct_;
  std::size_t steps_run_ = 0;
  Bytes downloaded_;
  std::vector<Extent> host_tensors_;
};

}  // namespace warpsmith
