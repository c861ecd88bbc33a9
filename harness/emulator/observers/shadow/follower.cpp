#include "harness/emulator/observers/shadow/follower.hpp"

#include <cstring>

#include "harness/emulator/observers/rehearsal.hpp"

namespace warpsmith::emulator::shadow {
namespace {

/// Two bits of an exponent, so that a shift by less than a byte leaves one in place.
constexpr std::uint8_t flipped_bits = 0x41;

/// The lanes in which a source is the result.
Mask lanes_alike(const Warp& warp, Operand source, const std::uint8_t* result, Width width) {
  if (source.width != width) return 0;
  const std::size_t bytes = bytes_in(width);
  Mask alike = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    const std::uint8_t* own = warp.row<std::uint8_t>(source) + lane * bytes;
    alike |= std::equal(own, own + bytes, result + lane * bytes) ? Mask{1} << lane : 0;
  }
  return alike;
}

}  // namespace

Follower::Follower(const Grid& grid, Tracker& tracker)
    : grid_(grid), tracker_(tracker), warps_(warps_in(grid.shape.block)) {
  exchange_.reserve(exchange_rows);
}

void Follower::begin_block(const Block& /*block*/) { shared_.clear(); }

void Follower::enter(const Warp& warp) {
  if (frame_ == warp.frame) return;
  frame_ = warp.frame;
  auto& frames = warps_[warp.index].frames;
  const auto found = std::ranges::find_if(frames, [&](const auto& frame) { return frame.first == frame_; });
  registers_ =
      (found != frames.end() ? *found : frames.emplace_back(frame_, std::make_unique<RegisterCells>())).second.get();
}

void Follower::open_frame(Warp& warp) {
  warp.followed_rows = ~std::uint64_t{0};
  enter(warp);
  registers_->reserve(warp.frame->function->register_rows);
  registers_->clear();
  if (warp.frame->caller == nullptr) warps_[warp.index].local.clear();
}

Mask Follower::held(Operand operand) {
  RegisterCells* cells = cells_of(operand);
  Mask lanes = 0;
  for (unsigned byte = 0; cells != nullptr && byte < bytes_in(operand.width); ++byte)
    lanes |= cells->held(operand, byte);
  return lanes;
}

void Follower::clear(Operand operand, Mask lanes) {
  RegisterCells* cells = cells_of(operand);
  for (unsigned byte = 0; cells != nullptr && byte < bytes_in(operand.width); ++byte)
    cells->held(operand, byte) &= ~lanes;
}

void Follower::clear_results(const Instruction& instruction, Mask lanes) {
  for_each_result(grid_.kernel, instruction, [&](Operand result) { clear(result, lanes); });
}

void Follower::copy_cells(Operand from, Operand to, Mask lanes) {
  if (from == to) return;
  clear(to, lanes);
  for (unsigned byte = 0; byte < bytes_in(to.width); ++byte) {
    if (const Mask some = held(from, byte) & lanes; some != 0)
      cells_of(to)->set(to, byte, some, cells_of(from)->plane(from, byte));
  }
}

void Follower::copy_lanes(const Warp& warp, Operand from, Operand to, Mask lanes) {
  enter(warp);
  copy_cells(from, to, lanes);
}

void Follower::end_segment(Warp& warp, const Segment& segment, Mask lanes) {
  if (segment.ending != Ending::barrier) return;
  enter(warp);
  clear_results(grid_.kernel.code[segment.last], lanes);
}

void Follower::run(Warp& warp, const Instruction& instruction, Mask lanes) {
  enter(warp);
  const Flow flow = instruction.flow;
  if (flow == Flow::multiplies) return multiply(warp, instruction);
  if (is_access(flow) && instruction.ordering.is_atomic) return run_atomic(warp, instruction, lanes);
  if (instruction.is_copy) {
    copy_cells(instruction.in[0], instruction.out[0], lanes);
  } else if (flow == Flow::bits || flow == Flow::shifts || flow == Flow::shuffles) {
    const auto has_cells = [&](Operand source) { return (held(source) & lanes) != 0; };
    if (instruction.out[0].width != Width::predicate && std::ranges::any_of(instruction.in, has_cells)) {
      flow == Flow::shuffles ? trace_halves(warp, instruction, lanes) : trace_bits(warp, instruction, lanes);
      return finish_moves(warp, instruction, lanes);
    }
    clear_results(instruction, lanes);
  } else if (flow == Flow::steers) {
    clear_results(instruction, lanes);
  }
  instruction.run(warp, instruction, lanes);
}

