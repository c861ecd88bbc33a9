#pragma once

#include <cstdint>
#include <optional>

#include "harness/base/files.hpp"

namespace warpsmith {

/// Which runs are in some process's hands. Each is a lock on one byte of a file beside the database, so the kernel
/// ends it with the process, however that dies.
class RunClaims {
 public:
  explicit RunClaims(const Path& database_file) : file_(database_file.string() + "-runs") {}

  /// Held until the descriptor is closed. Empty if someone has it, even in this process. Throws EnvironmentError.
  [[nodiscard]] std::optional<Descriptor> take(std::int64_t serial) const;
  [[nodiscard]] bool is_taken(std::int64_t serial) const;

 private:
  Path file_;
};

}  // namespace warpsmith
