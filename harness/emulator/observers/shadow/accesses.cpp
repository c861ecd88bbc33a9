#include <cstring>

#include "harness/emulator/observers/shadow/follower.hpp"
#include "harness/emulator/run/regions.hpp"

namespace warpsmith::emulator::shadow {
namespace {

/// Where a byte of a lane's stack lies among its warp's cells.
std::uint64_t interleaved(std::uint64_t offset, unsigned lane) {
  return (offset / 4 * warp_size + lane) * 4 + offset % 4;
}

/// What an atomic may leave in memory.
std::span<const Operand> offered_by(const Instruction& atomic) {
  const std::span<const Operand> values = existing(std::span(atomic.in).subspan(1));
  if (!atomic.ordering.compares) return values;
  return values.size() == 2 ? values.last(1) : values.first(2);
}

std::uint64_t bits_at(const std::byte* place, std::size_t bytes) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, place, bytes);
  return bits;
}

/// Empty for an atomic on integers.
std::optional<Step> step_of(const Warp& warp, const Instruction& atomic) {
  const std::vector<Operand>& further = warp.block->grid.kernel.operand_lists[atomic.more].in;
  return further.size() == 1 ? std::optional(Step::unpacked(warp.value(further[0], 0))) : std::nullopt;
}

}  // namespace

std::pair<MemoryCells*, std::uint64_t> Follower::cells_at(Place place) {
  if (place.block != nullptr) return {&of(*place.block).shared_, place.address};
  return {&tracker_.cells_at(place.address), offset_in_allocation(place.address)};
}

void Follower::access(const Warp& warp, const Access& access) {
  const Instruction& instruction = access.instruction;
  if (!is_access(instruction.flow)) return;
  enter(warp);
  const bool loads = access.kind == AccessKind::load;
  if (loads) clear_results(instruction, access.lanes);
  if (access.space == Space::parameter) return;

  const bool is_local = is_per_thread(access.space);
  std::pair<MemoryCells*, std::uint64_t> target{&warps_[warp.index].local, 0};
  if (access.space == Space::shared) {
    target.first = access.owner != nullptr ? &of(*access.owner).shared_ : &shared_;
  } else if (!is_local) {
    target = cells_at({nullptr, access.origin});
  }
  MemoryCells& memory = *target.first;
  const auto place_of = [&](unsigned lane, unsigned byte) {
    const std::uint64_t offset = target.second + access.offsets[lane] + byte;
    return is_local ? interleaved(offset - std::uint64_t{lane} * warp.local_stride, lane) : offset;
  };
  if (access.kind == AccessKind::atomic) {
    const unsigned lane = first_lane(access.lanes);
    update_ = {&memory, place_of(lane, 0), access.host + access.offsets[lane]};
    std::copy_n(update_->host, instruction.bytes, update_->old.begin());
    return;
  }

  const std::span<const Operand> rows =
      existing(loads ? std::span<const Operand>(instruction.out) : std::span(instruction.in).subspan(1));
  const auto bytes = static_cast<unsigned>(instruction.bytes / rows.size());
  for (unsigned at = 0; at < instruction.bytes; ++at) {
    const Operand row = rows[at / bytes];
    const unsigned byte = at % bytes;
    const Mask stored = loads ? 0 : held(row, byte) & access.lanes;
    const Mask lanes = memory.may_hold(byte, bytes) ? access.lanes : stored;
    RegisterCells* cells = cells_of(row);
    for (const unsigned lane : Lanes(lanes)) {
      if (loads) {
        cells->set(row, byte, lane, memory.get(place_of(lane, at)));
      } else {
        memory.set(place_of(lane, at), has_lane(stored, lane) ? cells->get(row, byte, lane) : Cell());
      }
    }
  }
}

/// A lane at a time, since each must find what the one before it left.
void Follower::run_atomic(Warp& warp, const Instruction& instruction, Mask lanes) {
  const std::span<const Operand> offered = offered_by(instruction);
  std::vector<Values> operands;
  if (const std::optional<Step> step = step_of(warp, instruction)) {
    for (const Operand row : offered) {
      for (unsigned i = 0; i < step->elements; ++i)
        read(warp, {row, step->from(), i}, lanes, instruction.line, operands.emplace_back());
    }
  } else if (!tracker_.has_computed()) {
    return instruction.run(warp, instruction, lanes);
  }
  for (const unsigned lane : Lanes(lanes)) {
    // The result may take the register of an operand.
    Offer offer{.expected = warp.value(instruction.in[1], lane)};
    for (std::size_t i = 0; i < offered.size(); ++i) offer.bits.at(i) = warp.value(offered[i], lane);
    update_.reset();
    instruction.run(warp, instruction, Mask{1} << lane);
    if (update_) follow_update(warp, instruction, lane, offer, operands);
  }
}

