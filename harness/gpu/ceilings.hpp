#pragma once

#include "harness/gpu/gate.hpp"
#include "harness/gpu/memory.hpp"

namespace warpsmith::gpu {

/// The card's whole description. Its ceilings come from the cache folder, or are measured and put there.
[[nodiscard]] DeviceSpec with_ceilings(Card& card, Gate& gate, CacheFlusher& flusher);

}  // namespace warpsmith::gpu
