#include "harness/emulator/observers/banks.hpp"

#include <algorithm>
#include <utility>

#include "harness/emulator/launch_detail.hpp"

namespace warpsmith::emulator {
namespace {

constexpr std::uint32_t banks = 32;
constexpr std::uint32_t widest_access = 16;
constexpr std::size_t most_chunks = 1 << 14;

/// The first lane with each distinct value.
Mask distinct_lanes(const PerLane<std::uint32_t>& values, Mask lanes) {
  Mask distinct = 0;
  while (lanes != 0) {
    const std::uint32_t value = values[first_lane(lanes)];
    Mask alike = 0;
    for (unsigned lane = 0; lane < warp_size; ++lane) alike |= values[lane] == value ? lane_bits<Mask>[lane] : 0;
    distinct |= lanes & -lanes;
    lanes &= ~alike;
  }
  return distinct;
}

bool pairs_share(const Access& access, unsigned distance) {
  bool share = true;
  for (const unsigned lane : Lanes(access.lanes)) {
    share &= !has_lane(access.lanes, lane ^ distance) || access.offsets[lane] == access.offsets[lane ^ distance];
  }
  return share;
}

/// Shared memory serves 64-bit accesses by half-warps and 128-bit ones by quarter-warps. It takes twice as many
/// lanes at once when all neighbours, or all next-but-one neighbours, load the same address.
unsigned lanes_per_phase(const Access& access, std::uint32_t bytes) {
  if (bytes <= bank_bytes) return warp_size;
  const bool merges = access.kind == AccessKind::load && (pairs_share(access, 1) || pairs_share(access, 2));
  return line_bytes / bytes * (merges ? 2 : 1);
}

/// The most of these lanes that one bank must serve.
std::uint32_t fullest_bank(const PerLane<std::uint32_t>& words, Mask lanes) {
  std::array<std::uint8_t, banks> load{};
  for (const unsigned lane : Lanes(lanes)) ++load[words[lane] % banks];
  return std::ranges::max(load);
}

std::uint32_t less_or_zero(std::uint32_t value, std::uint32_t taken) { return value - std::min(value, taken); }

}  // namespace

std::uint32_t count_distinct(const PerLane<std::uint32_t>& values, Mask lanes) {
  return std::popcount(distinct_lanes(values, lanes));
}

Wavefronts wavefronts_of(const Access& access, std::uint32_t bytes) {
  const Spread& spread = *access.offsets.spread;
  const bool is_atomic = access.kind == AccessKind::atomic;
  const bool is_in_one_row = !is_atomic && spread.highest - spread.lowest <= std::int32_t{line_bytes - bank_bytes};
  PerLane<std::uint32_t> words;
  for (unsigned lane = 0; lane < warp_size; ++lane) words[lane] = access.offsets[lane] / bank_bytes;
  const unsigned size = lanes_per_phase(access, bytes);
  Wavefronts wavefronts;
  for (unsigned start = 0; start < warp_size; start += size) {
    const Mask lanes = access.lanes & (all_lanes >> (warp_size - size) << start);
    if (lanes == 0) continue;
    // Lanes share a word, unless they update it atomically.
    const std::uint32_t sharing = is_in_one_row ? 1 : fullest_bank(words, distinct_lanes(words, lanes));
    const std::uint32_t taken = is_atomic ? fullest_bank(words, lanes) : sharing;
    wavefronts = {wavefronts.taken + taken, wavefronts.fewest + 1, wavefronts.replays + taken - sharing};
  }
  return wavefronts;
}

void SharedCounter::begin_block() {
  if (std::exchange(chunks_opened_, 0) > 0) chunks_.clear();
  end_stretch();
}

void SharedCounter::study(const Access& access, Site& site) {
  const Spread& spread = *access.offsets.spread;
  const Instruction& instruction = access.instruction;
  site.version = spread.version;
  site.phase = access.offsets.first % bank_bytes;
  site.plain = wavefronts_of(access, instruction.bytes);
  const bool may_merge = access.kind != AccessKind::atomic && !instruction.ordering.is_strong &&
                         access.completion == Completion::at_once && !access.is_warp_wide && !site.moves_fragments;
  site.widest = may_merge ? 1U << std::countr_zero(spread.all_bits | widest_access) : 0;
  if (site.widest <= instruction.bytes) return;
  for (std::uint32_t bytes = 2U * instruction.bytes; bytes <= site.widest; bytes *= 2) {
    site.widened[std::countr_zero(bytes)] = wavefronts_of(access, bytes);
  }
  site.pattern = access.lanes;
  for (const std::int32_t distance : spread.distances) site.pattern = site.pattern * 1000003 + distance;
}

/// True if the access joins an earlier one.
bool SharedCounter::merge(const Access& access, const Site& site, Counters& counters) {
  const std::uint32_t offset = access.offsets.first;
  const std::uint32_t own = ((1U << access.instruction.bytes) - 1) << (offset % site.widest);
  if (chunks_opened_ == most_chunks) begin_block();
  Chunk& chunk = chunks_[(site.pattern << 32 | offset / site.widest) + 1];
  if (chunk.stretch != stretch_ || (chunk.bytes & own) != 0) {
    chunks_opened_ += chunk.stretch == 0 ? 1 : 0;
    chunk = {stretch_, own, site.plain, site.plain.taken == 1 ? &counters : nullptr};
    return false;
  }
  chunk.bytes |= own;
  const auto apart = static_cast<unsigned>(std::countr_zero(chunk.bytes) ^ (std::bit_width(chunk.bytes) - 1));
  const Wavefronts& wide = site.widened[std::bit_width(apart)];
  const Wavefronts paid = std::exchange(chunk.paid, wide);
  const std::uint32_t saved = less_or_zero(site.plain.taken, less_or_zero(wide.taken, paid.taken));
  const auto conflicts = [](const Wavefronts& of) { return of.taken - of.fewest; };
  counters.merged_shared_wavefronts += saved;
  counters.merged_shared_conflicts +=
      std::min(saved, less_or_zero(conflicts(site.plain), less_or_zero(conflicts(wide), conflicts(paid))));
  if (wide.taken > 1 && chunk.single != nullptr) --std::exchange(chunk.single, nullptr)->single_wavefront_requests;
  return true;
}

void SharedCounter::count(const Warp& warp, const Access& access, Site& site, Counters& counters) {
  if (site.version != access.offsets.spread->version || site.phase != access.offsets.first % bank_bytes) {
    study(access, site);
  }
  const Wavefronts& plain = site.plain;
  ++counters.shared_requests;
  counters.shared_wavefronts += plain.taken;
  counters.shared_bank_conflicts += plain.taken - plain.fewest;
  if (access.kind == AccessKind::store) counters.shared_store_wavefronts += plain.taken;
  if (access.kind == AccessKind::atomic) {
    ++counters.shared_atomic_requests;
    counters.shared_atomic_replays += plain.replays;
  }

  // Loads do not pass stores, nor stores loads.
  if (warp_ != &warp || kind_ != access.kind) end_stretch();
  warp_ = &warp;
  kind_ = access.kind;
  // The global side of an asynchronous copy has been counted as its instruction.
  if (site.moves_fragments || access.completion != Completion::at_once) return;
  if (site.widest > access.instruction.bytes && merge(access, site, counters)) return;
  ++counters.load_store_instructions;
  counters.single_wavefront_requests += plain.taken == 1 ? 1 : 0;
}

}  // namespace warpsmith::emulator
