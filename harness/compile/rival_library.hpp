#pragma once

#include <cstdint>
#include <span>

#include "harness/task/task.hpp"

namespace warpsmith {

/// A rival, built by nvcc against the real CUDA runtime and its libraries, and loaded into this process for good.
/// Nothing confines it, and it is made only from a Task, never from a candidate's text.
class RivalLibrary {
 public:
  /// Cached. Throws a Rejection if it cannot be built, and an EnvironmentError if it cannot be loaded.
  RivalLibrary(const Task& task, const Rival& rival, const std::string& architecture);

  /// Enqueues the task's call on the current context's default stream. `words` are as `call_glue` reads them.
  /// Throws a Rejection if the rival throws, or leaves a CUDA error.
  void call(std::span<const std::uint64_t> words) const;

 private:
  using Entry = const char*(const std::uint64_t*);
  Entry* entry_;
};

}  // namespace warpsmith
