#include "harness/emulator/run/block_runner.hpp"

#include <algorithm>
#include <functional>
#include <string_view>

#include "harness/emulator/emulator.hpp"
#include "harness/emulator/run/findings.hpp"
#include "harness/emulator/run/follower.hpp"

namespace warpsmith::emulator {
namespace {

constexpr std::uint64_t instructions_to_find_a_race = 1 << 16;

template <class Rows, class Name>
PerLane<std::uint32_t>& words_of(Rows& rows, Name name) {
  return rows[static_cast<std::size_t>(name)].words;
}

template <class T>
std::uint64_t hash_of(const std::vector<T>& values) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
}

}  // namespace

void BlockRunner::prepare(const Grid& grid, std::vector<Observer*> observers) {
  std::vector<Warp> warps = block_ ? std::move(block_->warps) : std::vector<Warp>();
  block_ = std::make_unique<Block>(grid);
  Block& block = *block_;
  block.observers = std::move(observers);
  block.follower = follower_among(block.observers);
  block.async = &async_;
  block.spreads.resize(grid.kernel.spread_count + 1);
  block.tallies.resize(grid.kernel.segments.size());
  longest_float_chain_ = 0;

  shared_.resize(std::max(shared_.size(), shared_bytes_of(grid) / sizeof(Row) + 1));
  block.shared = reinterpret_cast<std::byte*>(shared_.data());
  for (const SharedVariable& variable : grid.kernel.shared)
    block.shared_bounds.push_back({variable.offset, variable.bytes});
  block.shared_bounds[1].bytes = grid.shape.dynamic_shared_bytes;

  block.warps = std::move(warps);
  block.warps.resize(warps_in(grid.shape.block));
  for (unsigned index = 0; index < block.warps.size(); ++index) prepare_warp(block.warps[index], index);
}

void BlockRunner::prepare_warp(Warp& warp, unsigned index) {
  const Grid& grid = block_->grid;
  const Dim3 size = grid.shape.block;
  const std::uint32_t first = index * warp_size;
  const std::uint64_t threads = size.count() - first;
  warp.block = block_.get();
  warp.index = index;
  warp.launched = threads >= warp_size ? all_lanes : (Mask{1} << threads) - 1;
  warp.is_at_barrier = false;
  warp.groups.clear();
  for (const auto& frame : warp.frames) frame->lanes = 0;
  warp.banks[static_cast<std::size_t>(Bank::launch)] = reinterpret_cast<std::byte*>(grid.kernel.launch_bank.data());
  warp.banks[static_cast<std::size_t>(Bank::warp)] = reinterpret_cast<std::byte*>(warp.thread_rows.data());
  warp.banks[static_cast<std::size_t>(Bank::block)] = reinterpret_cast<std::byte*>(block_->block_rows.data());

  Dim3 thread = place_of(first, size);
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    words_of(warp.thread_rows, ThreadRow::x)[lane] = thread.x;
    words_of(warp.thread_rows, ThreadRow::y)[lane] = thread.y;
    words_of(warp.thread_rows, ThreadRow::z)[lane] = thread.z;
    if (++thread.x == size.x) thread = {0, thread.y + 1, thread.z};
    if (thread.y == size.y) thread = {0, 0, thread.z + 1};
  }
  words_of(warp.thread_rows, ThreadRow::warp).fill(index);
}

void BlockRunner::place_block(Dim3 cluster) {
  Block& block = *block_;
  const LaunchShape& shape = block.grid.shape;
  const Dim3 within = place_of(block.rank, shape.cluster);
  const Dim3 place{cluster.x * shape.cluster.x + within.x, cluster.y * shape.cluster.y + within.y,
                   cluster.z * shape.cluster.z + within.z};
  block.number = number_of(place, shape.grid);
  const auto sm = static_cast<std::uint32_t>(block.number % block.grid.sms);
  const std::array<std::uint32_t, static_cast<std::size_t>(BlockRow::count)> values{
      place.x, place.y, place.z, sm, cluster.x, cluster.y, cluster.z, within.x, within.y, within.z, block.rank};
  for (std::size_t row = 0; row < values.size(); ++row) block.block_rows[row].words.fill(values[row]);
}

