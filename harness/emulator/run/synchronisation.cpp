#include <fmt/core.h>

#include <algorithm>

#include "harness/emulator/run/findings.hpp"
#include "harness/emulator/run/follower.hpp"
#include "harness/emulator/run/scheduler.hpp"

namespace warpsmith::emulator {
namespace {

const Segment& segment_of(const Warp& warp, const Group& group) {
  return warp.block->grid.kernel.segments[group.segment];
}

const Instruction& awaited(const Warp& warp, const Group& group) {
  return warp.block->grid.kernel.code[segment_of(warp, group).last];
}

/// Lets those of `lanes` that wait in this way go on.
void release(Warp& warp, Wait wait, Mask lanes) {
  if (warp.groups.size() == 1 && lanes == warp.groups[0].lanes) {
    Group& group = warp.groups[0];
    const Edge next = segment_of(warp, group).next;
    group = {group.frame, next.to, next.rank, lanes};
    return;
  }
  for (std::size_t i = 0, count = warp.groups.size(); i < count; ++i) {
    const Group group = warp.groups[i];
    if (group.wait != wait || (group.lanes & lanes) == 0) continue;
    warp.groups[i].lanes &= ~lanes;
    add_group(warp, group.frame, segment_of(warp, group).next, group.lanes & lanes);
  }
  std::erase_if(warp.groups, [](const Group& group) { return group.lanes == 0; });
}

void copy_lanes(const Warp& warp, Operand from, Operand to, Mask lanes) {
  follow_lanes(warp, from, to, lanes);
  if (from.width == Width::predicate) return warp.set_predicate(to, lanes, warp.predicate(from));
  for (const unsigned lane : Lanes(from.exists() ? lanes : 0)) {
    if (from.width == Width::wide) {
      warp.row<std::uint64_t>(to)[lane] = warp.row<std::uint64_t>(from)[lane];
    } else {
      warp.words(to)[lane] = warp.words(from)[lane];
    }
  }
}

void run_collective(Warp& warp, const Instruction& instruction, Mask lanes) {
  execute(warp, instruction, lanes);
  for (Observer* observer : warp.block->observers) {
    instruction.ordering.releases ? observer->sync_lanes(warp, lanes) : observer->meet_lanes(warp, lanes);
  }
}

/// Runs one collective for lanes that may wait at different instructions, through a copy of their operands.
void run_together(Warp& warp, const Instruction& model, Mask lanes) {
  Instruction joint = model;
  std::array<Row, exchange_rows> rows{};
  warp.banks[static_cast<std::size_t>(Bank::exchange)] = reinterpret_cast<std::byte*>(rows.data());
  std::size_t used = 0;
  const auto move_to_exchange = [&](Operand& operand) {
    operand = make_operand(Bank::exchange, operand.width, used++ * storage_bytes(Width::wide));
  };
  std::ranges::for_each(joint.in, move_to_exchange);
  std::ranges::for_each(joint.out, move_to_exchange);
  const auto for_each_site = [&](auto visit) {
    for (const Group& group : warp.groups) {
      if ((group.lanes & lanes) == 0) continue;
      warp.enter(group.frame);
      visit(awaited(warp, group), group.lanes & lanes);
    }
  };
  for_each_site([&](const Instruction& site, Mask here) {
    for (std::size_t i = 0; i < joint.in.size(); ++i) copy_lanes(warp, site.in[i], joint.in[i], here);
  });
  run_collective(warp, joint, lanes);
  for_each_site([&](const Instruction& site, Mask here) {
    for (std::size_t i = 0; i < joint.out.size(); ++i) copy_lanes(warp, joint.out[i], site.out[i], here);
  });
  warp.banks[static_cast<std::size_t>(Bank::exchange)] = nullptr;
  release(warp, Wait::collective, lanes);
}

void settle_collectives(Warp& warp) {
  Mask waiting = 0;
  PerLane<Mask> members{};
  PerLane<const Instruction*> sites{};
  for (const Group& group : warp.groups) {
    if (group.wait != Wait::collective) continue;
    waiting |= group.lanes;
    warp.enter(group.frame);
    for (const unsigned lane : Lanes(group.lanes)) {
      sites[lane] = &awaited(warp, group);
      members[lane] = warp.words(sites[lane]->in[0])[lane];
      if (!has_lane(members[lane], lane)) {
        fail(warp, *sites[lane], lane, Verdict::sync_error,
             fmt::format("has a bad mask: lane {} is not in its own mask {:#010x}", lane, members[lane]));
      }
    }
  }
  while (waiting != 0) {
    const unsigned leader = first_lane(waiting);
    Mask alike = 0;
    for (const unsigned lane : Lanes(waiting)) {
      if (members[lane] == members[leader] && sites[lane]->run == sites[leader]->run) alike |= Mask{1} << lane;
    }
    if (alike == (members[leader] & warp.alive)) run_together(warp, *sites[leader], alike);
    waiting &= ~alike;
  }
}

[[noreturn]] void report_divergent_barrier(Warp& warp, const Group& group, unsigned other_thread,
                                           std::uint32_t other_segment) {
  const Grid& grid = warp.block->grid;
  warp.enter(group.frame);
  // Code in a header has no line.
  const int line = source_line(warp, awaited(warp, group));
  const int other_line = grid.kernel.code[grid.kernel.segments[other_segment].last].line;
  fail(warp, awaited(warp, group), first_lane(group.lanes), Verdict::sync_error,
       fmt::format("has a divergent barrier: this thread waits at {} while thread {} waits at another{}",
                   line != 0 ? fmt::format("line {}", line) : "one", coordinates(other_thread, grid.shape.block),
                   other_line != 0 ? fmt::format(", on line {}", other_line) : ""));
}

void write_reduction(Warp& warp, const Barrier& barrier) {
  for (const Group& group : warp.groups) {
    const Instruction& instruction = awaited(warp, group);
    if (!instruction.out[0].exists()) continue;
    warp.enter(group.frame);
    const auto kind = static_cast<BarrierKind>(instruction.immediate);
    if (kind == BarrierKind::count) {
      for (const unsigned lane : Lanes(group.lanes)) warp.words(instruction.out[0])[lane] = barrier.votes;
    } else {
      const bool holds = kind == BarrierKind::all ? barrier.votes == barrier.voters : barrier.votes > 0;
      warp.set_predicate(instruction.out[0], group.lanes, holds ? all_lanes : 0);
    }
  }
}

void pass_if_complete(Block& block, unsigned number) {
  Barrier& barrier = block.barriers[number];
  const bool is_for_all = barrier.expected_warps == 0 || barrier.expected_warps == block.warps.size();
  const bool is_complete = (is_for_all && (block.live_warps & ~barrier.arrived) == 0) ||
                           (barrier.expected_warps != 0 && barrier.arrivals >= barrier.expected_warps);
  if (!is_complete) return;
  for (Observer* observer : block.observers) observer->pass_barrier(block, number, barrier.waiting);
  for (const unsigned index : Lanes(barrier.waiting)) {
    Warp& warp = block.warps[index];
    write_reduction(warp, barrier);
    warp.is_at_barrier = false;
    release(warp, Wait::barrier, warp.alive);
  }
  barrier = {};
}

std::uint32_t uniform_operand(Warp& warp, const Group& group, std::size_t index) {
  const Operand operand = awaited(warp, group).in[index];
  warp.enter(group.frame);
  return operand.exists() ? warp.words(operand)[first_lane(group.lanes)] : 0;
}

/// For a warp whose live lanes all wait at barriers.
void arrive(Warp& warp) {
  Block& block = *warp.block;
  const Group first = warp.groups.front();
  const Instruction& instruction = awaited(warp, first);
  const unsigned thread = thread_of(warp, first_lane(first.lanes));
  const std::uint32_t number = uniform_operand(warp, first, 0);
  const std::uint32_t threads = uniform_operand(warp, first, 1);
  const auto refuse = [&](const std::string& what) {
    fail(warp, instruction, first_lane(first.lanes), Verdict::sync_error, what);
  };
  if (number >= Barrier::count) refuse(fmt::format("uses barrier {}; valid range is 0..15", number));
  if (threads % warp_size != 0) refuse(fmt::format("has a barrier for {} threads, not a multiple of 32", threads));

  Barrier& barrier = block.barriers[number];
  const auto is_elsewhere = [&](const Group& group, std::uint32_t segment) {
    return group.segment != segment && segment_of(warp, group).is_aligned &&
           block.grid.kernel.segments[segment].is_aligned;
  };
  const auto all_if_zero = [&](std::uint32_t warps) { return warps == 0 ? block.warps.size() : warps; };
  if (barrier.arrived == 0) {
    barrier = {.expected_warps = threads / warp_size, .segment = first.segment, .first_thread = thread};
  } else if (all_if_zero(barrier.expected_warps) != all_if_zero(threads / warp_size)) {
    refuse(fmt::format("disagrees with other threads on how many take part in barrier {}", number));
  } else if (threads == 0 && barrier.expected_warps == 0 && is_elsewhere(first, barrier.segment)) {
    report_divergent_barrier(warp, first, barrier.first_thread, barrier.segment);
  }
  for (const Group& group : warp.groups) {
    if (is_elsewhere(group, first.segment) || uniform_operand(warp, group, 0) != number) {
      report_divergent_barrier(warp, group, thread, first.segment);
    }
    if (const Operand vote = awaited(warp, group).in[2]; vote.exists()) {
      barrier.voters += std::popcount(group.lanes);
      barrier.votes += std::popcount(group.lanes & warp.predicate(vote));
    }
  }

  for (Observer* observer : block.observers) observer->arrive(warp, number);
  barrier.arrived |= Mask{1} << warp.index;
  ++barrier.arrivals;
  if (static_cast<BarrierKind>(instruction.immediate) == BarrierKind::arrive) {
    release(warp, Wait::barrier, warp.alive);
  } else {
    barrier.waiting |= Mask{1} << warp.index;
    warp.is_at_barrier = true;
  }
  pass_if_complete(block, number);
}

}  // namespace

bool try_collective(Warp& warp, const Instruction& instruction, Mask lanes) {
  const Mask* members = warp.words(instruction.in[0]);
  const Mask named = members[first_lane(lanes)];
  if ((named & warp.alive) != lanes) return false;
  if (instruction.in[0].bank != Bank::launch) {
    for (const unsigned lane : Lanes(lanes)) {
      if (members[lane] != named) return false;
    }
  }
  run_collective(warp, instruction, lanes);
  return true;
}

void settle(Warp& warp) {
  Block& block = *warp.block;
  if (warp.alive == 0) {
    block.live_warps &= ~(Mask{1} << warp.index);
    for (unsigned number = 0; number < Barrier::count; ++number) {
      if (block.barriers[number].arrived != 0) pass_if_complete(block, number);
    }
  } else if (std::ranges::all_of(warp.groups, [](const Group& group) { return group.wait == Wait::barrier; })) {
    arrive(warp);
  } else if (std::ranges::any_of(warp.groups, [](const Group& group) { return group.wait == Wait::collective; })) {
    settle_collectives(warp);
  }
}

void report_deadlock(Block& block) {
  for (Warp& warp : block.warps) {
    const auto stuck = std::ranges::find(warp.groups, Wait::collective, &Group::wait);
    if (stuck == warp.groups.end()) continue;
    fail(warp, awaited(warp, *stuck), first_lane(stuck->lanes), Verdict::sync_error,
         fmt::format(
             "deadlocks on a bad mask: {:#010x} names lanes that never reach this warp instruction with that mask",
             uniform_operand(warp, *stuck, 0)));
  }
  Warp& warp = block.warps[first_lane(block.live_warps)];
  const Group& group = warp.groups.front();
  const std::uint32_t number = uniform_operand(warp, group, 0);
  fail(warp, awaited(warp, group), first_lane(group.lanes), Verdict::sync_error,
       fmt::format("deadlocks: barrier {} waits for threads that never arrive", number));
}

}  // namespace warpsmith::emulator
