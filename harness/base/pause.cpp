#include "harness/base/pause.hpp"

#include <condition_variable>
#include <mutex>

namespace warpsmith {

bool pause_until(Clock::time_point time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_until(lock, stop, time, [] { return false; });
  return !stop.stop_requested();
}

bool pause(Seconds time, const std::stop_token& stop) { return pause_until(deadline_after(time), stop); }

}  // namespace warpsmith
