#include "knowledge_base/run_claims.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <cstring>

#include "harness/base/error.hpp"

namespace warpsmith {
namespace {

using ByteLock = struct flock;

ByteLock lock_on(std::int64_t serial) {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = serial, .l_len = 1};
}

}  // namespace

std::optional<Descriptor> RunClaims::take(std::int64_t serial) const {
  Descriptor file(open(file_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  const ByteLock lock = lock_on(serial);
  if (file.number() >= 0 && fcntl(file.number(), F_OFD_SETLK, &lock) == 0) return file;
  if (file.number() >= 0 && errno == EAGAIN) return std::nullopt;
  throw EnvironmentError(
      fmt::format("cannot lock {}: {}\nhelp: make it and its folder writable, or set WARPSMITH_HOME to another folder",
                  file_.string(), std::strerror(errno)));
}

bool RunClaims::is_taken(std::int64_t serial) const {
  const Descriptor file(open(file_.c_str(), O_RDONLY | O_CLOEXEC));
  ByteLock lock = lock_on(serial);
  return fcntl(file.number(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

}  // namespace warpsmith
