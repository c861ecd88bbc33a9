#include "harness/emulator/run/scheduler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "harness/emulator/run/findings.hpp"
#include "harness/emulator/run/follower.hpp"

namespace warpsmith::emulator {
namespace {

bool runs_before(const Group& a, const Group& b) {
  if (a.wait != b.wait) return a.wait < b.wait;
  return a.frame->depth != b.frame->depth ? a.frame->depth > b.frame->depth : a.rank < b.rank;
}

/// The rank at which the running group must stop to let others catch up.
std::uint32_t rank_limit(const Warp& warp) {
  std::uint32_t limit = std::numeric_limits<std::uint32_t>::max();
  for (const Group& other : warp.groups) {
    if (other.wait == Wait::none && other.frame == warp.frame) limit = std::min(limit, other.rank);
  }
  return limit;
}

void branch_by_table(Warp& warp, const Segment& segment, const Instruction& instruction, Mask lanes) {
  for (const unsigned lane : Lanes(lanes)) {
    const std::uint32_t index = warp.words(instruction.in[0])[lane];
    if (index >= segment.table.size()) {
      fail(warp, instruction, lane, Verdict::memory_error,
           fmt::format("jumps to entry {} of a table of {}", index, segment.table.size()));
    }
    add_group(warp, warp.frame, segment.table[index], Mask{1} << lane);
  }
}

void exit_lanes(Warp& warp, Mask lanes) {
  warp.alive &= ~lanes;
  for (Frame* frame = warp.frame; frame != nullptr; frame = frame->caller) frame->lanes &= ~lanes;
  settle(warp);
}

void wait_at(Warp& warp, Group group, Wait wait) {
  group.wait = wait;
  warp.stragglers &= ~group.lanes;
  warp.groups.push_back(group);
  settle(warp);
}

/// The endings after which the scheduler must choose again.
void end_group(Warp& warp, const Group& group, const Segment& segment, const Instruction& instruction) {
  switch (segment.ending) {
    case Ending::table: {
      const std::uint32_t* indices = warp.words(instruction.in[0]);
      bool diverges = false;
      for (const unsigned lane : Lanes(group.lanes)) diverges |= indices[lane] != indices[first_lane(group.lanes)];
      warp.block->tallies[group.segment].divergences += diverges ? 1 : 0;
      return branch_by_table(warp, segment, instruction, group.lanes);
    }
    case Ending::call:
      return call_function(warp, group);
    case Ending::leave:
      return leave_function(warp, group);
    case Ending::collective:
      return wait_at(warp, group, Wait::collective);
    case Ending::barrier:
      return wait_at(warp, group, Wait::barrier);
    default:
      return exit_lanes(warp, group.lanes);
  }
}

/// Where a branch parts lanes, notes those that go round a loop again, or else one side if none is noted yet.
void note_stragglers(Warp& warp, const Segment& branch, Mask taken, Mask others) {
  const auto goes_back = [&](const Edge& edge) {
    const Segment& target = warp.block->grid.kernel.segments[edge.to];
    return edge.is_backward ||
           (target.first == target.last && target.ending == Ending::jump && target.next.is_backward);
  };
  if (goes_back(branch.taken)) {
    warp.stragglers = taken;
  } else if (goes_back(branch.next)) {
    warp.stragglers = others;
  } else if (const Mask late = warp.stragglers & (taken | others);
             !branch.is_guard && (late == 0 || late == (taken | others))) {
    warp.stragglers = (warp.stragglers & ~others) | taken;
  }
}

/// The emulator's inner loop: runs a group until it splits, waits, or catches up with another.
void run_group(Warp& warp, Group group) {
  Block& block = *warp.block;
  const Instruction* code = block.grid.kernel.code.data();
  const Segment* segments = block.grid.kernel.segments.data();
  const Mask lanes = group.lanes;
  const auto lane_count = static_cast<std::uint64_t>(lanes == all_lanes ? warp_size : std::popcount(lanes));
  const std::uint32_t limit = rank_limit(warp);
  while (true) {
    const Segment& segment = segments[group.segment];
    Tally& tally = block.tallies[group.segment];
    ++tally.warps;
    tally.lanes += lane_count;
    block.instructions += segment.instructions;
    warp.instructions += segment.instructions;
    warp.float_additions += segment.float_additions;

    const Instruction* last = code + segment.last;
    for (const Instruction* instruction = code + segment.first; instruction != last; ++instruction) {
      execute(warp, *instruction, lanes);
    }
    if (is_followed(warp, *last)) [[unlikely]] {
      block.follower->end_segment(warp, segment, lanes);
    }

    const Edge* edge = &segment.next;
    if (segment.ending == Ending::branch) {
      const Mask taken = warp.predicate(last->in[0]) & lanes;
      if (taken == lanes) {
        edge = &segment.taken;
      } else if (taken != 0) {
        ++tally.divergences;
        note_stragglers(warp, segment, taken, lanes & ~taken);
        add_group(warp, group.frame, segment.taken, taken);
        return add_group(warp, group.frame, segment.next, lanes & ~taken);
      }
    } else if (segment.ending != Ending::jump) {
      if (segment.ending != Ending::collective || !try_collective(warp, *last, lanes)) {
        return end_group(warp, group, segment, *last);
      }
      warp.stragglers &= ~lanes;
    }

    if (edge->is_backward && warp.spin.suspicion >= SpinDetector::patience) {
      warp.spin.suspicion = 0;
      return add_group(warp, group.frame, *edge, lanes, Wait::spinning);
    }
    if (edge->rank >= limit || block.instructions >= block.pause_at) return add_group(warp, group.frame, *edge, lanes);
    group.segment = edge->to;
  }
}

/// Gives spinning lanes their turn again. False if there are none.
bool wake_spinners(Warp& warp) {
  bool found = false;
  for (std::size_t i = warp.groups.size(); i-- > 0;) {
    const Group group = warp.groups[i];
    if (group.wait != Wait::spinning) continue;
    found = true;
    warp.groups.erase(warp.groups.begin() + static_cast<std::ptrdiff_t>(i));
    add_group(warp, group.frame, {group.segment, group.rank}, group.lanes);
  }
  return found;
}

}  // namespace

void add_group(Warp& warp, Frame* frame, Edge edge, Mask lanes, Wait wait) {
  for (Group& group : warp.groups) {
    if (group.frame == frame && group.segment == edge.to && group.rank == edge.rank && group.wait == wait) {
      group.lanes |= lanes;
      return;
    }
  }
  warp.groups.push_back({frame, edge.to, edge.rank, lanes, wait});
}

void start_warp(Warp& warp) {
  const Kernel& kernel = warp.block->grid.kernel;
  const Function& entry = kernel.functions[kernel.entry];
  warp.alive = warp.launched;
  warp.stragglers = 0;
  warp.instructions = 0;
  warp.float_additions = 0;
  warp.spin = {};
  warp.followed_rows = 0;
  warp.groups.push_back({open_frame(warp, entry, nullptr, warp.launched), entry.first_segment, 0, warp.launched});
}

Stop run_warp(Warp& warp) {
  while (!warp.groups.empty()) {
    const auto next = std::ranges::min_element(warp.groups, runs_before);
    if (next->wait == Wait::spinning && wake_spinners(warp)) return Stop::spinning;
    if (next->wait != Wait::none) break;
    const Group group = *next;
    warp.enter(group.frame);
    if (warp.block->instructions >= warp.block->pause_at) {
      std::iter_swap(next, warp.groups.begin());
      return Stop::paused;
    }
    *next = warp.groups.back();
    warp.groups.pop_back();
    try {
      run_group(warp, group);
    } catch (const Rejection& rejection) {
      if (warp.block->follower != nullptr) warp.block->follower->before_fault(rejection.finding);
      throw;
    }
  }
  return Stop::blocked;
}

}  // namespace warpsmith::emulator