void Follower::finish_moves(Warp& warp, const Instruction& instruction, Mask lanes) {
  instruction.run(warp, instruction, lanes);
  clear_results(instruction, lanes);
  for (const Move& move : moves_) {
    const Operand result = instruction.out.at(move.result);
    cells_of(result)->set(result, move.byte, move.lane, move.cell);
  }
  moves_.clear();
}

/// A cell goes to the bytes of the result that change when its own does. Whether they still hold its number is seen
/// when that is next used, so it survives being encoded to order as an integer, and decoded again.
void Follower::trace_bits(Warp& warp, const Instruction& instruction, Mask lanes) {
  const Width width = instruction.out[0].width;
  const unsigned result_bytes = bytes_in(width);
  Rehearsal rehearsal(warp, instruction);
  rehearsal.run(lanes);
  std::array<std::uint8_t, storage_bytes(Width::wide)> plain{};
  std::copy_n(rehearsal.result(0), storage_bytes(width), plain.begin());

  // A change to the loser of a minimum may make it the winner.
  std::array<Mask, most_sources> chosen{};
  Mask any_chosen = 0;
  for (std::size_t i = 0; i < most_sources; ++i)
    any_chosen |= chosen.at(i) = lanes_alike(warp, instruction.in.at(i), plain.data(), width);

  for (std::size_t i = 0; i < most_sources; ++i) {
    const Operand source = instruction.in.at(i);
    const unsigned source_bytes = bytes_in(source.width);
    for (unsigned byte = 0; byte < source_bytes; ++byte) {
      const Mask some = held(source, byte) & lanes & (chosen.at(i) | ~any_chosen);
      if (some == 0) continue;
      const auto flip = [&] {
        for (const unsigned lane : Lanes(some)) rehearsal.source(i)[lane * source_bytes + byte] ^= flipped_bits;
      };
      flip();
      rehearsal.run(lanes);
      flip();
      const std::uint8_t* changed = rehearsal.result(0);
      for (const unsigned lane : Lanes(some)) {
        for (unsigned to = 0; to < result_bytes; ++to) {
          if (changed[lane * result_bytes + to] == plain[lane * result_bytes + to]) continue;
          moves_.push_back({0, static_cast<std::uint8_t>(to), static_cast<std::uint8_t>(lane),
                            cells_of(source)->get(source, byte, lane)});
        }
      }
    }
  }
}

/// For shuffles and the like: each half of each lane's word is replaced by its own number.
void Follower::trace_halves(Warp& warp, const Instruction& instruction, Mask lanes) {
  constexpr unsigned halves = 2 * warp_size;
  const bool is_shuffle = instruction.out[1].width == Width::predicate;
  const auto is_data = [&](std::size_t i) {
    return is_shuffle ? i == 1 : i < most_sources && instruction.in.at(i).width == Width::word;
  };
  Rehearsal rehearsal(warp, instruction);
  std::array<std::uint16_t, halves> labels{};
  for (std::size_t i = 0; i < most_sources; ++i) {
    if (!is_data(i)) continue;
    for (unsigned half = 0; half < halves; ++half) labels[half] = static_cast<std::uint16_t>(i * halves + half);
    std::memcpy(rehearsal.source(i), labels.data(), sizeof labels);
  }
  rehearsal.run(lanes);
  for (std::uint8_t i = 0; i < most_results && instruction.out.at(i).width == Width::word; ++i) {
    std::memcpy(labels.data(), rehearsal.result(i), sizeof labels);
    for (unsigned half = 0; half < halves; ++half) {
      const unsigned label = labels[half];
      if (!has_lane(lanes, half / 2) || !is_data(label / halves)) continue;
      const Operand source = instruction.in[label / halves];
      const unsigned from_lane = label % halves / 2;
      for (unsigned byte = 0; byte < 2; ++byte) {
        if (!has_lane(held(source, label % 2 * 2 + byte), from_lane)) continue;
        moves_.push_back({i, static_cast<std::uint8_t>(half % 2 * 2 + byte), static_cast<std::uint8_t>(half / 2),
                          cells_of(source)->get(source, label % 2 * 2 + byte, from_lane)});
      }
    }
  }
}

}  // namespace warpsmith::emulator::shadow
