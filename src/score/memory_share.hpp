#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

#include "harness/task/task.hpp"

namespace warpsmith::score {

/// What this process and its children may take before the machine, or its container, runs short. In bytes.
[[nodiscard]] double available_memory();

/// About the most that the worker which judges a task holds at once. In bytes.
[[nodiscard]] double memory_to_judge(const Task& task, bool faithful);

/// Keeps tasks that run side by side within some memory. One that needs more than all of it runs alone.
class MemoryShare {
 public:
  explicit MemoryShare(double bytes) : limit_(bytes) {}

  /// Waits until there is room, and holds it for as long as the result lives.
  [[nodiscard]] std::shared_ptr<void> take(double bytes);

 private:
  double limit_;
  double taken_ = 0;
  int holders_ = 0;
  std::mutex mutex_;
  std::condition_variable freed_;
};

}  // namespace warpsmith::score
