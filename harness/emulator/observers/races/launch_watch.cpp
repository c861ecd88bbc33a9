#include "harness/emulator/observers/races/launch_watch.hpp"

namespace warpsmith::emulator::races {

LaunchWatch::LaunchWatch(const Grid& of, Ledger& kept_ledger)
    : grid(of),
      reporter(of),
      ledger(kept_ledger),
      shared_zones(of),
      team_blocks(static_cast<std::uint32_t>(std::max(of.shape.cluster.count(), of.kernel.cluster.count()))),
      global({.grain = Grain(of.kernel.smallest_global_store), .is_global = true, .team_blocks = team_blocks}) {
  const Kernel& kernel = grid.kernel;
  const auto note_written = [&](Address address) {
    if (grid.memory.near(address) != nullptr && !may_be_written(address)) written_slots_.push_back(slot_of(address));
  };
  for (const Operand row : kernel.store_bases) note_written(kernel.address_in(row));

  bool may_synchronise = kernel.synchronises_through_memory;
  for (const Instruction& instruction : kernel.code) {
    if (instruction.bytes == 0) continue;
    const Ordering ordering = instruction.ordering;
    const bool loads = instruction.out[0].exists() && !ordering.is_atomic;
    const Operand base = instruction.in[0];
    if (!loads && base.bank == Bank::launch && base.width == Width::wide) {
      note_written(kernel.address_in(base) + instruction.immediate);
    }
    has_polls_ |= loads ? may_poll(instruction) : ordering.is_atomic && instruction.polls;
    may_synchronise |=
        loads ? may_poll(instruction) : ordering.is_tested || ordering.compares || ordering.is_block_scoped;
  }
  has_wgmma = std::ranges::any_of(kernel.charges, [](const Charge& one) { return one.cost.operand_wavefronts > 0; });
  is_linked = team_blocks > 1 || (kernel.is_order_sensitive && may_synchronise);

  ledger.begin_launch(global.grain(), [this](const Race& race, std::uint64_t earlier, std::uint64_t later) {
    reporter.report(race, {Space::global, earlier, later});
  });
}

bool LaunchWatch::is_data(const Access& store) const {
  if (!has_polls_) return true;
  if (store.space != Space::shared || !store.instruction.in[0].is_register()) return false;
  const Spread& spread = *store.offsets.spread;
  return !grid.kernel.synchronises_through_memory ||
         std::ranges::any_of(spread.distances, [](std::int32_t distance) { return distance != 0; });
}

}  // namespace warpsmith::emulator::races
