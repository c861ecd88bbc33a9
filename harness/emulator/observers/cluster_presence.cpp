#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "harness/emulator/observers/checkers.hpp"
#include "harness/emulator/run/async_state.hpp"
#include "harness/emulator/run/findings.hpp"

// A block's start and exit belong to no thread, so a clock for each block is enough. Clocks travel through mbarriers
// and the cluster's barrier. A block that polls memory is taken to know all that has happened in its cluster.
namespace warpsmith::emulator {
namespace {

struct Clocks {
  std::array<std::uint64_t, largest_cluster> times{};  ///< By rank. A block starts at 1.

  void join(const Clocks& other) {
    for (std::size_t rank = 0; rank < largest_cluster; ++rank) times[rank] = std::max(times[rank], other.times[rank]);
  }
};

struct Visit {
  const Warp* warp = nullptr;
  const Instruction* instruction = nullptr;
  unsigned lane = 0;
  std::uint32_t offset = 0;
  std::uint64_t time = 0;
};

class Presence final : public Observer {
 public:
  void begin_block(const Block& block) override {
    block_ = &block;
    seat_ = std::ranges::find(block.observers, this) - block.observers.begin();
    known_ = {};
    now() = 1;
    last_arrivals_ = {};
    phases_.clear();
  }

  void end_block(const Block& block) override {
    for (std::size_t rank = 0; rank < block.cluster.size(); ++rank) {
      if (last_arrivals_[rank].time <= known_.times[rank]) continue;
      report_absence(last_arrivals_[rank], "arrives at the mbarrier at", block,
                     "may have exited: that block must wait for it, as by a last cluster.sync()");
    }
  }

  void access(const Warp& warp, const Access& access) override {
    if (access.space == Space::shared) {
      enter({&warp, &access.instruction, first_lane(access.lanes), access.offsets.first}, access.owner);
    }
    if (!access.instruction.polls || (access.space != Space::global && access.space != Space::shared)) return;
    if (!block_->grid.kernel.synchronises_through_memory) return;
    for (const Block* other : block_->cluster) known_.join(observer_of(*other).known_);
  }

  void transfer(const Warp& warp, const Stretch& stretch) override {
    if (stretch.space != Space::shared) return;
    enter({&warp, &stretch.instruction, stretch.lane, static_cast<std::uint32_t>(stretch.start)}, stretch.owner);
    if (stretch.completion == Completion::signal) release(stretch.signal);
  }

  void signal(const Warp& warp, Mask lanes, const Signal& signal) override {
    const Visit arrival{&warp, warp.block->async->last_arrival, first_lane(lanes), signal.offset, ++now()};
    if (signal.offset != Signal::cluster_barrier && enter(arrival, signal.owner)) {
      observer_of(*signal.owner).last_arrivals_[block_->rank] = arrival;
    }
    release(signal);
  }

  void await(const Warp& /*warp*/, Mask /*lanes*/, const Signal& signal) override { known_.join(clocks_of(signal)); }

 private:
  [[nodiscard]] std::uint64_t& now() { return known_.times[block_->rank]; }
  [[nodiscard]] Presence& observer_of(const Block& block) const {
    return static_cast<Presence&>(*block.observers[seat_]);
  }

  /// Only the open phase and the one before it are in use, and later ones include them.
  [[nodiscard]] Clocks& clocks_of(const Signal& signal) const {
    return observer_of(*signal.owner).phases_[signal.offset][signal.phase & 1];
  }

  void release(const Signal& signal) { clocks_of(signal).join(known_); }

  /// False if the memory is the block's own.
  bool enter(const Visit& visit, const Block* owner) const {
    if (owner == nullptr || owner == block_) return false;
    if (known_.times[owner->rank] == 0)
      report_absence(visit, "touches", *owner, "may not have started: a cluster.sync() must come first");
    return true;
  }

  static void report_absence(const Visit& visit, const char* what, const Block& owner, const char* why) {
    report(*visit.warp, *visit.instruction, visit.lane, Verdict::race,
           unquoted(shared_variable_at(owner.grid.kernel, visit.offset).name),
           fmt::format("{} {} in block {}, which {}", what, describe_shared(owner.grid.kernel, visit.offset),
                       coordinates(owner.number, owner.grid.shape.grid), why));
  }

  const Block* block_ = nullptr;
  std::size_t seat_ = 0;  ///< Among the block's observers.
  Clocks known_;
  std::array<Visit, largest_cluster> last_arrivals_;       ///< At its mbarriers, by the visitor's rank.
  std::map<std::uint32_t, std::array<Clocks, 2>> phases_;  ///< Of this block's barriers.
};

class ClusterPresence final : public Checker {
 public:
  [[nodiscard]] bool begin_launch(const Grid& grid) override { return grid.shape.cluster.count() > 1; }
  [[nodiscard]] std::unique_ptr<Observer> make_observer() override { return std::make_unique<Presence>(); }
};

}  // namespace

std::unique_ptr<Checker> make_cluster_presence_checker(const Memory& /*memory*/, const Settings& /*settings*/) {
  return std::make_unique<ClusterPresence>();
}

}  // namespace warpsmith::emulator
