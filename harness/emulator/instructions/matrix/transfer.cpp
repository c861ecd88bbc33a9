#include <fmt/core.h>

#include <cstring>

#include "harness/emulator/instructions/families.hpp"
#include "harness/emulator/instructions/lanewise.hpp"
#include "harness/emulator/instructions/matrix/product.hpp"
#include "harness/emulator/run/findings.hpp"

// ldmatrix and stmatrix move 1, 2 or 4 matrices of 8 x 8 halves. Here they are a plain access, in which the lanes
// share the rows out evenly, and a reordering. That access meets the same banks, a matrix at a time.
namespace warpsmith::emulator {
namespace {

constexpr unsigned side = 8;
constexpr unsigned matrix_row_bytes = 16;
constexpr unsigned matrix_halves = side * side;

/// Between the order of memory, where lane after lane holds `count` words, and a matrix in each register.
template <unsigned count, bool transposes, bool to_memory>
void reorder(Warp& warp, const Instruction& instruction, Mask /*lanes*/) {
  std::array<std::uint16_t, count * matrix_halves> from;
  std::array<std::uint16_t, count * matrix_halves> to;
  static constexpr auto sources = [] {
    std::array<std::uint8_t, count * matrix_halves> table{};
    for (unsigned i = 0; i < table.size(); ++i) {
      const unsigned word = i / 2;
      const unsigned in_lanes = word % count * matrix_halves + word / count * 2 + i % 2;
      const unsigned in_matrices = transposes ? i - i % matrix_halves + i % side * side + i / side % side : i;
      table[to_memory ? in_lanes : in_matrices] = static_cast<std::uint8_t>(to_memory ? in_matrices : in_lanes);
    }
    return table;
  }();
  for (unsigned i = 0; i < count; ++i)
    std::memcpy(&from[i * matrix_halves], warp.words(instruction.in[i]), sizeof(Row));
#pragma GCC unroll 8
  for (unsigned i = 0; i < to.size(); ++i) to[i] = from[sources[i]];
  for (unsigned i = 0; i < count; ++i) std::memcpy(warp.words(instruction.out[i]), &to[i * matrix_halves], sizeof(Row));
}

/// Each lane's share of the rows, whose addresses the first lanes give. `immediate` lanes share a row.
void share_rows(Warp& warp, const Instruction& instruction, Mask /*lanes*/) {
  const auto sharers = static_cast<unsigned>(instruction.immediate);
  PerLane<std::uint32_t> rows;
  std::memcpy(rows.data(), warp.words(instruction.in[0]), sizeof rows);
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    warp.words(instruction.out[0])[lane] = rows[lane / sharers] + lane % sharers * (matrix_row_bytes / sharers);
  }
}

/// A narrower access would not notice that a row is misaligned.
template <unsigned sharers>
void check_rows(Warp& warp, const Instruction& instruction, Mask /*lanes*/) {
  for (unsigned row = 0; row < warp_size / sharers; ++row) {
    const std::uint64_t excess =
        (warp.words(instruction.in[0])[row * sharers] + instruction.immediate) % matrix_row_bytes;
    if (excess == 0) continue;
    fail(warp, instruction, row, Verdict::memory_error,
         fmt::format("gives a misaligned address for a row of a matrix: {} bytes past a multiple of 16", excess));
  }
}

class MatrixTransfer {
 public:
  MatrixTransfer(Decoder& decoder, std::size_t address_index)
      : decoder_(decoder),
        count_(1U << decoder.require_one_of({"x1", "x2", "x4"})),
        transposes_(decoder.take("trans")),
        place_(decoder.reference(address_index, take_space(decoder))) {
    std::ignore = decoder.require_one_of({"m8n8"});
    std::ignore = decoder.require_one_of({"b16"});
    if (place_.space != Space::shared && place_.space != Space::generic) decoder.refuse("it needs shared memory");
    gather_warp(decoder);
    order_lanes(decoder);
    // The lower word of a generic address in shared memory is its shared address.
    if (place_.base.width == Width::wide) place_.base = narrowed(decoder, place_.base);
    place_.space = Space::shared;
    if (count_ == 4) return;
    const Operand shares = decoder.temporary(Width::word);
    decoder.emit(share_rows, {shares}, {place_.base}).immediate = 4 / count_;
    decoder.emit(count_ == 1 ? check_rows<4> : check_rows<2>, {}, {shares}).immediate = place_.displacement;
    place_.base = shares;
  }

  void load() {
    const std::vector<Operand> words = temporaries();
    emit_load(decoder_, Type::b32, words, place_);
    emit_reordering<false>(result_registers(decoder_, 0, Element::f16, count_), words);
    order_lanes(decoder_);
    decoder_.cost = {.latency = costs::shared_latency};
  }

  void store() {
    const std::vector<Operand> words = temporaries();
    emit_reordering<true>(words, source_registers(decoder_, 1, Element::f16, count_));
    emit_store(decoder_, Type::b32, words, place_);
    order_lanes(decoder_);
    decoder_.cost = {.latency = 4};
  }

 private:
  std::vector<Operand> temporaries() {
    std::vector<Operand> words(count_);
    for (Operand& word : words) word = decoder_.temporary(Width::word);
    return words;
  }

  template <bool to_memory>
  void emit_reordering(const std::vector<Operand>& to, const std::vector<Operand>& from) {
    constexpr std::array<Handler, 6> handlers{reorder<1, false, to_memory>, reorder<1, true, to_memory>,
                                              reorder<2, false, to_memory>, reorder<2, true, to_memory>,
                                              reorder<4, false, to_memory>, reorder<4, true, to_memory>};
    Instruction& instruction = decoder_.emit(handlers.at(count_ / 2 * 2 + (transposes_ ? 1 : 0)), {}, {});
    std::ranges::copy(to, instruction.out.begin());
    std::ranges::copy(from, instruction.in.begin());
  }

  Decoder& decoder_;
  unsigned count_;
  bool transposes_;
  Reference place_;
};

}  // namespace

void decode_ldmatrix(Decoder& decoder) { MatrixTransfer(decoder, 1).load(); }

void decode_stmatrix(Decoder& decoder) { MatrixTransfer(decoder, 0).store(); }

void decode_movmatrix(Decoder& decoder) {
  for (const std::string_view modifier : {"m8n8", "trans", "b16"}) std::ignore = decoder.require_one_of({modifier});
  gather_warp(decoder);
  decoder.cost = costs::shuffle;
  decoder.assign(decoder.destination(0, Type::b32), transposed(decoder, decoder.source(1, Type::b32)));
}

Operand transposed(Decoder& decoder, Operand matrix) {
  const Operand result = decoder.temporary(Width::word);
  decoder.emit(reorder<1, true, false>, {result}, {matrix});
  return result;
}

}  // namespace warpsmith::emulator
