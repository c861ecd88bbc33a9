#include <algorithm>
#include <utility>

#include "harness/emulator/observers/unwritten/follower.hpp"
#include "harness/emulator/run/regions.hpp"

namespace warpsmith::emulator {
namespace {

std::uint64_t bits_of_bytes(std::uint32_t bytes) {
  return bytes < 8 ? (std::uint64_t{1} << 8 * bytes) - 1 : ~std::uint64_t{0};
}

/// The registers that an access loads, or those that it stores.
struct Elements {
  Elements(std::span<const Operand> operands, const Instruction& instruction)
      : rows(existing(operands)), bytes(instruction.bytes / std::max<std::uint32_t>(rows.size(), 1)) {}

  [[nodiscard]] static Elements loaded(const Instruction& instruction) { return {instruction.out, instruction}; }

  /// Of a compare-and-swap, those that it compares with.
  [[nodiscard]] static Elements stored(const Instruction& instruction) {
    const std::span<const Operand> values = std::span(instruction.in).subspan(1);
    return {instruction.ordering.compares ? values.first(loaded(instruction).rows.size()) : values, instruction};
  }

  std::span<const Operand> rows;
  std::uint32_t bytes;
};

/// The bits that an atomic leaves tainted.
std::uint64_t combined(Flow flow, std::uint64_t old, std::uint64_t operand, std::uint64_t value) {
  switch (flow) {
    case Flow::exchanges:
      return operand;
    case Flow::clears_bits:
      return (old & value) | operand;
    case Flow::sets_bits:
      return (old & ~value) | operand;
    default:
      return (old | operand) != 0 ? ~std::uint64_t{0} : 0;
  }
}

}  // namespace

Marks* UnwrittenFollower::shared_of(const Block* owner) const {
  return (owner == nullptr ? this : static_cast<const UnwrittenFollower*>(owner->follower))->shared_.get();
}

inline UnwrittenFollower::Target UnwrittenFollower::target_of(const Warp& warp, const Access& access) const {
  if (access.space == Space::shared) return {Space::shared, shared_of(access.owner)};
  if (access.space == Space::global) {
    return {Space::global, global_.find(access.origin), offset_in_allocation(access.origin), access.origin};
  }
  return {access.space, is_per_thread(access.space) ? warps_[warp.index].local.get() : nullptr};
}

UnwrittenFollower::Target UnwrittenFollower::target_of(Place place) const {
  if (place.block != nullptr) return {Space::shared, shared_of(place.block), place.address};
  return {Space::global, global_.find(place.address), offset_in_allocation(place.address), place.address};
}

Marks& UnwrittenFollower::require_marks(const Target& target) {
  return target.marks != nullptr ? *target.marks : global_.require(target.address);
}

Origin UnwrittenFollower::blame(const Warp& warp, const Instruction& instruction, const Target& target,
                                std::uint64_t offset) {
  const int line = instruction.line != 0 ? instruction.line : source_line(warp, instruction);
  if (is_per_thread(target.space)) return origin_without_offset(line, "a local array or structure");
  if (target.space == Space::shared) {
    if (last_variable_ == nullptr || offset - last_variable_->offset >= last_variable_->bytes) {
      last_variable_ = &shared_variable_at(grid_.kernel, offset);
    }
    const SharedVariable& variable = *last_variable_;
    const auto name = [&] { return Site{grid_.name, line, variable.name, 1}; };
    return Origin::at(site_number(line, &variable, name), offset - variable.offset);
  }
  const Allocation* allocation = grid_.memory.near(target.address);
  return Origin::at(site_number(line, allocation, [&] { return site_in(*allocation, grid_.name, line); }), offset);
}

Writer UnwrittenFollower::writer_of(const Warp& warp, const Instruction& instruction, unsigned lane,
                                    const Target& target) {
  if (target.space != Space::global) return {};
  const auto of_thread = [&](ThreadRow row) {
    return static_cast<std::uint16_t>(warp.thread_rows[static_cast<std::size_t>(row)].words[lane]);
  };
  const auto of_block = [&](BlockRow row) { return warp.block->block_rows[static_cast<std::size_t>(row)].words[0]; };
  return {blame(warp, instruction, target, 0).site(),
          {of_thread(ThreadRow::x), of_thread(ThreadRow::y), of_thread(ThreadRow::z)},
          {of_block(BlockRow::x), of_block(BlockRow::y), of_block(BlockRow::z)}};
}

void UnwrittenFollower::access(const Warp& warp, const Access& access) {
  const Target target = target_of(warp, access);
  if (is_followed(warp, access.instruction)) return follow_access(warp, access);
  if (target.marks == nullptr || target.marks->is_known_empty()) return;
  if (access.instruction.flow == Flow::stores) return target.marks->clear_lanes(target.base, access);
  if (target.marks->any(target.base, access)) follow_access(warp, access);
}

[[gnu::noinline]] void UnwrittenFollower::follow_access(const Warp& warp, const Access& access) {
  const Instruction& instruction = access.instruction;
  if (!is_access(instruction.flow)) return;
  const Target target = target_of(warp, access);
  if (instruction.flow == Flow::stores) {
    if (target.marks != nullptr) target.marks->clear_lanes(target.base, access);
    return store(warp, access, target);
  }
  const Mask marked = target.marks != nullptr ? target.marks->marked_lanes(target.base, access) : 0;
  if (instruction.flow == Flow::loads) return load(warp, access, target, marked);
  for (const unsigned lane : Lanes(access.lanes)) update(warp, access, target, lane);
}

void UnwrittenFollower::load(const Warp& warp, const Access& access, const Target& target, Mask marked) {
  RegisterTaints& registers = warps_[warp.index].registers;
  if (marked == 0) return clear_results(warp, access.instruction, access.lanes, registers);
  const auto blame_blank = [&](std::uint64_t offset) { return blame(warp, access.instruction, target, offset); };
  const Marks::Blame to_blame = std::ref(blame_blank);
  const auto [rows, bytes] = Elements::loaded(access.instruction);
  PerLane<Origin> origins;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    RegisterImage bits{};
    Taint taint;
    std::optional<std::uint32_t> last_offset;
    for (const unsigned lane : Lanes(marked)) {
      const std::uint32_t offset = access.offsets[lane];
      if (std::exchange(last_offset, offset) != offset) {
        taint = target.marks->read(target.base + offset + i * bytes, bytes, to_blame);
      }
      bits.set_lane(rows[i].width, lane, taint.bits);
      origins[lane] = taint.origin;
    }
    registers.set(rows[i], access.lanes, bits, origins);
  }
}

