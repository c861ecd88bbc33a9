#pragma once

#include "harness/emulator/run/warp.hpp"

/// From a thread's address to the host's, with the checks of bounds and alignment.
namespace warpsmith::emulator {

/// For instructions whose address is in[0] + immediate.
[[nodiscard]] Locator locator_for(Space space, Width address_width, bool use_avx2);

/// Locates the lanes' addresses, an allocation at a time, shows each part to the observers, and calls `perform`.
template <class Perform>
inline void for_each_part(Warp& warp, Access& access, Mask lanes, Perform perform) {
  unsigned spaces_seen = 0;
  while (lanes != 0) {
    access.lanes = lanes;
    access.instruction.locate(warp, access);
    access.continues = has_lane(spaces_seen, static_cast<unsigned>(access.space));
    spaces_seen |= 1U << static_cast<unsigned>(access.space);
    // A read out of bounds that was accepted is in no space.
    if (access.space != Space::generic) {
      for (Observer* observer : warp.block->observers) observer->access(warp, access);
    }
    perform();
    lanes &= ~access.lanes;
  }
}

/// Tells the warp's SpinDetector what an access that polls is about to see.
void note_poll(Warp& warp, const Access& access);

/// One lane's checked read through a generic address, unseen by observers.
[[nodiscard]] const std::byte* peek(Warp& warp, const Instruction& instruction, unsigned lane, Address address,
                                    std::uint32_t bytes);

struct Located {
  Space space = Space::global;
  Block* owner = nullptr;  ///< Of shared memory, be it the warp's own block.
  Address start = 0;       ///< A global address, or an offset in the owner's shared memory.
  std::byte* host = nullptr;
};

/// Checks one lane's access to a range of any length, unseen by observers.
[[nodiscard]] Located locate_range(Warp& warp, const Instruction& instruction, unsigned lane, Space space,
                                   Address address, std::uint32_t bytes, std::uint32_t alignment, AccessKind kind);

}  // namespace warpsmith::emulator
