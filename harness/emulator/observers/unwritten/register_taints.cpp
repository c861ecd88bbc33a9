#include "harness/emulator/observers/unwritten/register_taints.hpp"

#include <algorithm>

#include "harness/emulator/flow.hpp"

namespace warpsmith::emulator {
namespace {

/// Takes these lanes from `from`, a function of the word's index.
template <class From>
void blend(RegisterImage& image, Width width, Mask lanes, From from) {
  if (width == Width::predicate) {
    image.words[0] = (image.words[0] & ~lanes) | (from(0) & lanes);
  } else if (width == Width::word) {
    for (unsigned i = 0; i < warp_size; ++i) image.words[i] = choose(lanes, i, from(i), image.words[i]);
  } else {
    for (unsigned i = 0; i < 2 * warp_size; ++i) image.words[i] = choose(lanes, i / 2, from(i), image.words[i]);
  }
}

void take_origins(RegisterTaint& taint, Mask lanes, const PerLane<Origin>& origins) {
  if ((taint.lanes & ~lanes) == 0) {
    taint.origins = origins;
    return;
  }
  for (const unsigned lane : Lanes(lanes)) taint.origins[lane] = origins[lane];
}

}  // namespace

Mask RegisterImage::lanes(Width width) const {
  if (width == Width::predicate) return words[0];
  Mask found = 0;
  const auto note = [&](unsigned lane, std::uint32_t bits) {
    found |= (bits != 0 ? all_lanes : 0) & lane_bits<Mask>[lane];
  };
  if (width == Width::word) {
    for (unsigned lane = 0; lane < warp_size; ++lane) note(lane, words[lane]);
  } else {
    for (unsigned lane = 0; lane < warp_size; ++lane) note(lane, words[2 * lane] | words[2 * lane + 1]);
  }
  return found;
}

void RegisterTaints::reset(Warp& warp) {
  warp_ = &warp;
  for (std::size_t i = 0; i < entries_.size() && tainted_rows_ != 0; ++i) clear(*entries_[i], all_lanes);
  follow_all(false);
}

void RegisterTaints::follow_all(bool does) {
  other_rows_ = does ? ~std::uint64_t{0} : hazard_row;
  warp_->followed_rows = tainted_rows_ | other_rows_;
}

void RegisterTaints::clear_frame() {
  const auto table = std::ranges::find(tables_, warp_->frame, &Table::frame);
  if (tainted_rows_ == 0 || table == tables_.end()) return;
  for (Entry* entry : table->entries) {
    if (entry != nullptr) clear(*entry, all_lanes);
  }
}

const Frame* RegisterTaints::frame_of(Operand operand) const {
  return operand.bank == Bank::registers ? warp_->frame : nullptr;
}

RegisterTaints::Entry* RegisterTaints::entry_of(Operand operand) const {
  if (!operand.exists() || (operand.bank != Bank::registers && operand.bank != Bank::exchange)) return nullptr;
  const auto table = std::ranges::find(tables_, frame_of(operand), &Table::frame);
  const std::size_t index = operand.offset / sizeof(Mask);
  if (table == tables_.end() || index >= table->entries.size()) return nullptr;
  return table->entries[index];
}

RegisterTaints::Entry& RegisterTaints::require(Operand operand) {
  Entry* entry = entry_of(operand);
  if (entry == nullptr) {
    const auto known = std::ranges::find(tables_, frame_of(operand), &Table::frame);
    Table& table = known != tables_.end() ? *known : tables_.emplace_back(Table{frame_of(operand)});
    const std::size_t index = operand.offset / sizeof(Mask);
    table.entries.resize(std::max(table.entries.size(), index + 1));
    entry = table.entries[index] = entries_.emplace_back(std::make_unique<Entry>()).get();
  }
  // Another function, or another exchange, may lay its registers out in another way.
  if (entry->operand != operand) clear(*entry, all_lanes);
  entry->operand = operand;
  return *entry;
}

void RegisterTaints::set_lanes(Entry& entry, Mask lanes) {
  if ((entry.lanes == 0) != (lanes == 0)) {
    const unsigned bit = row_bit(entry.operand);
    tainted_by_bit_[bit] += lanes != 0 ? 1 : -1;
    tainted_rows_ &= ~(std::uint64_t{1} << bit);
    tainted_rows_ |= std::uint64_t{tainted_by_bit_[bit] > 0} << bit;
    warp_->followed_rows = tainted_rows_ | other_rows_;
  }
  entry.lanes = lanes;
}

const RegisterTaint* RegisterTaints::find(Operand operand, Mask lanes) const {
  if (tainted_by_bit_[row_bit(operand)] == 0) return nullptr;
  const Entry* entry = entry_of(operand);
  return entry != nullptr && (entry->lanes & lanes) != 0 && entry->operand == operand ? entry : nullptr;
}

Taint RegisterTaints::get(Operand operand, unsigned lane) const {
  const RegisterTaint* taint = find(operand, Mask{1} << lane);
  return taint != nullptr ? Taint{taint->bits.lane(operand.width, lane), taint->origins[lane]} : Taint{};
}

void RegisterTaints::clear(Entry& entry, Mask lanes) {
  if ((entry.lanes & lanes) == 0) return;
  blend(entry.bits, entry.operand.width, lanes, [](unsigned) { return 0U; });
  set_lanes(entry, entry.lanes & ~lanes);
}

void RegisterTaints::clear(Operand operand, Mask lanes) {
  if (tainted_by_bit_[row_bit(operand)] == 0) return;
  if (Entry* entry = entry_of(operand)) clear(*entry, lanes);
}

void RegisterTaints::set(Operand operand, unsigned lane, const Taint& taint) {
  if (taint.bits == 0) return clear(operand, Mask{1} << lane);
  Entry& entry = require(operand);
  entry.bits.set_lane(operand.width, lane, taint.bits);
  entry.origins[lane] = taint.origin;
  set_lanes(entry, entry.lanes | Mask{1} << lane);
}

void RegisterTaints::set(Operand operand, Mask lanes, const RegisterImage& bits, const PerLane<Origin>& origins) {
  const Mask tainted = bits.lanes(operand.width) & lanes;
  if (tainted == 0) return clear(operand, lanes);
  Entry& entry = require(operand);
  blend(entry.bits, operand.width, lanes, [&](unsigned i) { return bits.words[i]; });
  take_origins(entry, tainted, origins);
  set_lanes(entry, (entry.lanes & ~lanes) | tainted);
}

void RegisterTaints::fill(Operand operand, Mask lanes, const PerLane<Origin>& origins) {
  if (lanes == 0) return;
  Entry& entry = require(operand);
  blend(entry.bits, operand.width, lanes, [](unsigned) { return ~0U; });
  take_origins(entry, lanes, origins);
  set_lanes(entry, entry.lanes | lanes);
}

}  // namespace warpsmith::emulator
