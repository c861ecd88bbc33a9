#pragma once

#include "harness/emulator/run/warp.hpp"

// How a warp's lanes diverge, meet again and wait for each other.
//
// Lanes at one place form a group. The group in the deepest call and with the lowest rank runs, and stops where it
// catches up with another, so lanes reconverge as early as they can (decode/passes.hpp gives the ranks). A stack of
// reconvergence points was rejected: it cannot let a lane that holds a lock overtake one that spins on it.
namespace warpsmith::emulator {

enum class Stop : std::uint8_t {
  blocked,   ///< Every lane has exited, or waits for others.
  spinning,  ///< It polls memory that another warp or block must change.
  paused,    ///< Block::pause_at is reached.
};

void start_warp(Warp& warp);
[[nodiscard]] Stop run_warp(Warp& warp);

/// Lets lanes go on along an edge, together with any that are there already.
void add_group(Warp& warp, Frame* frame, Edge edge, Mask lanes, Wait wait = Wait::none);

// In calls.cpp.
[[nodiscard]] Frame* open_frame(Warp& warp, const Function& function, Frame* caller, Mask lanes);
void call_function(Warp& warp, const Group& group);
void leave_function(Warp& warp, const Group& group);

// In synchronisation.cpp.

/// Runs a collective instruction at once, if `lanes` are all that it needs.
[[nodiscard]] bool try_collective(Warp& warp, const Instruction& instruction, Mask lanes);

/// After lanes began to wait or exited: frees those whose partners are now all there.
void settle(Warp& warp);

/// For a block in which every thread waits.
[[noreturn]] void report_deadlock(Block& block);

}  // namespace warpsmith::emulator
