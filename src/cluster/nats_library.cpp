#include "src/cluster/nats_library.hpp"

#include <fmt/core.h>

#include "harness/base/error.hpp"

namespace warpsmith::cluster {

const SharedLibrary& nats_library() {
#ifdef WARPSMITH_HAS_NATS
  static const SharedLibrary library = [] {
    // Its structures change from one minor version to the next.
    const std::string version = fmt::format("{}.{}", NATS_VERSION_MAJOR, NATS_VERSION_MINOR);
    try {
      return SharedLibrary("libnats.so." + version);
    } catch (const EnvironmentError& error) {
      throw EnvironmentError(fmt::format("--nats needs nats.c {0}: {1}\nhelp: install it; on Debian it is libnats{0}",
                                         version, error.what()));
    }
  }();
  return library;
#else
  throw EnvironmentError("this warpsmith was built without NATS\nhelp: install nats.c 3.4 or later, and build again");
#endif
}

}  // namespace warpsmith::cluster
