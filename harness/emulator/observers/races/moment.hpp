#pragma once

#include "harness/emulator/lanes.hpp"

namespace warpsmith::emulator::races {

enum class Action : std::uint8_t {
  read,
  poll,    ///< A read that is meant to meet updates.
  update,  ///< An atomic, or a store that is meant to meet polls.
  write,
};
inline constexpr std::size_t action_count = 4;

/// A warp has an actor on each channel. Whoever comes after one access of an actor's lane comes after its earlier ones.
enum class Channel : std::uint8_t {
  accesses,  ///< A fact about these holds for `reads` too.
  reads,
  copies,
  bulk_reads,
  bulk_writes,
  matrices,  ///< One actor for a warpgroup, whose time is its count of groups.
  signals,   ///< One actor for each mbarrier that counts the block's copies, after `whole_block`.
};

[[nodiscard]] constexpr std::uint16_t actor_of(Channel channel, unsigned warp) {
  return static_cast<std::uint16_t>(static_cast<unsigned>(channel) * warp_size + warp);
}

/// Stands for the `accesses` of all the block's warps.
inline constexpr std::uint16_t whole_block = actor_of(Channel::signals, 0);

/// Who made an access, when and how, but for the lanes.
struct Moment {
  std::uint32_t block = 0;  ///< Counted in the order of starting, where blocks can synchronise; else 0.
  std::uint32_t time = 0;   ///< On that block's clock.
  int line = 0;
  std::uint16_t actor = 0;
  std::uint8_t warp = 0;
  Action action : 2 = Action::read;
  bool is_atomic : 1 = false;
  bool compares : 1 = false;
  bool is_narrow : 1 = false;  ///< Atomic only among its own block's threads.
  bool is_tested : 1 = false;  ///< What it reads is compared.
  bool has_values : 1 = false;

  bool operator==(const Moment&) const = default;

  [[nodiscard]] Channel channel() const {
    return actor < whole_block ? static_cast<Channel>(actor / warp_size) : Channel::signals;
  }
  [[nodiscard]] bool is_async() const { return actor >= actor_of(Channel::copies, 0); }
  [[nodiscard]] bool reads() const { return action <= Action::poll; }
};

/// A value for each kind of action.
template <class T>
struct ByAction {
  std::array<T, action_count> values{};

  T& operator[](Action action) { return values[static_cast<std::size_t>(action)]; }
  const T& operator[](Action action) const { return values[static_cast<std::size_t>(action)]; }
};

}  // namespace warpsmith::emulator::races
