#include <fmt/core.h>

#include "harness/emulator/decode/function_builder.hpp"
#include "harness/emulator/instructions/families.hpp"
#include "harness/emulator/run/async_state.hpp"
#include "harness/emulator/run/findings.hpp"

namespace warpsmith::emulator {
namespace {

using Kind = ptx::Argument::Kind;

FunctionBuilder::Label label_named(Decoder& decoder, std::string_view name) {
  const std::optional<FunctionBuilder::Label> label = decoder.function().find_label(name);
  if (!label) decoder.refuse(fmt::format("the label `{}` is unknown", name));
  return *label;
}

Segment& end_segment(Decoder& decoder, Ending ending, Operand source = {}) {
  decoder.take("uni");
  decoder.cost = costs::branch;
  decoder.emit(nullptr, {}, {source});
  return decoder.function().end_segment(ending);
}

void branch(Decoder& decoder) {
  const FunctionBuilder::Label label = label_named(decoder, decoder.argument(0).name);
  const std::optional<ptx::Argument>& guard = decoder.statement().guard;
  if (!guard) {
    end_segment(decoder, Ending::jump).next.to = label;
    return;
  }
  decoder.take("uni");
  decoder.cost = costs::branch;
  decoder.function().branch(decoder.guard(), guard->negated, label, decoder.statement().line);
}

void branch_by_table(Decoder& decoder) {
  const std::vector<ptx::Argument>* targets = decoder.function().find_targets(decoder.argument(1).name);
  if (!decoder.take("idx") || targets == nullptr) decoder.refuse("it has no list of targets");
  std::vector<Edge> table;
  for (const ptx::Argument& target : *targets) table.push_back({label_named(decoder, target.name)});
  end_segment(decoder, Ending::table, decoder.source(0, Type::u32)).table = std::move(table);
}

std::vector<Slot> take_slots(Decoder& decoder, std::size_t& index) {
  std::vector<Slot> slots;
  if (index >= decoder.argument_count() || decoder.statement().arguments[index].kind != Kind::list) return slots;
  for (const ptx::Argument& part : decoder.argument(index++).parts) {
    const std::optional<Symbol> symbol = decoder.function().find(part.name);
    if (!symbol || symbol->space != Space::frame) decoder.refuse("an argument is not a `.param` variable");
    slots.push_back({static_cast<std::uint32_t>(symbol->address), static_cast<std::uint32_t>(symbol->bytes)});
  }
  return slots;
}

void call(Decoder& decoder) {
  std::size_t index = 0;
  Call site{.results = take_slots(decoder, index)};
  const ptx::Argument& target = decoder.argument(index++);
  site.arguments = take_slots(decoder, index);

  KernelBuilder& owner = decoder.function().owner();
  Operand pointer;
  if (const std::optional<std::size_t> callee = owner.module().function_number(target.name)) {
    const ptx::Function& function = owner.module().unit().functions[*callee];
    if (!function.has_body && decode_builtin_call(decoder, target.name, site)) return;
    if (!function.has_body || function.is_kernel)
      decoder.refuse(fmt::format("it has no code for `{}`", source_name(target.name)));
    site.callee = *callee;
    owner.require(*callee);
  } else {
    pointer = decoder.source(target, Type::u64);
    decoder.argument(index);  // The prototype. The call is checked against the function itself.
    for (const std::size_t function : owner.module().pointed_to()) owner.require(function);
  }
  end_segment(decoder, Ending::call, pointer);
  decoder.last_emitted().immediate = decoder.kernel().calls.size();
  decoder.kernel().calls.push_back(std::move(site));
}

void leave(Decoder& decoder) { end_segment(decoder, decoder.function().is_kernel() ? Ending::exit : Ending::leave); }

void exit_thread(Decoder& decoder) { end_segment(decoder, Ending::exit); }

void trap(Decoder& decoder) {
  const Handler run = [](Warp& warp, const Instruction& instruction, Mask lanes) {
    const Grid& grid = warp.block->grid;
    const bool lacks_grid_barrier = grid.kernel.grid_workspace != 0 && !grid.shape.is_cooperative;
    fail(warp, instruction, first_lane(lanes), Verdict::launch_error,
         lacks_grid_barrier ? "aborts with a trap: a grid sync needs a launch by cudaLaunchCooperativeKernel"
                            : "aborts with a trap");
  };
  decoder.emit(run, {}, {});
  end_segment(decoder, Ending::exit);
}

void sleep(Decoder& decoder) {
  std::ignore = decoder.source(0, decoder.take_type());
  const Handler run = [](Warp& warp, const Instruction& /*instruction*/, Mask /*lanes*/) {
    warp.spin.suspicion += SpinDetector::idle_weight;
    warp.block->async->has_slept = true;
  };
  decoder.emit(run, {}, {});
}

/// Launches run one after another, so the one before has always finished.
void grid_dependency(Decoder& decoder) {
  if (decoder.require_one_of({"wait", "launch_dependents"}) != 0) return;
  decoder.emit([](Warp& warp, const Instruction&, Mask) { warp.block->has_waited_for_grids = true; }, {}, {});
}

/// Registers are not scarce here, and ptxas has checked the count.
void set_register_limit(Decoder& decoder) {
  std::ignore = decoder.require_one_of({"inc", "dec"});
  while (decoder.take_one_of({"sync", "aligned"})) {
  }
  std::ignore = decoder.source(0, decoder.take_type());
}

constexpr auto opcodes = std::to_array<Opcode>({
    {"bra", branch},
    {"brx", branch_by_table},
    {"call", call},
    {"ret", leave},
    {"exit", exit_thread},
    {"trap", trap},
    {"brkpt", trap},
    {"nanosleep", sleep},
    {"griddepcontrol", grid_dependency},
    {"setmaxnreg", set_register_limit},
});

}  // namespace

Family control_opcodes() { return opcodes; }

}  // namespace warpsmith::emulator
