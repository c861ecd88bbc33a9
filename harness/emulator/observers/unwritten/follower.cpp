#include "harness/emulator/observers/unwritten/follower.hpp"

#include <fmt/core.h>

#include "harness/emulator/emulator.hpp"
#include "harness/emulator/run/findings.hpp"

namespace warpsmith::emulator {
namespace {

/// A loop may be running to an unwritten bound.
constexpr std::uint32_t most_uses_while_held = 10000;

constexpr const char* as_address = "computes an address from";
constexpr const char* as_condition = "branches on";
constexpr const char* as_setting = "synchronises by";

}  // namespace

UnwrittenFollower::UnwrittenFollower(const Grid& grid, GlobalMarks& global, Sites& sites)
    : grid_(grid), global_(global), sites_(sites), warps_(warps_in(grid.shape.block)) {}

void UnwrittenFollower::begin_block(const Block& block) {
  held_ = nullptr;
  if (!shared_) shared_ = std::make_unique<Marks>(shared_bytes_of(grid_), false);
  for (std::size_t i = 0; i < block.shared_bounds.size(); ++i) {
    const auto [offset, bytes] = block.shared_bounds[i];
    if (bytes > 0 && !grid_.kernel.shared[i].is_reserved) shared_->blank(offset, bytes);
  }
}

void UnwrittenFollower::end_block(const Block& /*block*/) {
  if (held_) std::rethrow_exception(held_);
}

void UnwrittenFollower::before_fault(const Finding& finding) {
  if (held_ && finding.verdict != Verdict::race) std::rethrow_exception(held_);
}

Origin UnwrittenFollower::origin_without_offset(int line, const char* place) {
  return Origin::at(site_number(line, place, [&] { return Site{grid_.name, line, place}; }), 0);
}

/// Reports the lanes in which an operand is tainted. Gives those whose finding is held.
///
/// Without a barrier, the first warp reads what the others have yet to write. That is a race, which shows only when
/// they have run, so the finding waits for the end of the block.
Mask UnwrittenFollower::use(Warp& warp, const Instruction& instruction, Operand operand, Mask lanes, const char* how) {
  const RegisterTaint* taint = warps_[warp.index].registers.find(operand, lanes);
  if (taint == nullptr) return 0;
  if (held_) {
    if (++uses_while_held_ > most_uses_while_held) std::rethrow_exception(held_);
    return taint->lanes & lanes;
  }
  for (const unsigned lane : Lanes(taint->lanes & lanes)) {
    const Origin origin = taint->origins[lane];
    if (accepted_.contains({&instruction, origin.site()})) continue;
    try {
      report(warp, instruction, lane, Verdict::uninitialized_read, unquoted(sites_[origin.site()].place),
             fmt::format("{} {}", how, sites_.describe(origin, grid_.name)));
    } catch (const Rejection&) {
      if (!grid_.settings.check_races) throw;
      held_ = std::current_exception();
      uses_while_held_ = 0;
      return taint->lanes & lanes;
    }
    accepted_.emplace(&instruction, origin.site());
  }
  return 0;
}

void UnwrittenFollower::use_sources(Warp& warp, const Instruction& instruction, Mask lanes, const char* how) {
  for_each_source(grid_.kernel, instruction,
                  [&](Operand source) { std::ignore = use(warp, instruction, source, lanes, how); });
  clear_results(warp, instruction, lanes, warps_[warp.index].registers);
}

void UnwrittenFollower::run(Warp& warp, const Instruction& instruction, Mask lanes) {
  RegisterTaints& registers = warps_[warp.index].registers;
  leave_forks(warp, instruction, lanes);
  if (instruction.flow == Flow::shuffles) {
    const bool has_taints = (instruction.rows & warp.followed_rows) != hazard_row;
    if (lanes == all_lanes && !has_taints) return instruction.run(warp, instruction, lanes);
    return Propagator::shuffle(warp, instruction, lanes, registers, [&] {
      return origin_without_offset(source_line(warp, instruction), "a lane that takes no part in a shuffle");
    });
  }
  if (is_access(instruction.flow)) {
    lanes &= ~use(warp, instruction, instruction.in[0], lanes, as_address);
  } else if (instruction.flow == Flow::steers) {
    use_sources(warp, instruction, lanes, as_address);
  } else if (instruction.flow != Flow::none) {
    propagator_.run(warp, instruction, lanes, registers);
    for (const Doubt& doubt : warps_[warp.index].doubts) {
      for (const Operand result : instruction.out) {
        if (result.exists()) registers.fill(result, doubt.lanes & lanes, doubt.origins);
      }
    }
    return;
  }
  if (lanes != 0) instruction.run(warp, instruction, lanes);
}

void UnwrittenFollower::end_segment(Warp& warp, const Segment& segment, Mask lanes) {
  const Instruction& instruction = grid_.kernel.code[segment.last];
  leave_forks(warp, instruction, lanes);
  if (segment.ending == Ending::branch) {
    branch(warp, segment, lanes);
  } else if (segment.ending == Ending::collective) {
    std::ignore = use(warp, instruction, instruction.in[0], lanes, as_setting);
  } else {
    use_sources(warp, instruction, lanes, segment.ending == Ending::barrier ? as_setting : as_condition);
  }
}

void UnwrittenFollower::branch(Warp& warp, const Segment& segment, Mask lanes) {
  const Instruction& instruction = grid_.kernel.code[segment.last];
  WarpState& state = warps_[warp.index];
  for (const Doubt& doubt : state.doubts) lanes &= ~doubt.lanes;
  const RegisterTaint* condition = state.registers.find(instruction.in[0], lanes);
  if (condition == nullptr) return;
  const auto [known, is_new] = forks_.try_emplace(&segment);
  std::optional<Fork>& fork = known->second;
  if (is_new) fork = Fork::after(grid_.kernel, segment);
  if (!fork) return use_sources(warp, instruction, lanes, as_condition);
  const Doubt& doubt = state.doubts.emplace_back(&*fork, condition->lanes & lanes, condition->origins);
  for (const Operand result : fork->results()) state.registers.fill(result, doubt.lanes, doubt.origins);
  state.registers.follow_all(true);
}

void UnwrittenFollower::leave_forks(const Warp& warp, const Instruction& instruction, Mask lanes) {
  WarpState& state = warps_[warp.index];
  if (state.doubts.empty()) return;
  for (Doubt& doubt : state.doubts) {
    if (!doubt.fork->contains(instruction)) doubt.lanes &= ~lanes;
  }
  std::erase_if(state.doubts, [&](const Doubt& doubt) { return (doubt.lanes & warp.alive) == 0; });
  if (state.doubts.empty()) state.registers.follow_all(false);
}

void UnwrittenFollower::open_frame(Warp& warp) {
  const Frame& frame = *warp.frame;
  WarpState& state = warps_[warp.index];
  if (frame.caller == nullptr) {
    state.doubts.clear();
    state.registers.reset(warp);
  } else {
    state.registers.clear_frame();
  }
  if (!frame.function->unset_registers.empty()) {
    PerLane<Origin> origins;
    origins.fill(origin_without_offset(0, "a variable with no initial value"));
    for (const Operand unset : frame.function->unset_registers) state.registers.fill(unset, frame.lanes, origins);
  }
  if (frame.function->local_bytes == 0) return;
  if (!state.local || state.local->size() != warp.local.size()) grow_local(warp);
  for (const unsigned lane : Lanes(frame.lanes)) {
    state.local->blank(lane * warp.local_stride + frame.local_start, frame.function->local_bytes);
  }
}

void UnwrittenFollower::grow_local(Warp& warp) {
  auto grown = std::make_unique<Marks>(warp.local.size(), false);
  if (const std::unique_ptr<Marks>& old = warps_[warp.index].local) {
    const std::uint64_t stride = old->size() / warp_size;
    for (unsigned lane = 0; lane < warp_size; ++lane)
      grown->move(lane * warp.local_stride, *old, lane * stride, stride);
  }
  warps_[warp.index].local = std::move(grown);
}

void UnwrittenFollower::copy_lanes(const Warp& warp, Operand from, Operand to, Mask lanes) {
  if (!to.exists()) return;
  RegisterTaints& registers = warps_[warp.index].registers;
  if (const RegisterTaint* taint = registers.find(from, lanes)) {
    registers.set(to, lanes, taint->bits, taint->origins);
  } else {
    registers.clear(to, lanes);
  }
}

}  // namespace warpsmith::emulator