void UnwrittenFollower::store(const Warp& warp, const Access& access, const Target& target) {
  const RegisterTaints& registers = warps_[warp.index].registers;
  const auto [rows, bytes] = Elements::stored(access.instruction);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const RegisterTaint* taint = registers.find(rows[i], access.lanes);
    for (const unsigned lane : Lanes(taint != nullptr ? taint->lanes & access.lanes : 0)) {
      const std::uint64_t bits = taint->bits.lane(rows[i].width, lane) & bits_of_bytes(bytes);
      if (bits == 0) continue;
      require_marks(target).write(target.base + access.offsets[lane] + i * bytes, bytes, {bits, taint->origins[lane]},
                                  writer_of(warp, access.instruction, lane, target));
    }
  }
}

void UnwrittenFollower::update(const Warp& warp, const Access& access, const Target& target, unsigned lane) {
  const Instruction& instruction = access.instruction;
  RegisterTaints& registers = warps_[warp.index].registers;
  // An earlier lane may have brought the first mark.
  Marks* marks = target.space == Space::global ? global_.find(target.address) : target.marks;
  const auto blame_blank = [&](std::uint64_t offset) { return blame(warp, instruction, target, offset); };
  const auto [rows, bytes] = Elements::stored(instruction);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::uint64_t offset = target.base + access.offsets[lane] + i * bytes;
    const Taint old = marks != nullptr ? marks->read(offset, bytes, std::ref(blame_blank)) : Taint{};
    Taint operand = registers.get(rows[i], lane);
    if (operand.bits == 0 && instruction.ordering.compares) {
      operand = registers.get(instruction.in.at(1 + rows.size() + i), lane);
    }
    operand.bits &= bits_of_bytes(bytes);
    if (old.bits != 0 || operand.bits != 0) {
      const std::uint64_t bits = combined(instruction.flow, old.bits, operand.bits, warp.value(rows[i], lane));
      require_marks(target).write(offset, bytes,
                                  {bits & bits_of_bytes(bytes), operand.bits != 0 ? operand.origin : old.origin},
                                  writer_of(warp, instruction, lane, target));
    }
    if (instruction.out.at(i).exists()) registers.set(instruction.out.at(i), lane, old);
  }
}

