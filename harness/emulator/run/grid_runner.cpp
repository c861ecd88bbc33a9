#include "harness/emulator/run/grid_runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <exception>
#include <thread>
#include <utility>

#include "harness/emulator/checker.hpp"
#include "harness/emulator/observers/counting.hpp"
#include "harness/emulator/observers/traffic.hpp"
#include "harness/emulator/run/cluster_choice.hpp"
#include "harness/emulator/run/cluster_runner.hpp"
#include "harness/emulator/run/schedule.hpp"

namespace warpsmith::emulator {
namespace {

constexpr std::uint64_t slice_instructions = 1 << 20;         // Between looks at the budget and at other threads.
constexpr std::uint64_t instructions_worth_a_thread = 20000;  // About twice what starting one costs.
constexpr std::uint64_t chunks_per_thread = 32;
constexpr std::uint64_t rounds_before_admitting = 16;
constexpr std::size_t runners_kept = 64;
/// Of a launch that has more warps than its budget has instructions. They may still show a fault, which says more.
constexpr std::uint64_t most_clusters_past_budget = 1 << 14;
constexpr std::uint64_t most_resident_bytes = std::uint64_t{2} << 30;

/// A BlockRunner with its observers.
struct Seat {
  BlockRunner* runner = nullptr;
  std::unique_ptr<TrafficCounter> traffic;
  std::vector<std::unique_ptr<Observer>> checks;
};

/// Consecutive clusters that one thread runs.
struct Chunk {
  std::uint64_t instructions = 0;  ///< Of those that finished.
  std::exception_ptr failure;      ///< Of the one after those.
};

/// Finds a state that repeats, however long its period, by comparing with one saved at doubling intervals.
class CycleFinder {
 public:
  bool repeats(std::uint64_t state) {
    if (steps_ > 0 && state == saved_) return true;
    if (std::has_single_bit(++steps_)) saved_ = state;
    return false;
  }

 private:
  std::uint64_t steps_ = 0;
  std::uint64_t saved_ = 0;
};

/// Its unit is the cluster, which in most launches is one block.
class GridRunner {
 public:
  GridRunner(const Grid& grid, const DeviceSpec& spec, const Settings& settings,
             std::vector<std::unique_ptr<BlockRunner>>& runners)
      : grid_(grid),
        spec_(spec),
        settings_(settings),
        runners_(runners),
        choice_(grid.shape, settings),
        clusters_(must_exceed_budget() ? most_clusters_past_budget : choice_.size()) {}

  LaunchCounters run() {
    if (grid_.kernel.is_order_sensitive && clusters_ > 0) {
      run_interleaved();
    } else {
      run_independently();
    }
    if (clusters_ < choice_.size()) {
      throw Rejection(Verdict::timeout, fmt::format("kernel `{}` {} with its {} blocks", grid_.name, over_budget(),
                                                    grid_.shape.grid.count()));
    }
    for (Checker* checker : grid_.checkers) checker->end_launch();
    return counters();
  }

  [[nodiscard]] std::uint64_t instructions() const { return instructions_; }

 private:
  /// Every warp runs at least one instruction.
  [[nodiscard]] bool must_exceed_budget() const {
    const std::uint64_t warps = warps_in(grid_.shape.block) * grid_.shape.cluster.count();
    return choice_.size() > std::max(settings_.instruction_budget / warps, most_clusters_past_budget);
  }

  /// As far as their threads' registers and local memory go.
  [[nodiscard]] std::uint64_t most_clusters_in_memory() const {
    std::uint64_t thread_bytes = 0;
    for (const Function& function : grid_.kernel.functions) {
      thread_bytes =
          std::max<std::uint64_t>(thread_bytes, function.local_bytes + function.register_rows * sizeof(std::uint32_t));
    }
    return most_resident_bytes / (thread_bytes * warp_size * warps_in(grid_.shape.block) * grid_.shape.cluster.count());
  }