void Follower::follow_update(const Warp& warp, const Instruction& instruction, unsigned lane, const Offer& offer,
                             std::span<const Values> operands) {
  const auto& [memory, start, host, old] = update_.value();
  const std::span<const Operand> offered = offered_by(instruction);
  const auto bytes = static_cast<unsigned>(instruction.bytes / offered.size());
  const std::optional<Step> step = step_of(warp, instruction);
  for (unsigned i = 0; i < offered.size(); ++i) {
    const std::uint64_t offset = start + i * bytes;
    const std::uint64_t before = bits_at(&old.at(i * bytes), bytes);
    const std::uint64_t after = bits_at(host + i * bytes, bytes);
    std::array<Cell, 8> found;
    for (unsigned byte = 0; byte < bytes; ++byte) found.at(byte) = memory->get(offset + byte);

    for (unsigned element = 0; step && element < step->elements; ++element) {
      const Number number{{}, step->from(), element};
      Sources sources;
      sources[0][0] = tracker_.resolve(found.at(number.top_byte()), number.value_in(before), instruction.line);
      sources[1][0] = operands[i * step->elements + element][lane];
      Values result;
      operation(step->operation).apply(sources, result, 1);
      memory->set(offset + number.top_byte(), {result[0], static_cast<float>(number.value_in(after)), true});
      tracker_.note_computing();
    }
    const std::uint64_t mask = ~std::uint64_t{0} >> (64 - 8 * bytes);
    const bool is_replaced = after != before || instruction.flow == Flow::exchanges ||
                             (instruction.ordering.compares && before == (offer.expected & mask));
    if (!step && is_replaced && after == (offer.bits.at(i) & mask)) {
      RegisterCells* cells = cells_of(offered[i]);
      for (unsigned byte = 0; byte < bytes; ++byte)
        memory->set(offset + byte, cells != nullptr ? cells->get(offered[i], byte, lane) : Cell());
    }
    const Operand result = instruction.out.at(i);
    for (unsigned byte = 0; byte < bytes_in(result.width); ++byte)
      cells_of(result)->set(result, byte, lane, found.at(byte));
  }
}

void Follower::copy_local(const Warp& warp, Mask lanes, Slot from, std::uint32_t to) {
  MemoryCells& local = warps_[warp.index].local;
  for (std::uint32_t byte = 0; byte < from.bytes; ++byte) {
    for (const unsigned lane : Lanes(lanes))
      local.set(interleaved(to + byte, lane), local.get(interleaved(from.offset + byte, lane)));
  }
}

void Follower::fill_local(const Warp& warp, Mask lanes, Slot to) {
  for (std::uint32_t byte = 0; byte < to.bytes; ++byte) {
    for (const unsigned lane : Lanes(lanes)) warps_[warp.index].local.set(interleaved(to.offset + byte, lane), {});
  }
}

void Follower::copy(const Warp& /*warp*/, const Instruction& instruction, unsigned /*lane*/, Place to, Place from,
                    std::uint32_t bytes, bool combines) {
  const auto [target, to_offset] = cells_at(to);
  const auto [source, from_offset] = cells_at(from);
  if (!combines) return target->copy(to_offset, *source, from_offset, bytes);
  if (source->adds_digits(from_offset, bytes) || target->adds_digits(to_offset, bytes))
    tracker_.note({Loss::Cause::unknown_instruction, instruction.line});
  target->clear(to_offset, bytes);
}

void Follower::fill(Place to, std::uint32_t bytes) {
  const auto [target, offset] = cells_at(to);
  target->clear(offset, bytes);
}

bool Follower::follows_shared(std::uint32_t /*offset*/, std::uint32_t /*bytes*/) const {
  return shared_.may_hold(0, 1);
}

void Follower::fetch(const Warp& /*warp*/, const Instruction& /*instruction*/, RegisterPart to, std::uint32_t offset) {
  for (std::uint32_t byte = 0; byte < to.bytes; ++byte)
    cells_of(to.row)->set(to.row, to.first + byte, to.lane, shared_.get(offset + byte));
}

void Follower::load_outside(const Warp& warp, const Instruction& instruction, unsigned lane, std::uint32_t /*inside*/,
                            const std::string& /*place*/) {
  enter(warp);
  clear_results(instruction, Mask{1} << lane);
}

}  // namespace warpsmith::emulator::shadow
