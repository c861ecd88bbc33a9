#pragma once

#include "harness/emulator/run/warp.hpp"

namespace warpsmith::emulator {

/// What Settings::schedule stands for. Threads that use no atomics or flags keep their order: if it mattered, they
/// would have a race.
[[nodiscard]] Schedule choose_schedule(const Kernel& kernel, std::uint64_t seed);

/// So many clusters must fit on the device at once, for those that wait for lower numbers to go on when reordered.
inline constexpr std::uint64_t room_to_reorder = 8;

/// Which of `count` clusters starts in this turn: the last, and then the others in short runs, each backwards.
[[nodiscard]] std::uint64_t reordered(std::uint64_t turn, std::uint64_t count);

}  // namespace warpsmith::emulator
