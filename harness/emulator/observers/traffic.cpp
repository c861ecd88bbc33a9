#include "harness/emulator/observers/traffic.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "harness/emulator/observers/lowering.hpp"

namespace warpsmith::emulator {
namespace {

constexpr std::uint32_t sectors_per_line = line_bytes / sector_bytes;

std::uint32_t count_of(std::uint64_t bits) { return static_cast<std::uint32_t>(std::popcount(bits)); }

/// Adds the largest of a block's warps' figures, as if all had it, and their true sum.
template <class Figure>
void add_unevenness(const Block& block, Ratio& ratio, Figure figure_of) {
  std::uint64_t most = 0;
  for (const Warp& warp : block.warps) {
    most = std::max(most, figure_of(warp));
    ratio.whole += static_cast<double>(figure_of(warp));
  }
  ratio.part += static_cast<double>(most * block.warps.size());
}

}  // namespace

TrafficCounter::TrafficCounter(const Kernel& kernel)
    : kernel_(kernel), count_(Vectorised<count>::pick(kernel.uses_avx2)), site_numbers_(kernel.code.size()) {
  // Before other threads ask for it.
  std::ignore = lowered_code_of(kernel);
}

void TrafficCounter::begin_block(const Block& block) {
  ++block_;
  batches_by_warp_ = {};
  open_batch_ = nullptr;
  shared_.begin_block();
  if (kernel_.has_copies) copies_.begin_block();
  locality_.begin_block(block);
  if (!locality_.is_recording()) return;
  // Which block ran here before depends on the host threads.
  for (Site& site : sites_) site.bank_wavefronts = 0;
}

void TrafficCounter::end_block(const Block& block) {
  locality_.end_block(block);
  add_unevenness(block, detail_.longest_warp, [](const Warp& warp) { return warp.instructions; });
  add_unevenness(block, detail_.most_loads, [&](const Warp& warp) { return batches_by_warp_[warp.index]; });
  const auto instructions = static_cast<double>(block.instructions);
  detail_.mean_block = {detail_.mean_block.part + instructions, detail_.mean_block.whole + 1};
  detail_.heaviest_block = std::max(detail_.heaviest_block, instructions);
}

TrafficCounter::Site& TrafficCounter::site_of(const Instruction& instruction) {
  std::uint32_t& number = site_numbers_[static_cast<std::size_t>(&instruction - kernel_.code.data())];
  if (number == 0) {
    number = static_cast<std::uint32_t>(sites_.size());
    sites_.push_back({.counters = &by_line_[instruction.line]});
    sites_.back().shared.moves_fragments = lowered_code_of(kernel_).fragment_lines.contains(instruction.line);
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
  site.bank_wavefronts = 0;
  site.global_version = spread.version;
}

void TrafficCounter::touch_line(LocalityRecorder::Touch touch) {
  Sectors& group = sectors_[touch.line / SectorGroup::bytes];
  const std::uint64_t shift = touch.line % SectorGroup::bytes / sector_bytes;
  const std::uint64_t bits = std::uint64_t{touch.sectors} << shift;
  if (group.block != block_) group = {group.loaded, group.stored, 0, block_};
  const std::uint64_t fresh = bits & ~group.touched_by_block;
  group.touched_by_block |= bits;
  touch.fresh = static_cast<std::uint32_t>(fresh >> shift);
  if (touch.is_load) {
    block_load_sectors_ += count_sectors(touch.fresh);
    group.loaded |= fresh;
  } else {
    group.stored |= bits;
  }

  if (locality_.is_recording()) locality_.touch(touch);
}

TrafficCounter::Reach TrafficCounter::touch_lines(const Access& access, const Site& site) {
  const Instruction& instruction = access.instruction;
  // Nearly every cp.async of 16 bytes is a `.cg`.
  const bool bypasses_l1 =
      instruction.polls || (access.completion == Completion::copy_group && instruction.bytes == 16);
  Reach reach;
  std::uint32_t open_line = (access.offsets.first + site.runs.front().first) / line_bytes;
  std::uint32_t open_sectors = 0;
  const auto close_line = [&] {
    ++reach.lines;
    reach.sectors += count_sectors(open_sectors);
    touch_line({access.origin + Address{open_line} * line_bytes, std::exchange(open_sectors, 0), 0, instruction.line,
                access.kind == AccessKind::load, bypasses_l1});
  };
  for (const Run run : site.runs) {
    const std::uint32_t last = (access.offsets.first + run.last) / sector_bytes;
    for (std::uint32_t sector = (access.offsets.first + run.first) / sector_bytes; sector <= last; ++sector) {
      const std::uint32_t line = sector / sectors_per_line;
      if (line != open_line) close_line();
      open_line = line;
      open_sectors |= 1U << (sector % sectors_per_line);
    }
  }
  close_line();
  return reach;
}

/// L1 serves several lines in a cycle, if their words are in different banks.
void TrafficCounter::note_scatter(const Access& access, Site& site, const Reach& reach, std::uint32_t fewest_lines) {
  if (site.bank_wavefronts == 0) site.bank_wavefronts = wavefronts_of(access, access.instruction.bytes).taken;
  const std::uint32_t taken = std::clamp(site.bank_wavefronts, fewest_lines, reach.lines);
  detail_.scattered_wavefronts.part += taken - fewest_lines;
  detail_.scattered_wavefronts.whole += reach.lines - fewest_lines;
}

void TrafficCounter::count_global(const Warp& warp, const Access& access, Site& site) {
  Counters& counters = *site.counters;
  if (site.global_version != access.offsets.spread->version) find_runs(access, site);
  locality_.begin_request(warp);
  const Reach reach = touch_lines(access, site);
  const std::uint32_t fewest_lines = (site.distinct_bytes + line_bytes - 1) / line_bytes;
  if (locality_.is_recording() && reach.lines > fewest_lines) note_scatter(access, site, reach, fewest_lines);
  counters.global_wavefronts += reach.lines;
  counters.global_ideal_wavefronts += fewest_lines;

  const std::uint64_t requests = access.continues ? 0 : 1;
  counters.load_store_instructions += requests;
  counters.single_wavefront_requests += reach.lines == 1 ? requests : 0;
  if (access.kind == AccessKind::atomic) {
    counters.global_atomic_requests += requests;
    counters.global_atomic_sectors += reach.sectors;
    counters.global_atomic_operations += count_of(access.lanes);
    for (const unsigned lane : Lanes(access.lanes)) ++atomics_[access.origin + access.offsets[lane]];
    return;
  }
  counters.global_bytes_requested += site.distinct_bytes;
  if (access.kind == AccessKind::store) {
    counters.global_store_requests += requests;
    counters.global_store_sectors += reach.sectors;
    counters.global_store_bytes += site.distinct_bytes;
    return;
  }
  counters.global_load_requests += requests;
  counters.global_load_sectors += reach.sectors;
  counters.global_load_bytes += site.distinct_bytes;
  std::uint64_t& batches = batches_by_warp_[warp.index];
  batches += batches == 0 || open_batch_ == nullptr || &access.instruction <= open_batch_ ? 1 : 0;
  open_batch_ = &access.instruction;
  if (access.completion == Completion::copy_group) copies_.begin_copy(warp, counters);
}

/// A GPU interleaves the lanes' local memory word by word, so lanes at one offset share a line.
void TrafficCounter::count_local(const Access& access, Counters& counters) {
  PerLane<std::uint32_t> words;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    words[lane] = (access.offsets[lane] - lane * access.lane_stride) / bank_bytes;
  }
  const std::uint32_t wavefronts =
      count_distinct(words, access.lanes) * std::max(access.instruction.bytes / bank_bytes, 1U);
  ++counters.local_requests;
  ++counters.load_store_instructions;
  counters.local_wavefronts += wavefronts;
  counters.single_wavefront_requests += wavefronts == 1 ? 1 : 0;
  detail_.local_stores.part += access.kind == AccessKind::load ? 0 : wavefronts;
  detail_.local_stores.whole += wavefronts;
}

void TrafficCounter::count_constant(const Access& access, Counters& counters) {
  const Spread& spread = *access.offsets.spread;
  const std::uint32_t addresses =
      spread.all_bits == 0 ? 1 : count_distinct(std::bit_cast<PerLane<std::uint32_t>>(spread.distances), access.lanes);
  counters.constant_wavefronts += addresses;
  detail_.constant_replays.part += addresses - 1;
  detail_.constant_replays.whole += addresses;
}

void TrafficCounter::count(TrafficCounter& self, const Warp& warp, const Access& access) {
  if (access.space == Space::frame) return;
  Site& site = self.site_of(access.instruction);
  if (access.kind == AccessKind::store) self.open_batch_ = nullptr;
  if (access.space == Space::global) return self.count_global(warp, access, site);
  if (access.space == Space::local) return self.count_local(access, *site.counters);
  if (access.space == Space::shared) {
    if (access.kind == AccessKind::load) self.copies_.read_shared(warp);
    return self.shared_.count(warp, access, site.shared, *site.counters);
  }
  self.count_constant(access, *site.counters);
}

void TrafficCounter::transfer(const Warp& warp, const Stretch& stretch) {
  // A warpgroup's warps share what they read, which Cost::operand_wavefronts allows for.
  if (stretch.completion == Completion::matrix_group || stretch.bytes == 0) return;
  Counters& counters = *site_of(stretch.instruction).counters;
  if (stretch.space == Space::shared) {
    counters.shared_wavefronts += (stretch.bytes + line_bytes - 1) / line_bytes;
    if (stretch.completion == Completion::signal) copies_.begin_copy(warp, stretch.signal, &counters);
    return;
  }
  const Address first = stretch.start / sector_bytes;
  const Address end = (stretch.start + stretch.bytes - 1) / sector_bytes + 1;
  const bool is_load = stretch.kind == AccessKind::load;
  locality_.begin_request(warp);
  for (Address sector = first; sector < end;) {
    const Address within = sector % sectors_per_line;
    const Address count = std::min(sectors_per_line - within, end - sector);
    touch_line(
        {(sector - within) * sector_bytes, ((1U << count) - 1) << within, 0, stretch.instruction.line, is_load, true});
    sector += count;
  }
  counters.bulk_copy_bytes += stretch.bytes;
  if (stretch.kind == AccessKind::atomic) {
    counters.global_atomic_sectors += end - first;
    return;
  }
  (is_load ? counters.global_load_sectors : counters.global_store_sectors) += end - first;
  (is_load ? counters.global_load_bytes : counters.global_store_bytes) += stretch.bytes;
  counters.global_bytes_requested += stretch.bytes;
}

void TrafficCounter::commit_group(const Warp& warp, Mask /*lanes*/, Completion kind) {
  if (kind == Completion::copy_group) copies_.commit(warp);
  if (kind == Completion::matrix_group) copies_.read_shared(warp);
}

void TrafficCounter::wait_groups(const Warp& warp, Mask /*lanes*/, Completion kind, std::uint32_t newest,
                                 bool /*only_reads*/) {
  if (kind == Completion::copy_group) copies_.wait_for_groups(warp, newest);
}

void TrafficCounter::signal_copies(const Warp& warp, Mask /*lanes*/, const Signal& signal) {
  copies_.begin_copy(warp, signal, nullptr);
}

void TrafficCounter::merge(const TrafficCounter& other) {
  for (const auto& [line, counters] : other.by_line_) by_line_[line] += counters;
  detail_.add(other.detail_, 1);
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

LaunchDetail TrafficCounter::report(LaunchCounters& counters, bool lists_atomics) {
  for (const auto& [line, part] : by_line_) counters.by_line[line] += part;
  counters.block_load_sectors = block_load_sectors_;
  sectors_.for_each([&](std::uint64_t /*key*/, const Sectors& group) {
    counters.distinct_load_sectors += count_of(group.loaded);
    counters.distinct_store_sectors += count_of(group.stored);
  });
  atomics_.for_each([&](Address address, std::uint64_t operations) {
    counters.hottest_atomic = std::max(counters.hottest_atomic, operations);
    if (lists_atomics) detail_.atomics[address] = operations;
  });
  // Threads finish their blocks in any order.
  std::ranges::sort(detail_.footprints, {}, [](const BlockFootprint& block) {
    return std::tuple(block.place.z, block.place.y, block.place.x);
  });
  return std::move(detail_);
}

}  // namespace warpsmith::emulator
