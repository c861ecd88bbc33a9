#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace warpsmith {

struct DeviceChoice {
  std::optional<int> gpu;         ///< Its index; empty for the emulator.
  std::string emulated = "h100";  ///< The description in configs/devices that the emulator follows.
  std::string warning;            ///< Why `auto` passed over an installed driver.

  /// Further cards of the same model. A WorkerPool gives each its own workers; a Judge uses only `gpu`.
  std::vector<int> more_gpus;

  /// A task whose workloads need more than this, of a card's memory or the emulator's, is refused before it starts.
  std::optional<std::uint64_t> max_memory_bytes;

  /// A kernel that runs longer on a GPU is a `timeout`. By default it follows from the size of the tensors.
  std::optional<double> max_kernel_seconds;

  /// As `choose_device` reads it.
  [[nodiscard]] std::string text() const;
};

/// Reads auto, gpu[:N] or emulator[:NAME]. Without N it takes every card of the first card's model.
/// Throws InputError, or EnvironmentError if the GPU asked for is not there.
[[nodiscard]] DeviceChoice choose_device(const std::string& text);

}  // namespace warpsmith
