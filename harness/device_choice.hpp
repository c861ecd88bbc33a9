#pragma once

#include <optional>
#include <string>

namespace warpsmith {

struct DeviceChoice {
  std::optional<int> gpu;         ///< Its index; empty for the emulator.
  std::string emulated = "h100";  ///< The description in configs/devices that the emulator follows.
  std::string warning;            ///< Why `auto` passed over an installed driver.

  /// As `choose_device` reads it.
  [[nodiscard]] std::string text() const { return gpu ? "gpu:" + std::to_string(*gpu) : "emulator:" + emulated; }
};

/// Reads auto, gpu[:N] or emulator[:NAME]. Throws InputError, or EnvironmentError if the GPU asked for is not there.
[[nodiscard]] DeviceChoice choose_device(const std::string& text);

}  // namespace warpsmith
