#include <fmt/core.h>

#include <algorithm>

#include "harness/emulator/observers/address_map.hpp"
#include "harness/emulator/observers/checkers.hpp"
#include "harness/emulator/run/findings.hpp"

namespace warpsmith::emulator {
namespace {

using Slots = std::vector<std::uint64_t>;

bool holds(const Slots& slots, Address address) { return std::ranges::find(slots, slot_of(address)) != slots.end(); }

/// A bit for each byte, by line.
using StoredBytes = AddressMap<std::uint64_t>;
constexpr std::uint32_t watched_line_bytes = 64;

class StaleLoadWatch final : public Observer {
 public:
  /// With no `shared` map, each block is followed alone.
  StaleLoadWatch(Slots slots, StoredBytes* shared)
      : slots_(std::move(slots)), stored_(shared != nullptr ? shared : &own_) {}

  void begin_block(const Block& /*block*/) override { own_.clear(); }

  void access(const Warp& warp, const Access& access) override {
    const Instruction& instruction = access.instruction;
    const bool stores = access.kind != AccessKind::load && !instruction.reads_data;
    if (access.space != Space::global || !(stores || instruction.is_read_only) || !holds(slots_, access.origin)) return;
    for (const unsigned lane : Lanes(access.lanes)) {
      const Address address = access.origin + access.offsets[lane];
      const std::uint64_t bytes = ((std::uint64_t{1} << instruction.bytes) - 1) << address % watched_line_bytes;
      if (stores) {
        (*stored_)[address / watched_line_bytes] |= bytes;
      } else if (const auto* line = stored_->find(address / watched_line_bytes);
                 line != nullptr && (*line & bytes) != 0) {
        return report_load(warp, instruction, lane, address);
      }
    }
  }

 private:
  void report_load(const Warp& warp, const Instruction& instruction, unsigned lane, Address address) {
    const Memory& memory = warp.block->grid.memory;
    report(warp, instruction, lane, Verdict::race, memory.near(address)->name,
           fmt::format("has a race on {}: this launch writes it, and this thread then reads it through the read-only "
                       "cache (__ldg, or a const __restrict__ pointer), which may hold the old value",
                       describe_global(memory, address)));
    std::erase(slots_, slot_of(address));
  }

  Slots slots_;
  StoredBytes own_;
  StoredBytes* stored_;
};

Slots slots_behind(const Kernel& kernel, const std::vector<Operand>& rows) {
  Slots slots;
  slots.reserve(rows.size());
  for (const Operand row : rows) slots.push_back(slot_of(kernel.address_in(row)));
  return slots;
}

class StaleLoadChecker final : public Checker {
 public:
  [[nodiscard]] bool begin_launch(const Grid& grid) override {
    const Kernel& kernel = grid.kernel;
    if (!grid.settings.check_races) return false;
    slots_ = slots_behind(kernel, kernel.read_only_bases);
    const Slots written = slots_behind(kernel, kernel.store_bases);
    std::erase_if(slots_, [&](std::uint64_t slot) {
      const bool may_be_written = kernel.stores_anywhere || std::ranges::count(written, slot) > 0;
      return !may_be_written || grid.memory.near(start_of_slot(slot)) == nullptr;
    });
    // Between blocks that cannot synchronise, such a load is an ordinary race.
    spans_blocks_ = kernel.is_order_sensitive || grid.shape.cluster.count() > 1;
    stored_ = {};
    return !slots_.empty();
  }

  [[nodiscard]] bool needs_one_thread() const override { return spans_blocks_; }

  [[nodiscard]] std::unique_ptr<Observer> make_observer() override {
    return std::make_unique<StaleLoadWatch>(slots_, spans_blocks_ ? &stored_ : nullptr);
  }

 private:
  Slots slots_;  ///< That the launch may both store to and load through that cache.
  bool spans_blocks_ = false;
  StoredBytes stored_;
};

}  // namespace

std::unique_ptr<Checker> make_stale_load_checker(const Memory& /*memory*/, const Settings& /*settings*/) {
  return std::make_unique<StaleLoadChecker>();
}

}  // namespace warpsmith::emulator
