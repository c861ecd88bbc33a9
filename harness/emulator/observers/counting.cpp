#include "harness/emulator/observers/counting.hpp"

#include <algorithm>
#include <utility>

namespace warpsmith::emulator {
namespace {

constexpr std::uint32_t sector_bytes = 32;
constexpr std::uint32_t line_bytes = 128;
constexpr std::uint32_t sectors_per_line = line_bytes / sector_bytes;
constexpr std::uint32_t bank_bytes = 4;
constexpr std::uint32_t banks = 32;

std::uint64_t count_of(std::uint64_t bits) { return static_cast<std::uint64_t>(std::popcount(bits)); }

/// The first lane with each distinct value.
template <class T>
Mask distinct_lanes(const PerLane<T>& values, Mask lanes) {
  Mask distinct = 0;
  while (lanes != 0) {
    const T value = values[first_lane(lanes)];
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
unsigned lanes_per_phase(const Access& access) {
  const unsigned bytes = access.instruction.bytes;
  if (bytes <= bank_bytes) return warp_size;
  const bool merges = access.kind == AccessKind::load && (pairs_share(access, 1) || pairs_share(access, 2));
  return line_bytes / bytes * (merges ? 2 : 1);
}

/// The most words that one bank must serve. Lanes share a word, unless they update it atomically.
std::uint32_t phase_wavefronts(const Access& access, Mask lanes) {
  PerLane<std::uint32_t> words;
  for (unsigned lane = 0; lane < warp_size; ++lane) words[lane] = access.offsets[lane] / bank_bytes;
  std::array<std::uint8_t, banks> load{};
  for (const unsigned lane : Lanes(access.kind == AccessKind::atomic ? lanes : distinct_lanes(words, lanes))) {
    ++load[words[lane] % banks];
  }
  return std::ranges::max(load);
}

constexpr std::array by_tensor_type{&Counters::tensor_fp16_flops,      &Counters::tensor_tf32_flops,
                                    &Counters::tensor_fp8_flops,       &Counters::tensor_int8_operations,
                                    &Counters::tensor_int4_operations, &Counters::tensor_bit_operations,
                                    &Counters::tensor_fp64_flops};

void count_tensor_work(const Cost& cost, const Tally& ran, Counters& counters) {
  if (cost.tensor_flops == 0) return;
  const std::uint64_t operations = ran.lanes * cost.tensor_flops;
  const bool is_float = cost.tensor_type < TensorType::int8 || cost.tensor_type == TensorType::fp64;
  counters.tensor_instructions += ran.warps;
  counters.*by_tensor_type.at(static_cast<std::size_t>(cost.tensor_type)) += operations;
  counters.flops += is_float ? operations : 0;
  counters.warpgroup_operations += cost.operand_wavefronts > 0 ? operations : 0;
}

}  // namespace

std::uint64_t work_of(const Counters& counters) {
  std::uint64_t operations = 0;
  for (const auto counter : by_tensor_type) operations += counters.*counter;
  return counters.warp_instructions + operations / tensor_operations_per_instruction;
}

Counters count_briefly(const Kernel& kernel, const std::vector<Tally>& tallies) {
  Counters total;
  for (std::size_t i = 0; i < tallies.size(); ++i) {
    total.warp_instructions += tallies[i].warps * kernel.segments[i].instructions;
    total.thread_instructions += tallies[i].lanes * kernel.segments[i].instructions;
    total.flops += tallies[i].lanes * kernel.segments[i].flops;
  }
  for (const Charge& charge : kernel.charges) count_tensor_work(charge.cost, tallies[charge.runs_in], total);
  return total;
}

void count_by_line(const Kernel& kernel, const std::vector<Tally>& tallies, std::map<int, Counters>& by_line) {
  for (const Charge& charge : kernel.charges) {
    const std::uint64_t warps = tallies[charge.issued_in].warps;
    if (warps == 0) continue;
    const Cost& cost = charge.cost;
    const Tally& ran = tallies[charge.runs_in];
    Counters& line = by_line[charge.line];
    line.thread_instructions += tallies[charge.issued_in].lanes;
    line.warp_instructions += warps;
    line.issue_slots += cost.is_folded ? 0 : warps;
    line.fp32_instructions += warps * cost.fp32;
    line.fp64_instructions += warps * cost.fp64;
    line.fp16_instructions += warps * cost.fp16;
    line.integer_instructions += warps * cost.integer;
    line.special_instructions += warps * cost.special;
    line.shuffle_instructions += warps * cost.shuffle;
    line.flops += ran.lanes * cost.flops;
    count_tensor_work(cost, ran, line);
    line.shared_wavefronts += ran.warps * cost.operand_wavefronts;
    line.barriers += cost.is_barrier ? ran.warps : 0;
    line.global_round_trips += warps * charge.round_trips;
    line.dependent_cycles += warps * charge.cycles;
  }
  for (std::size_t i = 0; i < tallies.size(); ++i) {
    const Segment& segment = kernel.segments[i];
    if (tallies[i].divergences == 0 || segment.is_guard) continue;
    by_line[kernel.code[segment.last].line].divergent_branches += tallies[i].divergences;
  }
}

TrafficCounter::TrafficCounter(const Kernel& kernel)
    : kernel_(kernel), count_(Vectorised<count>::pick(kernel.uses_avx2)), site_numbers_(kernel.code.size()) {}

TrafficCounter::Site& TrafficCounter::site_of(const Instruction& instruction) {
  std::uint32_t& number = site_numbers_[static_cast<std::size_t>(&instruction - kernel_.code.data())];
  if (number == 0) {
    number = static_cast<std::uint32_t>(sites_.size());
    sites_.push_back({.counters = &by_line_[instruction.line]});
  }
  return sites_[number];
}

void TrafficCounter::find_runs(const Access& access, Site& site) {
  const Spread& spread = *access.offsets.spread;
  const std::int32_t bytes = access.instruction.bytes;
  PerLane<std::int32_t> starts = spread.distances;
  std::size_t count = 0;
  for (const unsigned lane : Lanes(access.lanes)) starts[count++] = spread.distances[lane];
  const std::span<std::int32_t> used = std::span(starts).first(count);
  if (!std::ranges::is_sorted(used)) std::ranges::sort(used);
  site.runs.clear();
  Run open{used[0], used[0] + bytes - 1};
  for (const std::int32_t start : used) {
    if (start > open.last + 1) site.runs.push_back(std::exchange(open, {start}));
    open.last = start + bytes - 1;
  }
  site.runs.push_back(open);
  site.distinct_bytes = 0;
  for (const Run run : site.runs) site.distinct_bytes += run.last + 1 - run.first;
  site.global_version = spread.version;
}

void TrafficCounter::count_shared(const Access& access, Site& site) {
  const Spread& spread = *access.offsets.spread;
  const std::uint32_t phase = access.offsets.first % bank_bytes;
  if (site.shared_version != spread.version || site.phase != phase) {
    site.shared_version = spread.version;
    site.phase = phase;
    site.wavefronts = site.fewest_wavefronts = 0;
    const bool is_in_one_row =
        access.kind != AccessKind::atomic && spread.highest - spread.lowest <= std::int32_t{line_bytes - bank_bytes};
    const unsigned size = lanes_per_phase(access);
    for (unsigned start = 0; start < warp_size; start += size) {
      const Mask lanes = access.lanes & (all_lanes >> (warp_size - size) << start);
      if (lanes == 0) continue;
      site.wavefronts += is_in_one_row ? 1 : phase_wavefronts(access, lanes);
      ++site.fewest_wavefronts;
    }
  }
  ++site.counters->shared_requests;
  site.counters->shared_wavefronts += site.wavefronts;
  site.counters->shared_bank_conflicts += site.wavefronts - site.fewest_wavefronts;
}

void TrafficCounter::mark_sectors(Address line, std::uint64_t sectors, AccessKind kind) {
  constexpr std::uint32_t group_bytes = 64 * sector_bytes;
  Sectors& group = sectors_[line / group_bytes];
  const std::uint64_t bits = sectors << (line % group_bytes / sector_bytes);
  if (kind != AccessKind::load) {
    group.stored |= bits;
    return;
  }
  if (group.block != block_) group = {group.loaded, group.stored, 0, block_};
  block_load_sectors_ += count_of(bits & ~group.loaded_by_block);
  group.loaded_by_block |= bits;
  group.loaded |= bits;
}

void TrafficCounter::count_global(const Access& access, Site& site) {
  Counters& counters = *site.counters;
  if (site.global_version != access.offsets.spread->version) find_runs(access, site);

  std::uint64_t sectors = 0;
  std::uint32_t open_line = (access.offsets.first + site.runs.front().first) / line_bytes;
  std::uint32_t open_sectors = 0;
  const auto close_line = [&] {
    ++counters.global_wavefronts;
    sectors += count_of(open_sectors);
    mark_sectors(access.origin + Address{open_line} * line_bytes, std::exchange(open_sectors, 0), access.kind);
  };
  for (const Run run : site.runs) {
    const std::uint32_t last = (access.offsets.first + run.last) / sector_bytes;
    for (std::uint32_t sector = (access.offsets.first + run.first) / sector_bytes; sector <= last; ++sector) {
      if (sector / sectors_per_line != open_line) close_line();
      open_line = sector / sectors_per_line;
      open_sectors |= 1U << (sector % sectors_per_line);
    }
  }
  close_line();

  counters.global_ideal_wavefronts += (site.distinct_bytes + line_bytes - 1) / line_bytes;
  const std::uint64_t requests = access.continues ? 0 : 1;
  if (access.kind == AccessKind::atomic) {
    counters.global_atomic_requests += requests;
    counters.global_atomic_sectors += sectors;
    counters.global_atomic_operations += count_of(access.lanes);
    for (const unsigned lane : Lanes(access.lanes)) ++atomics_[access.origin + access.offsets[lane]];
    return;
  }
  (access.kind == AccessKind::load ? counters.global_load_requests : counters.global_store_requests) += requests;
  (access.kind == AccessKind::load ? counters.global_load_sectors : counters.global_store_sectors) += sectors;
  counters.global_bytes_requested += site.distinct_bytes;
  (access.kind == AccessKind::load ? counters.global_load_bytes : counters.global_store_bytes) += site.distinct_bytes;
}

void TrafficCounter::count(TrafficCounter& self, const Access& access) {
  if (access.space == Space::frame) return;
  Site& site = self.site_of(access.instruction);
  Counters& counters = *site.counters;
  if (access.space == Space::global) return self.count_global(access, site);
  if (access.space == Space::shared) return count_shared(access, site);
  if (access.space == Space::local) {
    // A GPU interleaves the lanes' local memory word by word, so lanes at one offset share a line.
    PerLane<std::uint32_t> words;
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      words[lane] = (access.offsets[lane] - lane * access.lane_stride) / bank_bytes;
    }
    ++counters.local_requests;
    counters.local_wavefronts +=
        count_of(distinct_lanes(words, access.lanes)) * std::max(access.instruction.bytes / bank_bytes, 1U);
  } else {
    counters.constant_wavefronts += count_of(distinct_lanes(access.offsets.spread->distances, access.lanes));
  }
}

void TrafficCounter::transfer(const Warp& /*warp*/, const Stretch& stretch) {
  // A warpgroup's warps share what they read, which Cost::operand_wavefronts allows for.
  if (stretch.completion == Completion::matrix_group || stretch.bytes == 0) return;
  Counters& counters = *site_of(stretch.instruction).counters;
  if (stretch.space == Space::shared) {
    counters.shared_wavefronts += (stretch.bytes + line_bytes - 1) / line_bytes;
    return;
  }
  const Address first = stretch.start / sector_bytes;
  const Address end = (stretch.start + stretch.bytes - 1) / sector_bytes + 1;
  for (Address sector = first; sector < end; ++sector) mark_sectors(sector * sector_bytes, 1, stretch.kind);
  counters.bulk_copy_bytes += stretch.bytes;
  if (stretch.kind == AccessKind::atomic) {
    counters.global_atomic_sectors += end - first;
    return;
  }
  (stretch.kind == AccessKind::load ? counters.global_load_sectors : counters.global_store_sectors) += end - first;
  counters.global_bytes_requested += stretch.bytes;
}

void TrafficCounter::merge(const TrafficCounter& other) {
  for (const auto& [line, counters] : other.by_line_) by_line_[line] += counters;
  block_load_sectors_ += other.block_load_sectors_;
  sectors_.make_room_for(other.sectors_);
  other.sectors_.for_each([&](std::uint64_t key, const Sectors& theirs) {
    Sectors& ours = sectors_[key];
    ours.loaded |= theirs.loaded;
    ours.stored |= theirs.stored;
  });
  atomics_.make_room_for(other.atomics_);
  other.atomics_.for_each([&](Address address, std::uint64_t operations) { atomics_[address] += operations; });
}

void TrafficCounter::report(LaunchCounters& counters) const {
  for (const auto& [line, part] : by_line_) counters.by_line[line] += part;
  counters.block_load_sectors = block_load_sectors_;
  sectors_.for_each([&](std::uint64_t /*key*/, const Sectors& group) {
    counters.distinct_load_sectors += count_of(group.loaded);
    counters.distinct_store_sectors += count_of(group.stored);
  });
  atomics_.for_each([&](Address /*address*/, std::uint64_t operations) {
    counters.hottest_atomic = std::max(counters.hottest_atomic, operations);
  });
}

}  // namespace warpsmith::emulator
