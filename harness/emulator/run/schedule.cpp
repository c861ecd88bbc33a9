#include "harness/emulator/run/schedule.hpp"

#include <algorithm>
#include <random>

namespace warpsmith::emulator {

Schedule choose_schedule(const Kernel& kernel, std::uint64_t seed) {
  if (seed == 0) return {};
  // Neighbouring seeds must give unrelated choices.
  std::minstd_rand random(static_cast<std::uint32_t>(seed * 0x9e3779b97f4a7c15 >> 32));
  const auto one_of = [&](std::uint32_t count) { return static_cast<std::uint32_t>(random() >> 8) % count; };
  const bool has_atomics = std::ranges::any_of(
      kernel.code, [](const Instruction& instruction) -> bool { return instruction.ordering.is_strong; });
  return {.reorders_blocks = one_of(2) == 0,
          .reverses_warps = one_of(2) == 0 && has_atomics,
          .keeps_lanes_apart = one_of(2) == 0,
          .polls_before_overtaking = std::array{0U, 1U, 1U, 2U}[one_of(4)]};
}

std::uint64_t reordered(std::uint64_t turn, std::uint64_t count) {
  constexpr std::uint64_t run = room_to_reorder / 2;
  if (turn == 0) return count - 1;
  const std::uint64_t first = (turn - 1) / run * run;
  return std::min(first + run, count - 1) - (turn - first);
}

}  // namespace warpsmith::emulator