  ClusterRunner& add_cluster() {
    if (cluster_runners_.size() >= most_clusters_in_memory()) {
      throw Rejection(Verdict::unsupported, fmt::format("the blocks of kernel `{}` that must run at once need over {} "
                                                        "GiB of registers and local memory; use smaller local arrays",
                                                        grid_.name, most_resident_bytes >> 30));
    }
    std::vector<BlockRunner*> runners(grid_.shape.cluster.count());
    for (BlockRunner*& runner : runners) runner = &add_seat();
    return cluster_runners_.emplace_back(std::move(runners));
  }

  BlockRunner& add_seat() {
    if (runners_.size() == seats_.size()) runners_.push_back(std::make_unique<BlockRunner>());
    Seat seat{runners_[seats_.size()].get()};
    std::vector<Observer*> observers;
    if (settings_.count) {
      seat.traffic = std::make_unique<TrafficCounter>(grid_.kernel);
      observers.push_back(seat.traffic.get());
    }
    for (Checker* checker : grid_.checkers)
      observers.push_back(seat.checks.emplace_back(checker->make_observer()).get());
    seat.runner->prepare(grid_, std::move(observers));
    return *seats_.emplace_back(std::move(seat)).runner;
  }

  [[nodiscard]] std::string over_budget() const {
    return fmt::format("exceeds the limit of {} warp instructions", settings_.instruction_budget);
  }

  void spend(std::uint64_t instructions) {
    instructions_ += instructions;
    if (instructions_ <= settings_.instruction_budget) return;
    throw Rejection(Verdict::timeout, fmt::format("kernel `{}` {}", grid_.name, over_budget()));
  }

  /// Each block may use the whole budget, so that where an endless loop is stopped does not depend on other threads.
  ClusterRunner::State run_slice(ClusterRunner& runner) const {
    const std::uint64_t budget = settings_.instruction_budget;
    const ClusterRunner::State state = runner.run(std::min(slice_instructions, budget - runner.instructions()) + 1);
    if (state != ClusterRunner::State::finished && runner.instructions() > budget) {
      runner.fail_here(Verdict::timeout, over_budget() + " in one block, and may never end");
    }
    return state;
  }

  /// Whether blocks that spin have changed nothing, and are back in a state that they were in before.
  static bool is_stuck(std::span<ClusterRunner* const> runners, bool has_changed, CycleFinder& cycle) {
    if (has_changed) {
      cycle = {};
      return false;
    }
    std::uint64_t state = 0;
    for (const ClusterRunner* runner : runners) state = std::rotl(state, 7) ^ runner->fingerprint();
    return cycle.repeats(state);
  }

  [[noreturn]] void report_endless_wait(ClusterRunner& runner) const {
    if (runner.has_polled_global() && choice_.is_sample()) {
      runner.fail_here(Verdict::unsupported, "waits for other blocks, so a sample of its blocks cannot run alone");
    }
    runner.blame_barrier();
    if (runner.only_sleeps()) runner.fail_here(Verdict::timeout, "sleeps in a loop that never ends");
    runner.fail_here(Verdict::sync_error, "deadlocks: it waits for memory that no running thread will change");
  }

  /// False if `is_needless` came true first.
  template <class Needless>
  bool run_alone(ClusterRunner& runner, std::uint64_t index, Needless is_needless) const {
    runner.start(choice_[index]);
    CycleFinder cycle;
    while (!is_needless()) {
      const std::uint64_t changes = runner.changes();
      const ClusterRunner::State state = run_slice(runner);
      if (state == ClusterRunner::State::finished) return true;
      if (state == ClusterRunner::State::spinning &&
          is_stuck(std::array{&runner}, runner.changes() != changes, cycle)) {
        report_endless_wait(runner);
      }
    }
    return false;
  }

  void run_independently() {
    ClusterRunner& runner = add_cluster();
    const bool may_share = settings_.threads > 1 && std::ranges::none_of(grid_.checkers, &Checker::needs_one_thread);
    for (std::uint64_t index = 0; index < clusters_; ++index) {
      const std::uint64_t left = clusters_ - index;
      if (may_share && index > 0 && left > 1 && instructions_ / index >= instructions_worth_a_thread / left + 1) {
        return run_in_parallel(index);
      }
      run_alone(runner, index, [] { return false; });
      spend(runner.instructions());
    }
  }

