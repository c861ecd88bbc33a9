#pragma once

#include "harness/emulator/launch_detail.hpp"
#include "harness/emulator/observers/address_map.hpp"
#include "harness/emulator/run/warp.hpp"

namespace warpsmith::emulator {

/// Of one line, by their bits. Without an instruction for it, `popcount` is a call.
[[nodiscard]] inline std::uint32_t count_sectors(std::uint32_t bits) { return 0x4332322132212110 >> (4 * bits) & 7; }

/// The block in the middle of a grid.
[[nodiscard]] Dim3 middle_of(Dim3 grid);

/// The places next to one, by which the time model sees what neighbouring blocks share: one in y and in z, then a row
/// in x, which is long enough for blocks that each use a word of a sector.
[[nodiscard]] std::vector<Dim3> neighbours_of(Dim3 place, Dim3 grid);

/// Simulates LRU caches of all sizes at once for a few blocks, by the distance between two touches of a line.
/// The emulator runs a warp up to its next barrier, while a GPU's warps take turns; so touches are put in that order.
class LocalityRecorder {
 public:
  /// Some sectors of one line, as a warp's request touches them.
  struct Touch {
    Address line = 0;
    std::uint32_t sectors = 0;  ///< A bit for each.
    std::uint32_t fresh = 0;    ///< Those that the block has not touched before.
    int source_line = 0;
    bool is_load = false;
    bool bypasses_l1 = false;
  };

  explicit LocalityRecorder(LaunchDetail& detail) : detail_(detail) {}

  void begin_block(const Block& block);
  [[nodiscard]] bool is_recording() const { return is_recording_; }
  void begin_request(const Warp& warp) { turn_ = ++turns_[warp.index]; }
  void touch(const Touch& touch);
  void pass_barrier() { turns_.fill(std::ranges::max(turns_)); }
  void end_block(const Block& block);

 private:
  struct Entry {
    Address line;
    Reuse* reuse;
    std::uint32_t turn;
    std::uint8_t sectors;
    bool is_load;
  };

  [[nodiscard]] bool is_kept(Address line) const;
  void measure_distances();

  LaunchDetail& detail_;
  bool is_recording_ = false;
  std::array<std::uint32_t, warp_size> turns_{};  ///< By warp.
  std::uint32_t turn_ = 0;
  int thinning_ = 0;  ///< One line in 2 to this power is kept, which bounds the work and keeps distances in proportion.
  std::vector<Entry> entries_;
  AddressMap<SectorGroup> groups_;
  int source_line_ = 0;
  Reuse* reuse_ = nullptr;  ///< Of that line.
};

}  // namespace warpsmith::emulator
