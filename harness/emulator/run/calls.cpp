#include <algorithm>

#include "harness/emulator/run/findings.hpp"
#include "harness/emulator/run/follower.hpp"
#include "harness/emulator/run/scheduler.hpp"

namespace warpsmith::emulator {
namespace {

constexpr std::uint32_t deepest_call = 1024;

void grow_stacks(Warp& warp, std::uint32_t bytes) {
  const std::uint32_t stride = (std::max(bytes, 2 * warp.local_stride) + 15) & ~15U;
  Bytes grown(std::size_t{stride} * warp_size);
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    std::copy_n(warp.stack(lane), warp.local_stride, grown.data() + std::size_t{lane} * stride);
  }
  warp.local = std::move(grown);
  warp.local_stride = stride;
}

bool have_same_sizes(const std::vector<Slot>& a, const std::vector<Slot>& b) {
  return std::ranges::equal(a, b, {}, &Slot::bytes, &Slot::bytes);
}

void copy_slots(Warp& warp, Mask lanes, const Frame& from, const std::vector<Slot>& sources, const Frame& to,
                const std::vector<Slot>& targets) {
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const Slot source{from.local_start + sources[i].offset, targets[i].bytes};
    const std::uint32_t target = to.local_start + targets[i].offset;
    for (const unsigned lane : Lanes(lanes)) {
      std::copy_n(warp.stack(lane) + source.offset, source.bytes, warp.stack(lane) + target);
    }
    if (ValueFollower* follower = warp.block->follower) follower->copy_local(warp, lanes, source, target);
  }
}

void enter_function(Warp& warp, const Group& group, const Instruction& instruction, std::uint64_t callee, Mask lanes) {
  const Kernel& kernel = warp.block->grid.kernel;
  const Call& call = kernel.calls[instruction.immediate];
  const auto refuse = [&](const char* what) {
    fail(warp, instruction, first_lane(lanes), Verdict::memory_error, what);
  };
  if (callee >= kernel.functions.size() || kernel.functions[callee].end_segment == 0 || callee == kernel.entry) {
    refuse("calls through a pointer that is not a function's");
  }
  const Function& function = kernel.functions[callee];
  if (!have_same_sizes(call.arguments, function.parameters) ||
      (!call.results.empty() && !have_same_sizes(call.results, function.results))) {
    refuse("calls a function with the wrong signature");
  }
  const std::uint32_t saved_registers = group.frame->saved_bytes + function.register_rows * sizeof(std::uint32_t);
  if (group.frame->depth >= deepest_call ||
      std::max(group.frame->local_end + function.local_bytes, saved_registers) > largest_stack) {
    refuse("overflows its call stack");
  }
  Frame* frame = open_frame(warp, function, group.frame, lanes);
  frame->call_segment = group.segment;
  frame->saved_bytes = saved_registers;
  copy_slots(warp, lanes, *group.frame, call.arguments, *frame, function.parameters);
  add_group(warp, frame, {function.first_segment}, lanes);
  warp.enter(group.frame);
}

}  // namespace

Frame* open_frame(Warp& warp, const Function& function, Frame* caller, Mask lanes) {
  const auto free = std::ranges::find_if(warp.frames, [](const auto& frame) { return frame->lanes == 0; });
  Frame& frame = free != warp.frames.end() ? **free : *warp.frames.emplace_back(std::make_unique<Frame>());
  if (frame.registers.size() < function.register_rows) frame.registers.resize(function.register_rows);
  frame.function = &function;
  frame.caller = caller;
  frame.saved_bytes = 0;
  frame.lanes = lanes;
  frame.depth = caller != nullptr ? caller->depth + 1 : 0;
  frame.local_start =
      caller != nullptr ? (caller->local_end + function.local_alignment - 1) & -function.local_alignment : 0;
  frame.local_end = frame.local_start + function.local_bytes;

  warp.enter(&frame);
  for (const Operand unset : function.unset_registers) {
    fill_with_garbage(warp.row<std::byte>(unset), storage_bytes(unset.width));
  }
  if (frame.local_end > warp.local_stride) grow_stacks(warp, frame.local_end);
  if (function.local_bytes > 0) {
    for (const unsigned lane : Lanes(lanes))
      fill_with_garbage(warp.stack(lane) + frame.local_start, function.local_bytes);
  }
  if (ValueFollower* follower = warp.block->follower) follower->open_frame(warp);
  return &frame;
}

void call_function(Warp& warp, const Group& group) {
  const Kernel& kernel = warp.block->grid.kernel;
  const Instruction& instruction = kernel.code[kernel.segments[group.segment].last];
  const Operand pointer = instruction.in[0];
  if (!pointer.exists()) {
    return enter_function(warp, group, instruction, kernel.calls[instruction.immediate].callee, group.lanes);
  }
  for (Mask rest = group.lanes; rest != 0;) {
    const Address target = warp.value(pointer, first_lane(rest));
    Mask lanes = 0;
    for (const unsigned lane : Lanes(rest)) lanes |= warp.value(pointer, lane) == target ? Mask{1} << lane : 0;
    enter_function(warp, group, instruction, std::rotr(target - function_window, std::countr_zero(function_spacing)),
                   lanes);
    rest &= ~lanes;
  }
}

void leave_function(Warp& warp, const Group& group) {
  const Kernel& kernel = warp.block->grid.kernel;
  Frame& frame = *group.frame;
  const Segment& site = kernel.segments[frame.call_segment];
  const Call& call = kernel.calls[kernel.code[site.last].immediate];
  copy_slots(warp, group.lanes, frame, frame.function->results, *frame.caller, call.results);
  frame.lanes &= ~group.lanes;
  add_group(warp, frame.caller, site.next, group.lanes);
}

}  // namespace warpsmith::emulator
