#include "harness/emulator/instructions/matrix/descriptor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "harness/emulator/decode/function_builder.hpp"
#include "harness/emulator/instructions/matrix/product.hpp"
#include "harness/emulator/instructions/matrix/provenance.hpp"
#include "harness/emulator/instructions/matrix/warpgroup.hpp"
#include "harness/emulator/run/findings.hpp"
#include "harness/emulator/run/follower.hpp"

// A factor of wgmma is 32 bytes deep. It lies in shared memory as cores of 8 rows by 16 bytes, two for each 8 lines,
// and a core is just what one register of a Fragment holds, or its transpose.
namespace warpsmith::emulator {
namespace {

using std::uint32_t;

constexpr uint32_t row_bytes = 16;
constexpr uint32_t core_rows = 8;
constexpr unsigned leading_field = 16;  ///< Its first bit.

class Descriptor {
 public:
  Descriptor(std::uint64_t bits, bool is_transposed)
      : start_(field(bits, 0)),
        leading_(field(bits, leading_field)),
        stride_(field(bits, 32)),
        phase_(bits >> 49 & 7),
        width_(bits >> 62 == 0 ? row_bytes : 256U >> (bits >> 62)),
        is_transposed_(is_transposed) {}

  /// The emulator's shared addresses have their variable's number where a GPU's have zeros. Code that does not mask
  /// an address carries that number into the next field.
  void remove_stray(uint32_t variable) { leading_ -= variable * row_bytes; }

  /// Of a row of the core that holds lines 8 * `group` and on, in the first or second `half` of K.
  [[nodiscard]] uint32_t offset(uint32_t group, uint32_t half, uint32_t row) const {
    const uint32_t pieces = width_ / row_bytes;
    const uint32_t core = pieces == 1      ? group * stride_ + half * leading_
                          : is_transposed_ ? group % pieces * row_bytes + group / pieces * leading_ + half * stride_
                                           : group * stride_ + half * row_bytes;
    const uint32_t plain = start_ + core + row * width_;
    return plain ^ ((plain >> 7) - phase_) % pieces * row_bytes;
  }

 private:
  static uint32_t field(std::uint64_t bits, unsigned first) { return (bits >> first & 0x3fff) * row_bytes; }

  uint32_t start_;
  uint32_t leading_;
  uint32_t stride_;
  uint32_t phase_;  ///< Of the swizzle, for a matrix that does not start where the pattern does.
  uint32_t width_;  ///< Of a swizzled row, in bytes.
  bool is_transposed_;
};

/// Checks the rows that one fetch reads, and shows them to the observers in runs.
class RowReader {
 public:
  RowReader(Warp& warp, const Instruction& instruction, uint32_t first) : warp_(warp), instruction_(instruction) {
    const std::vector<Slot>& all = warp.block->shared_bounds;
    const auto found = std::ranges::find_if(all, [&](Slot slot) { return first - slot.offset < slot.bytes; });
    if (found == all.end()) {
      fail(warp, instruction, 0, Verdict::memory_error,
           fmt::format("has a wgmma descriptor that points to shared address {:#x}, which is in no variable", first));
    }
    variable_ = static_cast<std::size_t>(found - all.begin());
    bounds_ = *found;
  }

  [[nodiscard]] uint32_t variable() const { return static_cast<uint32_t>(variable_); }

  const std::byte* read(uint32_t offset) {
    if (offset < bounds_.offset || std::uint64_t{offset} + row_bytes > bounds_.offset + bounds_.bytes)
      report_outside(offset);
    if (offset + row_bytes == run_.offset) {
      run_.offset = offset;
    } else if (offset != run_.offset + run_.bytes) {
      show_run();
      run_ = {offset, 0};
    }
    run_.bytes += row_bytes;
    return warp_.block->shared + offset;
  }

  void show_run() const {
    if (run_.bytes == 0) return;
    const Stretch stretch{.instruction = instruction_,
                          .owner = warp_.block,
                          .start = run_.offset,
                          .bytes = run_.bytes,
                          .host = warp_.block->shared + run_.offset,
                          .completion = Completion::matrix_group};
    for (Observer* observer : warp_.block->observers) observer->transfer(warp_, stretch);
  }

