#pragma once

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <span>

#include "harness/emulator/counters.hpp"

namespace warpsmith::fake {

/// Something that ran on the card.
struct Work {
  enum class Kind { kernel, copy, fill };

  Kind kind = Kind::kernel;
  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
  emulator::Counters counters;  ///< Whole only while `Hooks::profile` is set.
};

/// Where the fake CUPTI and tests attach to the fake driver.
struct Hooks {
  std::function<void(const Work&)> trace;
  std::function<void(const Work&)> profile;
  std::function<void(std::span<const std::byte>)> freed;  ///< With what the memory held.
  std::size_t largest_host_transfer = 0;
  std::size_t persisting_bytes = 0;  ///< Of L2, set aside.
  bool serialises_kernels = false;
  bool has_unsynchronised_work = false;  ///< Polling is no synchronisation.
  int resets = 0;                        ///< State from before the last reset belongs to a process that has ended.
};

[[nodiscard]] Hooks& hooks();

/// This thread's, or null.
[[nodiscard]] CUcontext current_context();

}  // namespace warpsmith::fake

extern "C" warpsmith::fake::Hooks* warpsmith_fake_hooks();

/// Makes the driver as in a new process, which is the only cure for a lost context.
extern "C" void warpsmith_reset_fake_driver();
