#include "harness/emulator/run/block_runner.hpp"

#include <algorithm>
#include <functional>
#include <string_view>

#include "harness/emulator/run/follower.hpp"

namespace warpsmith::emulator {
namespace {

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
  alone_ = &block;
  block.cluster = {&alone_, 1};
  block.spreads.resize(grid.kernel.spread_count + 1);
  block.tallies.resize(grid.kernel.segments.size());
  longest_float_chain_ = 0;

  const std::uint32_t dynamic_bytes = grid.shape.dynamic_shared_bytes;
  const std::size_t bytes =
      dynamic_bytes > 0 ? grid.kernel.shared[1].offset + dynamic_bytes : grid.kernel.static_shared_bytes;
  shared_.resize(std::max(shared_.size(), bytes / sizeof(Row) + 1));
  block.shared = reinterpret_cast<std::byte*>(shared_.data());
  for (const SharedVariable& variable : grid.kernel.shared)
    block.shared_bounds.push_back({variable.offset, variable.bytes});
  block.shared_bounds[1].bytes = dynamic_bytes;

  block.warps = std::move(warps);
  block.warps.resize((grid.shape.block.count() + warp_size - 1) / warp_size);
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

  Dim3 thread{first % size.x, first / size.x % size.y, first / size.x / size.y};
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    words_of(warp.thread_rows, ThreadRow::x)[lane] = thread.x;
    words_of(warp.thread_rows, ThreadRow::y)[lane] = thread.y;
    words_of(warp.thread_rows, ThreadRow::z)[lane] = thread.z;
    if (++thread.x == size.x) thread = {0, thread.y + 1, thread.z};
    if (thread.y == size.y) thread = {0, 0, thread.z + 1};
  }
  words_of(warp.thread_rows, ThreadRow::warp).fill(index);
}

void BlockRunner::start(std::uint64_t number) {
  Block& block = *block_;
  const Dim3 size = block.grid.shape.grid;
  block.number = number;
  block.instructions = 0;
  block.polled_global = false;
  block.has_waited_for_grids = false;
  block.barriers = {};
  block.live_warps = all_lanes >> (warp_size - block.warps.size());
  words_of(block.block_rows, BlockRow::x).fill(static_cast<std::uint32_t>(number % size.x));
  words_of(block.block_rows, BlockRow::y).fill(static_cast<std::uint32_t>(number / size.x % size.y));
  words_of(block.block_rows, BlockRow::z).fill(static_cast<std::uint32_t>(number / size.x / size.y));
  words_of(block.block_rows, BlockRow::sm).fill(static_cast<std::uint32_t>(number % block.grid.sms));
  for (const Slot variable : block.shared_bounds) {
    if (variable.bytes > 0) fill_with_garbage(block.shared + variable.offset, variable.bytes);
  }
  for (Warp& warp : block.warps) {
    warp.matrix_queue.reset();
    start_warp(warp);
  }
  for (Observer* observer : block.observers) observer->begin_block(block);
  next_warp_ = 0;
}

BlockRunner::State BlockRunner::run(std::uint64_t instructions) {
  Block& block = *block_;
  block.pause_at = block.instructions + instructions;
  while (block.live_warps != 0) {
    const std::uint64_t before = block.instructions;
    bool spins = false;
    for (; next_warp_ < block.warps.size(); ++next_warp_) {
      Warp& warp = block.warps[next_warp_];
      if (warp.is_at_barrier) continue;
      const Stop stop = run_warp(warp);
      if (stop == Stop::paused) return State::paused;
      spins |= stop == Stop::spinning;
    }
    next_warp_ = 0;
    if (spins) return State::spinning;
    const bool can_run = std::ranges::any_of(block.warps, [](const Warp& warp) {
      return std::ranges::find(warp.groups, Wait::none, &Group::wait) != warp.groups.end();
    });
    if (block.instructions == before && !can_run && block.live_warps != 0) report_deadlock(block);
  }
  for (const Warp& warp : block.warps) longest_float_chain_ = std::max(longest_float_chain_, warp.float_additions);
  for (Observer* observer : block.observers) observer->end_block(block);
  return State::finished;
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
    Warp& warp = block_->warps[(next_warp_ + i) % block_->warps.size()];
    const auto group = std::ranges::find(warp.groups, Wait::none, &Group::wait);
    if (group == warp.groups.end()) continue;
    warp.enter(group->frame);
    fail(warp, kernel.code[kernel.segments[group->segment].last], first_lane(group->lanes), verdict, what);
  }
  report_deadlock(*block_);
}

}  // namespace warpsmith::emulator
