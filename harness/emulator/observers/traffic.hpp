#pragma once

#include "harness/emulator/observers/banks.hpp"
#include "harness/emulator/observers/copy_waits.hpp"
#include "harness/emulator/observers/locality.hpp"

namespace warpsmith::emulator {

/// Counts requests, sectors and wavefronts, and all else that depends on addresses or on the order of events.
class TrafficCounter final : public Observer {
 public:
  explicit TrafficCounter(const Kernel& kernel);

  void begin_block(const Block& block) override;
  void end_block(const Block& block) override;
  void access(const Warp& warp, const Access& access) override { count_(*this, warp, access); }
  void transfer(const Warp& warp, const Stretch& stretch) override;
  void sync_lanes(const Warp& /*warp*/, Mask /*lanes*/) override { shared_.end_stretch(); }
  void arrive(const Warp& /*warp*/, unsigned /*barrier*/) override { shared_.end_stretch(); }
  void pass_barrier(const Block& /*block*/, unsigned /*barrier*/, Mask /*warps*/) override { locality_.pass_barrier(); }
  void commit_group(const Warp& warp, Mask lanes, Completion kind) override;
  void wait_groups(const Warp& warp, Mask lanes, Completion kind, std::uint32_t newest, bool only_reads) override;
  void signal_copies(const Warp& warp, Mask lanes, const Signal& signal) override;
  void await(const Warp& warp, Mask /*lanes*/, const Signal& signal) override { copies_.await(warp, signal); }

  void merge(const TrafficCounter& other);

  /// Adds to the counters by line, and returns the detail.
  [[nodiscard]] LaunchDetail report(LaunchCounters& counters, bool lists_atomics);

 private:
  /// A bit for each of 64 neighbouring sectors.
  struct Sectors {
    std::uint64_t loaded = 0;
    std::uint64_t stored = 0;
    std::uint64_t touched_by_block = 0;
    std::uint64_t block = 0;
  };

  /// Neighbouring bytes that a request touches, counted from its first lane's address.
  struct Run {
    std::int32_t first = 0;
    std::int32_t last = 0;
  };

  /// An instruction, and what followed from the last spread that it had.
  struct Site {
    Counters* counters = nullptr;
    std::uint64_t global_version = 0;
    std::vector<Run> runs;  ///< In ascending order.
    std::uint32_t distinct_bytes = 0;
    std::uint32_t bank_wavefronts = 0;  ///< In L1; 0 until a recorded block needs it.
    SharedCounter::Site shared;
  };

  /// What one global request touches.
  struct Reach {
    std::uint32_t sectors = 0;
    std::uint32_t lines = 0;
  };

  static void count(TrafficCounter& self, const Warp& warp, const Access& access);
  [[nodiscard]] Site& site_of(const Instruction& instruction);
  static void find_runs(const Access& access, Site& site);
  [[nodiscard]] Reach touch_lines(const Access& access, const Site& site);
  void touch_line(LocalityRecorder::Touch touch);
  void note_scatter(const Access& access, Site& site, const Reach& reach, std::uint32_t fewest_lines);
  void count_global(const Warp& warp, const Access& access, Site& site);
  void count_local(const Access& access, Counters& counters);
  void count_constant(const Access& access, Counters& counters);

  const Kernel& kernel_;
  void (*count_)(TrafficCounter&, const Warp&, const Access&);
  std::vector<std::uint32_t> site_numbers_;  ///< By instruction; 0 until it has run.
  std::vector<Site> sites_{1};
  std::map<int, Counters> by_line_;
  AddressMap<Sectors> sectors_;
  AddressMap<std::uint64_t> atomics_;
  std::uint64_t block_ = 0;
  std::uint64_t block_load_sectors_ = 0;
  PerLane<std::uint64_t> batches_by_warp_{};  ///< Of global loads, with no store and no loop between them.
  const Instruction* open_batch_ = nullptr;   ///< Its last load.
  LaunchDetail detail_;
  SharedCounter shared_;
  CopyWaitCounter copies_;
  LocalityRecorder locality_{detail_};
};

}  // namespace warpsmith::emulator
