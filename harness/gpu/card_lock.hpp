#pragma once

#include "harness/base/files.hpp"
#include "harness/gpu/gpu.hpp"

namespace warpsmith::gpu {

/// Not under TMPDIR or WARPSMITH_HOME: all users of the machine must meet at one file.
[[nodiscard]] inline Path lock_file(const std::string& uuid) { return "/tmp/warpsmith-gpu-" + uuid + ".lock"; }

/// Lets the processes that share a card use it one at a time. The system frees a killed process's hold.
///
/// All work takes the lock, not only timing: a card runs one process's kernels at a time anyway, and this way no
/// neighbour's kernel counts against a time limit.
class CardLock {
 public:
  /// A file that cannot be opened or locked gives a lock that always succeeds, and is not `usable`.
  explicit CardLock(const Path& file, WaitListener waited = {});

  [[nodiscard]] bool is_usable() const { return usable_; }

  /// False if `patience` ran out. The holder may acquire it again, and releases it as often.
  [[nodiscard]] bool acquire(Seconds patience);
  void release();

  /// The CardLocks on this file in all processes, this one included.
  [[nodiscard]] int members() const;

 private:
  [[nodiscard]] bool try_lock(int byte) const;
  [[nodiscard]] bool lock(int byte, Clock::time_point deadline);
  void unlock(int byte) const;

  Descriptor file_;
  WaitListener waited_;
  Seconds unreported_wait_{};
  bool usable_ = false;
  int depth_ = 0;
};

}  // namespace warpsmith::gpu
