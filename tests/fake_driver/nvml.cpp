// The few calls of NVML that the harness makes. nvml.h is not in every toolkit.

#include "tests/fake_driver/switches.hpp"

namespace {

using warpsmith::fake::test_number;

constexpr int success = 0;
constexpr int uninitialized = 1;
constexpr int invalid_argument = 2;
constexpr int insufficient_size = 7;

bool is_started = false;
int card = 0;
int throttle_queries = 0;

int list(const void* device, unsigned* count, int processes) {
  if (device != &card) return invalid_argument;
  const bool fits = *count >= static_cast<unsigned>(processes);
  *count = processes;
  return fits ? success : insufficient_size;
}

}  // namespace

extern "C" {

int nvmlInit_v2() {
  is_started = true;
  throttle_queries = 0;
  return success;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char* bus_id, void** device) {
  if (!is_started) return uninitialized;
  *device = &card;
  return *bus_id == 0 ? invalid_argument : success;
}

int nvmlDeviceGetCurrentClocksEventReasons(const void* device, unsigned long long* reasons) {
  const int period = test_number("THROTTLE_EVERY", 0);
  *reasons = period > 0 && ++throttle_queries % period == 0 ? test_number("THROTTLE_REASONS", 0x40) : 0;
  return device == &card ? success : invalid_argument;
}

int nvmlDeviceGetClockInfo(const void* device, int /*clock*/, unsigned* mhz) {
  *mhz = test_number("CLOCK_MHZ", 100);
  return device == &card ? success : invalid_argument;
}

int nvmlDeviceGetComputeRunningProcesses_v3(const void* device, unsigned* count, void* /*entries*/) {
  return list(device, count, test_number("PROCESSES", 1));
}

int nvmlDeviceGetGraphicsRunningProcesses_v3(const void* device, unsigned* count, void* /*entries*/) {
  return list(device, count, test_number("DISPLAYS", 0));
}
}
