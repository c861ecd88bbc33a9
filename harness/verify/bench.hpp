#pragma once

#include <memory>

#include "harness/device_choice.hpp"
#include "harness/gpu/gpu.hpp"
#include "harness/verify/oracle.hpp"

namespace warpsmith {

/// All that judging needs which depends on the task and the device, and not on the candidate.
struct Bench {
  Bench(Task judged, DeviceChoice chosen, const WaitListener& waited = {});

  /// The GPU if there is one. The oracle runs on it, and it gives the times.
  [[nodiscard]] Device& device() const { return gpu ? static_cast<Device&>(*gpu) : *emulator; }

  /// Readies a device for one call at this shape, and drops the emulator's earlier counts.
  void prepare(const Device& target, const Axes& axes);

  const Task task;
  const DeviceChoice choice;
  const std::unique_ptr<Gpu> gpu;
  const std::unique_ptr<emulator::Emulator> emulator;
  const Compiler compiler;
  TrustedProgram baseline;
  TrustedProgram faithful_baseline;
  const std::unique_ptr<TrustedProgram> reference;
  Budget budget;
  Oracle oracle;
  int threads = 1;  ///< For the emulator.
};

}  // namespace warpsmith
