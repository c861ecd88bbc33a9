#pragma once

#include "harness/emulator/observers/races/ledger.hpp"
#include "harness/emulator/observers/races/reporter.hpp"

namespace warpsmith::emulator::races {

/// What the observers of one launch share.
class LaunchWatch {
 public:
  /// The ledger outlives launches, to keep its memory.
  LaunchWatch(const Grid& of, Ledger& kept_ledger);

  /// False of an allocation that no store of the kernel can reach. Reading it is safe.
  [[nodiscard]] bool may_be_written(Address address) const {
    return grid.kernel.stores_anywhere || std::ranges::find(written_slots_, slot_of(address)) != written_slots_.end();
  }

  /// What a warp's access is, as far as races go.
  [[nodiscard]] Action action_of(const Access& access) const {
    const Ordering ordering = access.instruction.ordering;
    if (access.instruction.reads_data && access.space == Space::global) return Action::read;
    if (access.kind == AccessKind::load) return may_poll(access.instruction) ? Action::poll : Action::read;
    return ordering.is_strong && !(ordering.is_volatile && is_data(access)) ? Action::update : Action::write;
  }

  const Grid& grid;
  Reporter reporter;
  Ledger& ledger;
  SharedZones shared_zones;
  std::uint32_t team_blocks;  ///< In a cluster.
  bool has_wgmma = false;

  /// Its blocks can synchronise. They then run on one host thread, and use what follows in place of the ledger.
  bool is_linked = false;
  History global;
  AddressMap<Flag> flags;                    ///< By cell.
  std::vector<std::uint64_t> block_numbers;  ///< By Moment::block.

 private:
  /// A load that is `volatile`, or peeks before an atomic, is of a flag only if its value is tested.
  [[nodiscard]] static bool may_poll(const Instruction& load) {
    const Ordering ordering = load.ordering;
    const bool has_scope = ordering.is_strong && load.polls && !ordering.is_volatile;
    return has_scope || (ordering.is_tested && (ordering.is_strong || load.polls));
  }

  /// Whether a volatile store is no flag, but a hope that threads run in some order.
  [[nodiscard]] bool is_data(const Access& store) const;

  std::vector<std::uint64_t> written_slots_;
  bool has_polls_ = false;
};

}  // namespace warpsmith::emulator::races
