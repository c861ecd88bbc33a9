#include "src/score/memory_share.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>

namespace warpsmith::score {

double available_memory() {
  double bytes = HUGE_VAL;
  std::ifstream machine("/proc/meminfo");
  for (std::string word; machine >> word;) {
    if (double kib = 0; word == "MemAvailable:" && machine >> kib) bytes = 1024 * kib;
  }
  for (const char* file : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (double limit = 0; std::ifstream(file) >> limit) bytes = std::min(bytes, limit);
  }
  return bytes;
}

double memory_to_judge(const Task& task, bool faithful) {
  constexpr double mib = 1 << 20;
  constexpr double for_compilers = 300 * mib;
  constexpr double copies = 6;  // With the truth in doubles, its sensitivity, and the checkers' marks.
  // The emulator scales a workload down to about this, as Budget has it.
  const double most_emulated = (faithful ? 320 : 72) * mib;
  double largest = 0;
  for (const Workload& workload : task.workloads) largest = std::max(largest, task.footprint(workload.axes));
  return for_compilers + copies * std::min(largest, most_emulated);
}

std::shared_ptr<void> MemoryShare::take(double bytes) {
  std::unique_lock lock(mutex_);
  freed_.wait(lock, [&] { return holders_ == 0 || taken_ + bytes <= limit_; });
  ++holders_;
  taken_ += bytes;
  return {this, [this, bytes](void* /*share*/) {
            const std::scoped_lock guard(mutex_);
            --holders_;
            taken_ -= bytes;
            freed_.notify_all();
          }};
}

}  // namespace warpsmith::score
