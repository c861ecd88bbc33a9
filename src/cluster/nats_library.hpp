#pragma once

#include "harness/base/shared_library.hpp"

// JetStream's direct reads came with 3.4. Ubuntu 22.04's is older, and there all but clusters must still build.
#if __has_include(<nats/nats.h>)
#include <nats/nats.h>
#endif
#if defined(NATS_VERSION_NUMBER) && NATS_VERSION_NUMBER >= 0x030400
#define WARPSMITH_HAS_NATS
#endif

namespace warpsmith::cluster {

/// nats.c, loaded on first use so that a machine without a cluster does not need it. Throws EnvironmentError.
[[nodiscard]] const SharedLibrary& nats_library();

}  // namespace warpsmith::cluster