  /// Chunks are taken in order, and one is given up only for an earlier one's failure. So reading their results in
  /// order gives what one thread would have found.
  void run_in_parallel(std::uint64_t first) {
    const std::uint64_t threads =
        std::min({static_cast<std::uint64_t>(settings_.threads), clusters_ - first, most_clusters_in_memory()});
    const std::uint64_t chunk_size = (clusters_ - first - 1) / (threads * chunks_per_thread) + 1;
    std::vector<Chunk> chunks((clusters_ - first - 1) / chunk_size + 1);
    const std::uint64_t allowance = settings_.instruction_budget - instructions_;
    std::atomic<std::uint64_t> next = 0;
    std::atomic<std::uint64_t> spent = 0;
    std::atomic<std::uint64_t> first_failed = chunks.size();

    const auto run_chunk = [&](ClusterRunner& runner, std::uint64_t number) {
      Chunk chunk;
      try {
        const std::uint64_t begin = first + number * chunk_size;
        for (std::uint64_t i = begin; i < std::min(begin + chunk_size, clusters_) && chunk.instructions <= allowance;
             ++i) {
          if (!run_alone(runner, i, [&] { return first_failed.load() < number; })) break;
          chunk.instructions += runner.instructions();
        }
      } catch (...) {
        chunk.failure = std::current_exception();
        std::uint64_t known = first_failed;
        while (number < known && !first_failed.compare_exchange_weak(known, number)) {
        }
      }
      spent += chunk.instructions;
      chunks[number] = chunk;
    };
    const auto work = [&](ClusterRunner* runner) {
      while (spent <= allowance) {
        const std::uint64_t number = next++;
        if (number >= first_failed) return;
        run_chunk(*runner, number);
      }
    };
    {
      std::vector<std::jthread> helpers;
      while (cluster_runners_.size() < threads) helpers.emplace_back(work, &add_cluster());
      work(&cluster_runners_.front());
    }
    for (const Chunk& chunk : chunks) {
      spend(chunk.instructions);
      if (chunk.failure) std::rethrow_exception(chunk.failure);
    }
  }

  /// As many as the GPU holds at once, if registers are not the limit.
  [[nodiscard]] std::uint64_t most_resident_clusters() const {
    const std::uint64_t warps = warps_in(grid_.shape.block);
    const std::uint64_t shared = std::uint64_t{grid_.kernel.static_shared_bytes} + grid_.shape.dynamic_shared_bytes;
    const std::uint64_t per_sm =
        std::min({static_cast<std::uint64_t>(spec_.max_blocks_per_sm), spec_.max_warps_per_sm / warps,
                  spec_.shared_per_sm_kib * std::uint64_t{1024} / std::max<std::uint64_t>(shared, 1)});
    return std::max<std::uint64_t>(std::max<std::uint64_t>(per_sm, 1) * grid_.sms / grid_.shape.cluster.count(), 1);
  }

  /// Blocks run one after another. Only while those that have started spin are more started beside them.
  void run_interleaved() {
    std::vector<ClusterRunner*> resident;
    std::vector<ClusterRunner*> idle;
    std::uint64_t next = 0;
    std::uint64_t wanted = 1;
    std::uint64_t rounds = 0;
    CycleFinder cycle;
    const bool may_vary = !choice_.is_sample() && most_resident_clusters() >= room_to_reorder;
    const Schedule schedule = may_vary ? grid_.schedule : Schedule();
    const auto admit = [&] {
      if (idle.empty()) idle.push_back(&add_cluster());
      resident.push_back(idle.back());
      idle.pop_back();
      resident.back()->start(choice_[schedule.reorders_blocks ? reordered(next, choice_.size()) : next]);
      ++next;
    };
    while (next < clusters_ || !resident.empty()) {
      if (resident.empty() && schedule.polls_before_overtaking > 0 && next + 1 < clusters_) {
        admit();
        if (!give_head_start(resident, idle)) continue;
        admit();
        std::ranges::reverse(resident);
      }
      while (next < clusters_ && resident.size() < wanted) admit();
      const std::size_t started = resident.size();
      const bool has_changed = run_round(resident, idle);
      const bool waits_for_others = std::ranges::any_of(resident, &ClusterRunner::has_polled_global);
      if (resident.empty()) {
        wanted = 1;
        rounds = 0;
        cycle = {};
      } else if (waits_for_others && next < clusters_ && resident.size() < most_resident_clusters()) {
        // While blocks finish, more of them would only lengthen the queue that spins.
        if (!has_changed || (resident.size() == started && ++rounds % rounds_before_admitting == 0)) {
          wanted = std::min(2 * wanted, most_resident_clusters());
        }
        cycle = {};
      } else if (is_stuck(resident, has_changed, cycle)) {
        report_endless_wait(*resident.front());
      }
    }
  }

