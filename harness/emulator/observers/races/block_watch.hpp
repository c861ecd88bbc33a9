#pragma once

#include "harness/emulator/observers/races/launch_watch.hpp"

namespace warpsmith::emulator::races {

/// The observer of one block after another. It keeps their order up to date, and takes each access to its History.
class BlockWatch final : public Observer {
 public:
  explicit BlockWatch(LaunchWatch& launch);

  void begin_block(const Block& block) override;
  void end_block(const Block& block) override;
  void access(const Warp& warp, const Access& access) override;
  void transfer(const Warp& warp, const Stretch& stretch) override;
  void fence(const Warp& warp, Mask lanes, Ordering ordering) override { order_.fence(warp.index, lanes, ordering); }
  void fence_proxy(const Warp& /*warp*/, Mask /*lanes*/) override { ++proxy_fences_; }
  void sync_lanes(const Warp& warp, Mask lanes) override { order_.sync_lanes(warp, lanes); }
  void meet_lanes(const Warp& warp, Mask lanes) override { order_.meet_lanes(warp, lanes); }
  void arrive(const Warp& warp, unsigned barrier) override;
  void pass_barrier(const Block& block, unsigned barrier, Mask waiting_warps) override;
  void commit_group(const Warp& warp, Mask lanes, Completion kind) override {
    order_.commit_group(warp.index, lanes, kind);
  }
  void wait_groups(const Warp& warp, Mask lanes, Completion kind, std::uint32_t newest, bool only_reads) override {
    order_.wait_groups(warp.index, lanes, kind, newest, only_reads);
  }
  void signal(const Warp& warp, Mask lanes, const Signal& signal) override;
  void signal_copies(const Warp& warp, Mask lanes, const Signal& signal) override;
  void await(const Warp& warp, Mask lanes, const Signal& signal) override;

 private:
  /// Another block's access to this one's shared memory.
  struct Visit {
    Moment moment;
    Mask lanes = 0;
    Address offset = 0;
  };

  /// The last store to 16 bytes of shared memory.
  struct LastStore {
    Witness witness;
    std::uint64_t proxy_fences = 0;  ///< Before it; 0 for a copy, which needs none.
  };

  [[nodiscard]] BlockWatch& watch_of(const Block* owner);
  [[nodiscard]] std::uint64_t number_of(const Moment& moment) const;
  [[nodiscard]] Zones zones_of(Space space, const Sweep& sweep, std::int32_t lowest, std::int32_t highest) const;
  [[nodiscard]] Request request_for(const Warp& warp, const Access& access, Action action);
  void watch(const Warp& warp, const Access& access);
  void watch_shared_load(const Warp& warp, const Access& access);
  void synchronise_through(const Access& access, const Request& request);
  void check(Space space, const Block* owner, const Request& request);
  void check_global(const Request& request);
  void check_proxy(const Request& request);
  void check_initialised(const Warp& warp, Mask lanes, const Signal& signal);
  void note_visit(const Request& request);
  void report(Space space, const Race& race, std::string_view lack = {});

  LaunchWatch& launch_;
  const Block* block_ = nullptr;
  HappensBefore order_;
  History shared_;
  History global_;  ///< Unused if the launch is linked, as is the footprint.
  std::unique_ptr<Footprint> footprint_;
  AddressMap<Flag> shared_flags_;  ///< By cell, from 1.

  std::vector<Visit> visits_;                      ///< The last of each actor's lanes.
  std::map<std::uint32_t, Witness> initialisers_;  ///< Of mbarriers, by offset.
  std::vector<LastStore> last_stores_;
  std::uint64_t proxy_fences_ = 0;

  // Where races have been accepted.
  std::vector<const SharedVariable*> variables_accepted_;
  std::vector<std::uint64_t> slots_accepted_;
};

}  // namespace warpsmith::emulator::races
