#pragma once

#include <optional>
#include <string>

#include "harness/base/shared_library.hpp"

namespace warpsmith::gpu {

/// What NVML, the driver's management library, can tell about a card. It only reads. Where NVML is missing or
/// declines, the card looks idle and unthrottled.
class Monitor {
 public:
  Monitor(const std::string& pci_bus_id, double rated_mhz);

  [[nodiscard]] bool is_throttled() const;
  [[nodiscard]] int compute_processes() const;
  [[nodiscard]] int graphics_processes() const;

 private:
  struct Handle;

  /// Calls an NVML function on this card, and returns its status.
  template <class... Arguments>
  int ask(const char* function, Arguments... arguments) const;

  [[nodiscard]] int count_processes(const char* function) const;

  std::optional<SharedLibrary> library_;
  Handle* card_ = nullptr;
  double rated_mhz_;
};

}  // namespace warpsmith::gpu