void UnwrittenFollower::copy_local(const Warp& warp, Mask lanes, Slot from, std::uint32_t to) {
  Marks* marks = warps_[warp.index].local.get();
  for (const unsigned lane : Lanes(marks != nullptr ? lanes : 0)) {
    marks->move(lane * warp.local_stride + to, *marks, lane * warp.local_stride + from.offset, from.bytes);
  }
}

void UnwrittenFollower::fill_local(const Warp& warp, Mask lanes, Slot to) {
  Marks* marks = warps_[warp.index].local.get();
  for (const unsigned lane : Lanes(marks != nullptr ? lanes : 0)) {
    marks->clear(lane * warp.local_stride + to.offset, to.bytes);
  }
}

void UnwrittenFollower::copy(const Warp& warp, const Instruction& instruction, unsigned lane, Place to, Place from,
                             std::uint32_t bytes, bool combines) {
  const Target source = target_of(from);
  const Target target = target_of(to);
  const auto take = [&](const Target& taken, bool keeps_others) {
    if (taken.marks == nullptr || !taken.marks->any(taken.base, bytes)) return false;
    const auto blame_blank = [&](std::uint64_t offset) { return blame(warp, instruction, taken, offset); };
    require_marks(target).copy(target.base, *taken.marks, taken.base, bytes, std::ref(blame_blank),
                               writer_of(warp, instruction, lane, target), keeps_others);
    return true;
  };
  // A sum with a blank byte is no longer blank.
  if (combines) take(target, true);
  if (!take(source, combines) && !combines) fill(to, bytes);
}

void UnwrittenFollower::fill(Place to, std::uint32_t bytes) {
  if (const Target target = target_of(to); target.marks != nullptr) target.marks->clear(target.base, bytes);
}

bool UnwrittenFollower::follows_shared(std::uint32_t offset, std::uint32_t bytes) const {
  return offset < shared_->size() && shared_->any(offset, std::min<std::uint64_t>(bytes, shared_->size() - offset));
}

void UnwrittenFollower::fetch(const Warp& warp, const Instruction& instruction, RegisterPart to, std::uint32_t offset) {
  if (!follows_shared(offset, to.bytes)) return;
  const auto blame_blank = [&](std::uint64_t at) { return blame(warp, instruction, {Space::shared}, at); };
  const Taint read = shared_->read(offset, to.bytes, std::ref(blame_blank));
  RegisterTaints& registers = warps_[warp.index].registers;
  registers.set(to.row, to.lane, {registers.get(to.row, to.lane).bits | read.bits << 8 * to.first, read.origin});
}

void UnwrittenFollower::load_outside(const Warp& warp, const Instruction& instruction, unsigned lane,
                                     std::uint32_t inside, const std::string& place) {
  const std::string name = place.empty() ? "beyond the bounds of an array" : "beyond the bounds of `" + place + "`";
  const Origin origin = Origin::at(sites_.number_of({grid_.name, source_line(warp, instruction), name}), 0);
  const auto [rows, bytes] = Elements::loaded(instruction);
  for (std::uint32_t i = 0; i < rows.size(); ++i) {
    const std::uint64_t real = bits_of_bytes(inside - std::min(inside, i * bytes));
    warps_[warp.index].registers.set(rows[i], lane, {bits_of_bytes(bytes) & ~real, origin});
  }
}

}  // namespace warpsmith::emulator
