#pragma once

#include <memory>

#include "harness/device_choice.hpp"
#include "harness/gpu/gpu.hpp"
#include "harness/verify/allowance.hpp"
#include "harness/verify/oracle/oracle.hpp"

namespace warpsmith {

/// Gives an emulator these settings, and drops what it has counted and printed. They may point to what dies first.
class SettingsScope {
 public:
  SettingsScope(emulator::Emulator& emulator, emulator::Settings settings);
  SettingsScope(const SettingsScope&) = delete;
  SettingsScope& operator=(const SettingsScope&) = delete;
  ~SettingsScope() { emulator_.settings() = {}; }

 private:
  emulator::Emulator& emulator_;
};

/// All that judging needs which depends on the task and the device, and not on the candidate.
struct Bench {
  /// Throws EnvironmentError, with the size needed, if a workload does not fit in the memory there is or is allowed.
  /// Where the task has no baseline, `stand_in` is the file that sizes the cases and that times are compared with.
  Bench(Task judged, DeviceChoice chosen, const WaitListener& waited = {}, const std::string& stand_in = {});

  /// The GPU if there is one. The task's own programs run on it, and it gives the times.
  [[nodiscard]] Device& device() const { return gpu ? static_cast<Device&>(*gpu) : *emulator; }

  /// Whether the user's limit on memory admits this shape.
  [[nodiscard]] bool is_allowed(const Axes& axes) const;

  /// Throws an `unsupported`, at once, if the emulator is to judge alone and cannot hold even the smallest shape.
  void require_emulable() const;

  /// Readies a device for one call of trusted code at this shape, and drops the emulator's earlier counts.
  void prepare(const Device& target, const Axes& axes);

  /// For Settings::accepts: about code that is not being judged.
  [[nodiscard]] std::function<bool(const Finding&)> trusting_acceptor() const;

  /// Null if it does not build.
  [[nodiscard]] static const Program* built(TrustedProgram& own);

  /// The shape at which a workload is checked. Only the emulator scales it down, and further if it is not to be timed.
  [[nodiscard]] Axes shape_of(const Workload& workload, bool is_timed = true);

  /// Takes the GPU for work at this shape, so that no two workers hold large tensors at once. Throws as the
  /// constructor does.
  [[nodiscard]] Gpu::Turn reserve_gpu(const Axes& axes) const;

  /// A case with the same shape and scalars, and tensors that this process has never drawn.
  [[nodiscard]] Case with_new_values(Case test);

  const Task task;
  const DeviceChoice choice;
  const std::unique_ptr<Gpu> gpu;
  const std::unique_ptr<emulator::Emulator> emulator;
  const Compiler compiler;
  const SourceFile baseline_file;  ///< The task's, or the stand-in, which unlike that excuses nothing by the rules.
  TrustedProgram baseline;
  TrustedProgram faithful_baseline;
  const std::unique_ptr<TrustedProgram> reference;
  Allowance allowance{task};
  Budget budget;
  const std::unique_ptr<TruthSource> truth;  ///< The reference of either kind, or else the shadow.
  Oracle host_oracle;
  std::optional<Oracle> gpu_oracle;  ///< For large tensors.
  int threads = 1;                   ///< For the emulator.

 private:
  [[nodiscard]] std::unique_ptr<TruthSource> make_truth();
  [[nodiscard]] Oracle make_oracle(std::unique_ptr<Processor> processor, Oracle* host);
  [[nodiscard]] double bytes_needed(const Axes& axes) const;
  void require_allowed(const Axes& axes) const;

  std::uint64_t redraws_ = 0;
};

}  // namespace warpsmith