  /// Runs the one resident cluster up to where the next is to overtake it. False if it finished before.
  bool give_head_start(std::vector<ClusterRunner*>& resident, std::vector<ClusterRunner*>& idle) {
    ClusterRunner& runner = *resident.front();
    runner.pause_after_polls(grid_.schedule.polls_before_overtaking);
    run_round(resident, idle);
    runner.pause_after_polls(0);
    return !resident.empty();
  }

  /// Gives each block a turn. True if one finished, changed memory, or did more than spin.
  bool run_round(std::vector<ClusterRunner*>& resident, std::vector<ClusterRunner*>& idle) {
    bool has_changed = false;
    for (ClusterRunner*& runner : resident) {
      const std::uint64_t instructions = runner->instructions();
      const std::uint64_t changes = runner->changes();
      const ClusterRunner::State state = run_slice(*runner);
      has_changed |= runner->changes() != changes || state != ClusterRunner::State::spinning;
      if (state == ClusterRunner::State::finished) {
        spend(runner->instructions() - instructions);
        idle.push_back(std::exchange(runner, nullptr));
      } else if ((instructions_ += runner->instructions() - instructions) > settings_.instruction_budget) {
        runner->fail_here(Verdict::timeout, over_budget());
      }
    }
    std::erase(resident, nullptr);
    return has_changed;
  }

  [[nodiscard]] LaunchCounters counters() {
    LaunchCounters counters{.blocks_run = clusters_ * grid_.shape.cluster.count()};
    std::vector<Tally> tallies(grid_.kernel.segments.size());
    for (const Seat& seat : seats_) {
      for (std::size_t i = 0; i < tallies.size(); ++i) {
        const Tally& tally = seat.runner->block().tallies[i];
        tallies[i] = {tallies[i].warps + tally.warps, tallies[i].lanes + tally.lanes,
                      tallies[i].divergences + tally.divergences};
      }
      counters.longest_float_chain = std::max(counters.longest_float_chain, seat.runner->longest_float_chain());
      if (seat.traffic && &seat != &seats_.front()) seats_.front().traffic->merge(*seat.traffic);
    }
    if (!settings_.count || seats_.empty()) {
      counters.total = count_briefly(grid_.kernel, tallies);
      return counters;
    }
    LaunchDetail detail = seats_.front().traffic->report(counters, choice_.is_sample());
    count_by_line(grid_.kernel, tallies, counters.by_line, detail);
    counters.detail = std::make_shared<const LaunchDetail>(std::move(detail));
    for (const auto& [line, part] : counters.by_line) counters.total += part;
    return counters;
  }

  const Grid& grid_;
  const DeviceSpec& spec_;
  const Settings& settings_;
  std::vector<std::unique_ptr<BlockRunner>>& runners_;
  ClusterChoice choice_;
  std::uint64_t clusters_;
  std::vector<Seat> seats_;
  std::deque<ClusterRunner> cluster_runners_;
  std::uint64_t instructions_ = 0;
};

}  // namespace

LaunchCounters run_grid(const Grid& grid, const DeviceSpec& spec, Settings& settings,
                        std::vector<std::unique_ptr<BlockRunner>>& runners) {
  if (runners.size() > runners_kept) runners.resize(runners_kept);
  GridRunner runner(grid, spec, settings, runners);
  try {
    LaunchCounters counters = runner.run();
    settings.instruction_budget -= runner.instructions();
    return counters;
  } catch (const Rejection& rejection) {
    const bool is_spent = rejection.finding.verdict == Verdict::timeout;
    settings.instruction_budget -= is_spent ? settings.instruction_budget : runner.instructions();
    throw;
  }
}

}  // namespace warpsmith::emulator