void BlockRunner::start(Dim3 cluster) {
  Block& block = *block_;
  place_block(cluster);
  block.instructions = 0;
  block.polled_global = false;
  block.has_waited_for_grids = false;
  block.barriers = {};
  block.live_warps = all_lanes >> (warp_size - block.warps.size());
  async_.reset(block.grid);
  for (const Slot variable : block.shared_bounds) {
    if (variable.bytes > 0) fill_with_garbage(block.shared + variable.offset, variable.bytes);
  }
  for (Warp& warp : block.warps) {
    warp.matrix_queue.reset();
    start_warp(warp);
  }
  turn_ = 0;
}

BlockRunner::State BlockRunner::run(std::uint64_t instructions) {
  block_->pause_at = block_->instructions + instructions;
  try {
    return run_warps();
  } catch (const Rejection& rejection) {
    if (rejection.finding.verdict == Verdict::memory_error && block_->grid.settings.check_races) look_for_race();
    throw;
  }
}

Warp& BlockRunner::warp_in_turn(std::size_t turn) {
  const std::size_t count = block_->warps.size();
  const std::size_t within = turn < count ? turn : turn - count;
  return block_->warps[block_->grid.schedule.reverses_warps ? count - 1 - within : within];
}

BlockRunner::State BlockRunner::run_warps() {
  Block& block = *block_;
  while (block.live_warps != 0) {
    const std::uint64_t before = block.instructions;
    bool spins = false;
    for (; turn_ < block.warps.size(); ++turn_) {
      Warp& warp = warp_in_turn(turn_);
      async_.waiters[warp.index].lanes = 0;
      if (warp.is_at_barrier) continue;
      const Stop stop = run_warp(warp);
      if (stop == Stop::paused) return State::paused;
      spins |= stop == Stop::spinning;
    }
    turn_ = 0;
    if (spins) return State::spinning;
    const bool can_run = std::ranges::any_of(block.warps, [](const Warp& warp) {
      return std::ranges::find(warp.groups, Wait::none, &Group::wait) != warp.groups.end();
    });
    if (block.instructions == before && !can_run && block.live_warps != 0) report_deadlock(block);
  }
  return State::finished;
}

/// A wild address may have been read from where a warp that has not had its turn will write. That race is the cause.
void BlockRunner::look_for_race() {
  Block& block = *block_;
  for (Warp& warp : block.warps) {
    if (&warp == &warp_in_turn(turn_) || warp.is_at_barrier) continue;
    block.pause_at = block.instructions + instructions_to_find_a_race;
    try {
      std::ignore = run_warp(warp);
    } catch (const Rejection& rejection) {
      if (rejection.finding.verdict == Verdict::race) throw;
    }
  }
}

void BlockRunner::finish() {
  const Block& block = *block_;
  for (CopyQueue& stores : async_.bulk_stores) stores.land_all();
  for (const Warp& warp : block.warps) longest_float_chain_ = std::max(longest_float_chain_, warp.float_additions);
  for (Observer* observer : block.observers) observer->end_block(block);
}

bool BlockRunner::only_waits() const {
  return std::ranges::all_of(block_->warps, [&](const Warp& warp) {
    const Mask waiting = async_.waiters[warp.index].lanes;
    return std::ranges::all_of(
        warp.groups, [&](const Group& group) { return group.wait != Wait::none || (group.lanes & ~waiting) == 0; });
  });
}

std::uint64_t BlockRunner::fingerprint() const {
  std::uint64_t hash = 0;
  const auto add = [&hash](std::uint64_t value) { hash = std::rotl(hash ^ value, 29) * 0x9e3779b97f4a7c15; };
  for (const Warp& warp : block_->warps) {
    for (const Group& group : warp.groups) add(std::uint64_t{group.segment} << 32 | group.lanes);
    for (const auto& frame : warp.frames) add(frame->lanes != 0 ? hash_of(frame->registers) : 0);
  }
  return hash;
}

void BlockRunner::fail_here(Verdict verdict, const std::string& what) {
  const Kernel& kernel = block_->grid.kernel;
  for (std::size_t i = 0; i < block_->warps.size(); ++i) {
    Warp& warp = warp_in_turn(turn_ + i);
    const auto group = std::ranges::find(warp.groups, Wait::none, &Group::wait);
    if (group == warp.groups.end()) continue;
    warp.enter(group->frame);
    fail(warp, kernel.code[kernel.segments[group->segment].last], first_lane(group->lanes), verdict, what);
  }
  report_deadlock(*block_);
}

}  // namespace warpsmith::emulator
