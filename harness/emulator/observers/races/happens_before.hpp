#pragma once

#include <map>

#include "harness/emulator/observers/races/knowledge.hpp"
#include "harness/emulator/observers/races/moment.hpp"
#include "harness/emulator/run/warp.hpp"

// Which accesses are ordered before which, lane by lane.
//
// A block has one clock. What __syncthreads and a whole warp's __syncwarp order is one time each, so that most kernels
// never build a Knowledge. All else that orders threads hands Knowledge from some lanes to others.
namespace warpsmith::emulator::races {

/// What a thread has learnt from others.
struct View {
  Knowledge known;        ///< Comes before all that it does from now on.
  Knowledge for_block;    ///< Has been fenced, so a flag that it sets publishes this to its block.
  Knowledge for_device;   ///< The same, to all.
  Knowledge after_fence;  ///< Came with a relaxed read, and will be known after a fence.

  void join(const View& other);
  bool operator==(const View&) const = default;
};

/// What the writers of a flag have published.
struct Flag {
  Knowledge for_block;
  Knowledge for_device;
  std::uint32_t team = 0;  ///< The block, or cluster, that `for_block` is for.
};

/// The order as the threads of one running block see it.
class HappensBefore {
 public:
  void begin_block(std::uint32_t block, std::uint32_t team, std::size_t warps);

  /// Gives an access that ends with its instruction, or with a group, its block, time and actor.
  void date(Moment& moment, Mask lanes, Completion completion) {
    moment.block = block_;
    moment.time = clock_;
    moment.actor = actor_of(moment.reads() ? Channel::reads : Channel::accesses, moment.warp);
    if (completion != Completion::at_once) return date_in_group(moment, completion);
    if (moment.reads()) warps_[moment.warp].have_read |= lanes;
  }

  /// The same for a copy that an mbarrier counts. `owner` is the order of the mbarrier's block.
  void date(Moment& moment, const Signal& signal, HappensBefore& owner);

  void sync_lanes(const Warp& warp, Mask lanes);
  void meet_lanes(const Warp& warp, Mask lanes);

  /// For a warp that does not wait at the barrier.
  void arrive(const Warp& warp, unsigned barrier);

  /// True if all the block's threads took part.
  [[nodiscard]] bool pass_barrier(const Block& block, unsigned barrier, Mask waiting_warps);

  void commit_group(unsigned warp, Mask lanes, Completion kind);
  void wait_groups(unsigned warp, Mask lanes, Completion kind, std::uint32_t newest, bool only_reads);

  void signal(unsigned warp, Mask lanes, const Signal& signal, HappensBefore& owner);
  void signal_copies(unsigned warp, Mask lanes, const Signal& signal, HappensBefore& owner);
  void await(unsigned warp, Mask lanes, const Signal& signal, HappensBefore& owner);

  void fence(unsigned warp, Mask lanes, Ordering ordering);
  void acquire(unsigned warp, Mask lanes, const Flag& flag, bool needs_fence);
  void publish(unsigned warp, unsigned lane, Flag& flag) const;
  [[nodiscard]] bool has_fenced() const { return has_fenced_; }

  /// The lanes of an earlier moment that come before each of these lanes, through synchronisation.
  [[nodiscard]] Mask known_lanes(const Moment& earlier, unsigned warp, Mask lanes) const {
    if (earlier.block == block_ && !earlier.is_async()) {
      const WarpState& state = warps_[warp];
      const std::uint32_t in_warp = earlier.warp != warp ? 0 : earlier.reads() ? state.met_at : state.synced_at;
      if (earlier.time < std::max(barrier_at_, in_warp)) return all_lanes;
    }
    return learnt_lanes(earlier, warp, lanes);
  }

  /// The lanes of a warp for which their own part in an earlier moment is over.
  [[nodiscard]] Mask finished_lanes(const Moment& earlier, unsigned warp) const {
    if (earlier.block != block_ || earlier.warp != warp) return 0;
    return earlier.is_async() ? waited_lanes(earlier) : all_lanes;
  }

  /// Whether an access was over for all threads at the last barrier that all took part in.
  [[nodiscard]] bool is_settled(const Moment& earlier, Mask lanes) const;

  /// Whether some thread of the block comes after each of these lanes.
  [[nodiscard]] bool is_known_to_any(const Moment& earlier, Mask lanes) const;

 private:
  using Times = PerLane<std::uint32_t>;

  /// Lanes with one view.
  struct Party {
    Mask lanes = 0;
    View view;
  };

  struct CommittedGroup {
    Mask lanes = 0;
    std::uint32_t time = 0;
  };

  /// What each lane knows of itself alone, as the times before which it holds.
  struct Private {
    std::array<Times, 3> waited{};  ///< For `copies`, `bulk_reads` and `bulk_writes`.
    Times fenced_for_block{};
    Times fenced_for_device{};
    std::array<std::vector<CommittedGroup>, 2> groups;  ///< Of cp.async, and of bulk copies.
    std::uint32_t matrix_groups = 0;
  };

  struct WarpState {
    std::uint32_t synced_at = 0;
    std::uint32_t met_at = 0;
    Mask have_read = 0;    ///< Since they last met others.
    Mask have_waited = 0;  ///< Since the whole warp last learnt of it.
    Mask have_fenced = 0;  ///< The same.
    std::vector<Party> parties;
    std::unique_ptr<Private> own;
  };

  /// An mbarrier, or the cluster's barrier.
  struct Phases {
    std::uint64_t open = 0;
    View with_open;
    View before_open;
  };

  /// The block's copies that one mbarrier counts.
  struct SignalActor {
    std::uint16_t actor = 0;
    std::uint64_t phase = 0;
    std::uint32_t announced = 0;  ///< The time of the last fact that the mbarrier was given.
  };

  /// Which of their own accesses lanes pass on.
  enum class Share : std::uint8_t { reads, everything, unsettled };

  class Gathering;

  void date_in_group(Moment& moment, Completion completion);
  [[nodiscard]] Mask learnt_lanes(const Moment& earlier, unsigned warp, Mask lanes) const;
  [[nodiscard]] Mask waited_lanes(const Moment& earlier) const;
  [[nodiscard]] Private& private_of(unsigned warp);
  [[nodiscard]] View gathered(unsigned warp, Mask lanes, Share share);
  [[nodiscard]] View& open_phase(const Signal& signal);
  void learn(unsigned warp, Mask lanes, const View& view);
  void pass_full_barrier();

  std::uint32_t block_ = 0;
  std::uint32_t team_ = 0;
  std::uint32_t clock_ = 0;
  std::uint32_t barrier_at_ = 0;
  bool has_news_ = false;    ///< Since the last full barrier, some thread has learnt what no one time can say.
  bool has_fenced_ = false;  ///< Or has learnt of a fence.
  Knowledge known_to_all_;
  std::vector<WarpState> warps_;
  std::array<View, Barrier::count> arrivals_;
  std::array<Mask, Barrier::count> arrived_warps_{};
  std::map<std::uint32_t, Phases> phases_;
  std::map<std::pair<const Block*, std::uint32_t>, SignalActor> signal_actors_;
};

}  // namespace warpsmith::emulator::races
