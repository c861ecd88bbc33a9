#include "harness/emulator/observers/unwritten/propagation.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <span>
#include <utility>

#include "harness/emulator/flow.hpp"
#include "harness/emulator/observers/rehearsal.hpp"

namespace warpsmith::emulator {
namespace {

/// What the tainted bits are set to. Tainted sources take the two patterns by turns.
constexpr auto probes = std::to_array<std::array<std::uint32_t, 2>>({
    {0x00000000, 0x00000000},
    {0xffffffff, 0xffffffff},  // NaN in every format.
    {0x4b5a36c3, 0x3c69451e},  // Ordinary numbers.
    {0xc4a5c93c, 0xb3d6bae1},
    {0x7bff7bff, 0xfbfffbff},  // Large finite floats.
    {0xfbfffbff, 0x7bff7bff},
    {0x7fff7fff, 0x80008000},  // The ends of signed integers.
    {0x80008000, 0x7fff7fff},
    {0x00000000, 0xffffffff},  // These two matter only if several sources are tainted.
    {0xffffffff, 0x00000000},
});
constexpr std::size_t probes_for_matrices = 3;
constexpr std::size_t probes_for_one_source = 8;

void save(const Warp& warp, Operand operand, RegisterImage& image) {
  std::memcpy(image.words.data(), warp.words(operand), storage_bytes(operand.width));
}

void restore(const Warp& warp, Operand operand, const RegisterImage& image) {
  std::memcpy(warp.words(operand), image.words.data(), storage_bytes(operand.width));
}

/// A few probes cannot be trusted to turn over every bit of a number.
void widen_to_bytes(RegisterImage& image) {
  for (std::uint32_t& word : image.words) {
    const std::uint32_t tops = (((word & 0x7f7f7f7f) + 0x7f7f7f7f) | word) & 0x80808080;
    word = (tops >> 7) * 0xff;
  }
}

Mask tainted_lanes(std::span<const Operand> operands, Mask lanes, const RegisterTaints& taints) {
  Mask tainted = 0;
  for (const Operand operand : operands) {
    if (const RegisterTaint* taint = taints.find(operand, lanes)) tainted |= taint->lanes & lanes;
  }
  return tainted;
}

/// Runs a shuffle of the lanes' numbers. A lane that reads from one that is absent gets no lane's number.
PerLane<std::uint32_t> lanes_read(Warp& warp, const Instruction& instruction, Mask lanes) {
  PerLane<std::uint32_t> numbers;
  std::iota(numbers.begin(), numbers.end(), 0);
  Rehearsal rehearsal(warp, instruction);
  std::memcpy(rehearsal.source(1), numbers.data(), sizeof numbers);
  rehearsal.run(lanes);
  std::memcpy(numbers.data(), rehearsal.result(0), sizeof numbers);
  return numbers;
}

}  // namespace

void clear_results(const Warp& warp, const Instruction& instruction, Mask lanes, RegisterTaints& taints) {
  for_each_result(warp.block->grid.kernel, instruction, [&](Operand result) {
    if (result.exists()) taints.clear(result, lanes);
  });
}

void Propagator::run(Warp& warp, const Instruction& instruction, Mask lanes, RegisterTaints& taints) {
  const Mask tainted = find_origins(warp.block->grid.kernel, instruction, lanes, taints);
  if (tainted == 0 || instruction.flow == Flow::floats) {
    instruction.run(warp, instruction, lanes);
    clear_results(warp, instruction, lanes & ~tainted, taints);
    return taints.fill(instruction.out[0], tainted, origins_);
  }
  if (instruction.is_copy) {
    instruction.run(warp, instruction, lanes);
    return taints.set(instruction.out[0], lanes, taints.find(instruction.in[0], lanes)->bits, origins_);
  }
  // What crosses to a lane with no taint of its own is blamed on the first that has one.
  for (const unsigned lane : Lanes(lanes & ~tainted)) origins_[lane] = origins_[first_lane(tainted)];
  const Mask shifted_wildly =
      instruction.flow == Flow::shifts ? tainted_lanes(std::span(instruction.in).subspan(1), lanes, taints) : 0;
  probe(warp, instruction, lanes, taints);
  for (Result& result : results_) {
    const bool is_number = instruction.flow == Flow::numbers || instruction.flow == Flow::multiplies;
    if (is_number && result.operand.width != Width::predicate) widen_to_bytes(result.changed);
    taints.set(result.operand, lanes, result.changed, origins_);
    taints.fill(result.operand, shifted_wildly & result.changed.lanes(result.operand.width), origins_);
  }
}

/// Gives the lanes in which any source is tainted.
Mask Propagator::find_origins(const Kernel& kernel, const Instruction& instruction, Mask lanes,
                              const RegisterTaints& taints) {
  Mask tainted = 0;
  for_each_source(kernel, instruction, [&](Operand source) {
    const RegisterTaint* taint = source.exists() ? taints.find(source, lanes & ~tainted) : nullptr;
    if (taint == nullptr) return;
    if (tainted == 0) {
      origins_ = taint->origins;
    } else {
      for (const unsigned lane : Lanes(taint->lanes & lanes & ~tainted)) origins_[lane] = taint->origins[lane];
    }
    tainted |= taint->lanes & lanes;
  });
  return tainted;
}

/// Leaves the registers as one plain run would, and in `results_` the bits that any other run changed.
void Propagator::probe(Warp& warp, const Instruction& instruction, Mask lanes, const RegisterTaints& taints) {
  const Kernel& kernel = warp.block->grid.kernel;
  sources_.clear();
  results_.clear();
  for_each_source(kernel, instruction, [&](Operand operand) {
    const bool can_change = operand.is_register() || (operand.exists() && operand.bank == Bank::exchange);
    if (can_change) save(warp, operand, sources_.emplace_back(operand, taints.find(operand, lanes)).value);
  });
  instruction.run(warp, instruction, lanes);
  for_each_result(kernel, instruction, [&](Operand operand) {
    if (operand.exists()) save(warp, operand, results_.emplace_back(operand).value);
  });

  const bool is_one =
      std::ranges::count_if(sources_, [](const Source& source) { return source.taint != nullptr; }) == 1;
  const std::size_t count = instruction.flow == Flow::multiplies ? probes_for_matrices
                            : is_one                             ? probes_for_one_source
                                                                 : probes.size();
  for (const auto& patterns : std::span(probes).first(count)) {
    substitute(warp, patterns);
    note_changes(warp, instruction, lanes);
  }
  if (instruction.out[0].width == Width::predicate || instruction.out[1].width == Width::predicate) {
    equate(warp, instruction);
    note_changes(warp, instruction, lanes);
  }
  for (const Source& source : sources_) restore(warp, source.operand, source.value);
  for (const Result& result : results_) restore(warp, result.operand, result.value);
}

void Propagator::substitute(const Warp& warp, std::array<std::uint32_t, 2> patterns) {
  for (const Source& source : sources_) {
    if (source.taint == nullptr) {
      restore(warp, source.operand, source.value);
      continue;
    }
    std::uint32_t* words = warp.words(source.operand);
    const auto& tainted = source.taint->bits.words;
    for (std::size_t i = 0; i < words_in(source.operand.width); ++i) {
      words[i] = (source.value.words[i] & ~tainted[i]) | (patterns[0] & tainted[i]);
    }
    std::swap(patterns[0], patterns[1]);
  }
}

/// No pattern would hit the one value that a test of equality is after. This makes the two sides as alike as they can
/// be.
void Propagator::equate(const Warp& warp, const Instruction& instruction) {
  for (const Source& source : sources_) restore(warp, source.operand, source.value);
  const auto [left, right] = std::pair(instruction.in[0], instruction.in[1]);
  if (left.width != right.width) return;
  for (const Source& source : sources_) {
    if (source.taint == nullptr || (source.operand != left && source.operand != right)) continue;
    std::uint32_t* words = warp.words(source.operand);
    const std::uint32_t* other = warp.words(source.operand == left ? right : left);
    const auto& tainted = source.taint->bits.words;
    for (std::size_t i = 0; i < words_in(left.width); ++i)
      words[i] = (words[i] & ~tainted[i]) | (other[i] & tainted[i]);
  }
}

void Propagator::note_changes(Warp& warp, const Instruction& instruction, Mask lanes) {
  instruction.run(warp, instruction, lanes);
  for (Result& result : results_) {
    const std::uint32_t* words = warp.words(result.operand);
    for (std::size_t i = 0; i < words_in(result.operand.width); ++i) {
      result.changed.words[i] |= words[i] ^ result.value.words[i];
    }
  }
}

void Propagator::shuffle(Warp& warp, const Instruction& instruction, Mask lanes, RegisterTaints& taints,
                         const std::function<Origin()>& blame_absent_lane) {
  const PerLane<std::uint32_t> sources = lanes_read(warp, instruction, lanes);
  PerLane<Taint> values{};
  for (const unsigned lane : Lanes(lanes)) {
    const Taint choice = std::max(taints.get(instruction.in[2], lane), taints.get(instruction.in[3], lane),
                                  [](const Taint& a, const Taint& b) { return a.bits < b.bits; });
    values[lane] = choice.bits != 0             ? Taint{~0U, choice.origin}
                   : sources[lane] >= warp_size ? Taint{~0U, blame_absent_lane()}
                                                : taints.get(instruction.in[1], sources[lane]);
  }
  instruction.run(warp, instruction, lanes);
  clear_results(warp, instruction, lanes, taints);
  for (const unsigned lane : Lanes(lanes)) taints.set(instruction.out[0], lane, values[lane]);
}

}  // namespace warpsmith::emulator
