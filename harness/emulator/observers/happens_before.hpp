#pragma once

#include <unordered_map>

#include "harness/emulator/run/warp.hpp"

// Which accesses are ordered before which.
//
// Each warp has a clock that ticks when it synchronises. Inside a block, vector clocks follow barriers and warp
// instructions exactly. Through memory they would need an entry for every warp of the grid, so order there is one
// number: a fence followed by a strong write publishes the accesses before it under the next stamp, and a strong read
// of that word acquires all stamps up to it. This can see order where there is none, but never misses it.
namespace warpsmith::emulator {

/// Some lanes of a warp, at a time on its clock.
struct Moment {
  std::uint32_t block = 0;  ///< Counted from 1, in the order in which blocks start.
  std::uint32_t time = 0;
  Mask lanes = 0;
  std::uint32_t warp : 5 = 0;
  std::uint32_t instruction : 23 = 0;
  std::uint32_t kind : 3 = 0;  ///< These last fields are the race checker's. They share the word to save memory.
  std::uint32_t is_repeated : 1 = 0;
};

/// What the blocks of a launch have published.
struct Publications {
  struct Entry {
    std::uint32_t before = 0;  ///< On the warp's clock.
    std::uint32_t stamp = 0;
  };

  std::vector<std::uint64_t> block_numbers{0};
  std::uint32_t last_stamp = 0;
  std::unordered_map<std::uint64_t, std::vector<Entry>> by_warp;
};

/// The clocks of the running block. They are never reset: a new block's times are later than all that is known.
class HappensBefore {
 public:
  explicit HappensBefore(Publications& publications) : publications_(publications) {}

  void begin_block(const Block& block);
  void sync_lanes(const Warp& warp, Mask lanes);
  void arrive(const Warp& warp, unsigned barrier);
  void pass_barrier(const Block& block, unsigned barrier, Mask waiting_warps);
  void fence(const Warp& warp, bool is_block_scoped);

  /// For a strong write. Returns the stamp that it carries.
  [[nodiscard]] std::uint32_t publish(const Warp& warp);
  void acquire(const Warp& warp, std::uint32_t stamp) {
    acquired_[warp.index] = std::max(acquired_[warp.index], stamp);
  }

  [[nodiscard]] Moment now(const Warp& warp) const { return {block_, clocks_[warp.index], 0, warp.index & 31}; }

  /// Whether a moment is before all that the warp does from now on.
  [[nodiscard]] bool precedes(const Moment& earlier, unsigned warp) const {
    return (earlier.block == block_ && earlier.time < known_[warp].times[earlier.warp]) ||
           (acquired_[warp] != 0 && is_acquired(earlier, warp));
  }

  /// Of a moment that does not precede the whole warp, the lanes that do not precede this one.
  [[nodiscard]] Mask unordered_lanes(const Moment& earlier, unsigned warp, unsigned lane) const;

 private:
  /// For each warp, or each lane of one, the time before which its accesses are known.
  struct Knowledge {
    PerLane<std::uint32_t> times{};

    void join(const Knowledge& other) {
      for (unsigned i = 0; i < warp_size; ++i) times[i] = std::max(times[i], other.times[i]);
    }
  };

  [[nodiscard]] bool is_acquired(const Moment& earlier, unsigned warp) const;

  Publications& publications_;
  std::uint32_t block_ = 0;
  PerLane<std::uint32_t> clocks_{};
  PerLane<Knowledge> known_;
  std::vector<PerLane<Knowledge>> known_by_lane_;  ///< Empty until part of a warp synchronises.
  std::array<Knowledge, Barrier::count> gathered_;
  std::array<std::uint32_t, Barrier::count> gathered_stamps_{};

  PerLane<std::uint32_t> acquired_{};
  std::array<Knowledge, 2> fenced_;  ///< For the device, and for the block.
  std::array<Knowledge, 2> published_;
  bool has_new_fence_ = false;
  std::uint32_t stamp_ = 0;
};

}  // namespace warpsmith::emulator