 private:
  [[noreturn]] void report_outside(uint32_t offset) const {
    fail(warp_, instruction_, 0, Verdict::memory_error,
         fmt::format("reads outside {} through a wgmma descriptor: 16 bytes at byte {}; valid range is 0..{}",
                     warp_.block->grid.kernel.shared[variable_].name, std::int64_t{offset} - bounds_.offset,
                     bounds_.bytes - 1));
  }

  Warp& warp_;
  const Instruction& instruction_;
  std::size_t variable_ = 0;
  Slot bounds_;
  Slot run_;
};

void follow_row(const Warp& warp, const Instruction& instruction, Operand to, uint32_t row, uint32_t offset) {
  ValueFollower* follower = warp.block->follower;
  if (follower == nullptr || !follower->follows_shared(offset, row_bytes)) return;
  for (uint32_t word = 0; word < 4; ++word) {
    follower->fetch(warp, instruction, {to, 4 * row + word, 0, 4}, offset + 4 * word);
  }
}

/// `immediate` is the SharedFactor, and above it whether the address in the descriptor is unmasked.
void fetch(Warp& warp, const Instruction& instruction, Mask /*lanes*/) {
  const auto factor = std::bit_cast<SharedFactor>(static_cast<uint32_t>(instruction.immediate));
  const auto* bits = warp.row<std::uint64_t>(instruction.in[0]);
  const auto* other = std::find_if(bits, bits + warp_size, [&](std::uint64_t own) { return own != bits[0]; });
  if (other != bits + warp_size) {
    fail(warp, instruction, static_cast<unsigned>(other - bits), Verdict::sync_error,
         "gives wgmma another descriptor than lane 0 of its warp does; all must give the same");
  }
  Descriptor descriptor(bits[0], factor.is_transposed);
  const uint32_t groups = factor.lines / core_rows;
  const uint32_t first_group = factor.is_left ? warp.index % warpgroup_warps * groups : 0;
  const std::vector<Operand>& registers = operands_of(warp, instruction).out;
  RowReader reader(warp, instruction, descriptor.offset(0, 0, 0));
  if (instruction.immediate >> 32 != 0) descriptor.remove_stray(reader.variable());
  for (uint32_t group = 0; group < groups; ++group) {
    for (uint32_t row = 0; row < core_rows; ++row) {
      for (uint32_t half = 0; half < 2; ++half) {
        const Operand to = registers[factor.is_left ? 2 * half + group : 2 * group + half];
        const uint32_t offset = descriptor.offset(first_group + group, half, row);
        std::memcpy(warp.row<std::byte>(to) + std::size_t{row} * row_bytes, reader.read(offset), row_bytes);
        follow_row(warp, instruction, to, row, offset);
      }
    }
  }
  reader.show_run();
}

}  // namespace

std::vector<Operand> fetch_factor(Decoder& decoder, std::size_t descriptor_index, SharedFactor factor) {
  static_assert(shared_slot_bits - 4 == leading_field);
  const bool is_unmasked = holds_address_bit(decoder.function().owner().module().unit(), decoder.statement(),
                                             decoder.argument(descriptor_index), leading_field, shared_slot_bits);
  const Operand descriptor = decoder.source(descriptor_index, Type::b64);
  std::vector<Operand> registers(std::size_t{2} * factor.lines / core_rows);
  for (Operand& core : registers) core = decoder.temporary(Width::word);
  Instruction& instruction = decoder.emit(fetch, {}, {descriptor});
  instruction.immediate = std::uint64_t{is_unmasked} << 32 | std::bit_cast<uint32_t>(factor);
  instruction.flow = Flow::steers;
  decoder.add_operands({.out = registers});
  if (factor.is_transposed) {
    for (Operand& core : registers) core = transposed(decoder, core);
  }
  return registers;
}

}  // namespace warpsmith::emulator
