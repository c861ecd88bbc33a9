#include "harness/gpu/monitor.hpp"

#include <array>
#include <cstdint>
#include <vector>

#include "harness/base/error.hpp"

namespace warpsmith::gpu {
namespace {

// Not every toolkit has nvml.h, so the few values needed are named here.
constexpr int success = 0;
constexpr int insufficient_size = 7;
constexpr int function_not_found = 13;
constexpr int sm_clock = 1;
constexpr unsigned long long power_cap = 0x4;
constexpr unsigned long long heat_or_power_brake = 0x8 | 0x20 | 0x40 | 0x80;

/// Heavy kernels sit at the power cap as a matter of course, so it counts only when it cuts the clock this far.
constexpr double lowest_clock_share = 0.75;

}  // namespace

Monitor::Monitor(const std::string& pci_bus_id, double rated_mhz) : rated_mhz_(rated_mhz) {
  try {
    library_.emplace("libnvidia-ml.so.1");
    auto* find_card = library_->get<int(const char*, Handle**)>("nvmlDeviceGetHandleByPciBusId_v2");
    if (library_->get<int()>("nvmlInit_v2")() != success || find_card(pci_bus_id.c_str(), &card_) != success) {
      library_.reset();
    }
  } catch (const EnvironmentError&) {
    library_.reset();
  }
}

template <class... Arguments>
int Monitor::ask(const char* function, Arguments... arguments) const {
  auto* call = library_ ? library_->find<int(Handle*, Arguments...)>(function) : nullptr;
  return call == nullptr ? function_not_found : call(card_, arguments...);
}

bool Monitor::is_throttled() const {
  unsigned long long reasons = 0;
  if (ask("nvmlDeviceGetCurrentClocksEventReasons", &reasons) != success &&
      ask("nvmlDeviceGetCurrentClocksThrottleReasons", &reasons) != success) {
    return false;
  }
  if ((reasons & heat_or_power_brake) != 0) return true;
  unsigned mhz = 0;
  return (reasons & power_cap) != 0 && ask("nvmlDeviceGetClockInfo", sm_clock, &mhz) == success &&
         mhz < lowest_clock_share * rated_mhz_;
}

int Monitor::count_processes(const char* function) const {
  // Asked with no room, NVML says how much it would like, which need not be the count. An entry is 24 bytes.
  unsigned count = 256;
  std::vector<std::array<std::uint64_t, 3>> entries(count);
  const int status = ask(function, &count, entries.data());
  return status == success || status == insufficient_size ? static_cast<int>(count) : 0;
}

int Monitor::compute_processes() const { return count_processes("nvmlDeviceGetComputeRunningProcesses_v3"); }
int Monitor::graphics_processes() const { return count_processes("nvmlDeviceGetGraphicsRunningProcesses_v3"); }

}  // namespace warpsmith::gpu
