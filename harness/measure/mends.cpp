#include "harness/measure/mends.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "harness/measure/occupancy.hpp"
#include "harness/measure/waste.hpp"

namespace warpsmith {
namespace {

using emulator::Counters;
using Counter = std::uint64_t Counters::*;

/// What a float4 holds, and the side of a thread's tile.
constexpr double widening = 4;

double real(std::uint64_t count) { return static_cast<double>(count); }
double quotient(std::uint64_t part, std::uint64_t whole) { return whole == 0 ? 0 : real(part) / real(whole); }
std::uint64_t rounded(double count) { return static_cast<std::uint64_t>(std::round(std::max(count, 0.0))); }

void multiply(Counters& counters, std::initializer_list<Counter> members, double factor) {
  for (const Counter member : members) counters.*member = rounded(real(counters.*member) * factor);
}

void drop_accesses(Counters& line, double requests) {
  const double left = std::max(1 - requests / std::max(real(line.load_store_instructions), 1.0), 0.0);
  multiply(line, {&Counters::load_store_instructions, &Counters::single_wavefront_requests}, left);
  line.issue_slots = rounded(real(line.issue_slots) - requests);
}

double warps_of(const WhatIf& launch) {
  return real(launch.counted.blocks_run) * std::ceil(real(launch.shape.block.count()) / 32);
}

int resident_blocks(const WhatIf& launch) {
  const auto threads = static_cast<int>(launch.shape.block.count());
  return occupancy(launch.device, launch.kernel, threads, launch.shape.dynamic_shared_bytes).blocks_per_sm;
}

/// The same work in this many times the blocks.
void regrid(WhatIf& launch, double factor) {
  launch.shape.grid = {static_cast<std::uint32_t>(std::clamp(real(launch.shape.grid.count()) * factor, 1.0, 0x1p31))};
  launch.counted.blocks_run = std::max<std::uint64_t>(rounded(real(launch.counted.blocks_run) * factor), 1);
}

/// `mend` changes one line's counters and returns how much waste it took out, or leaves them and returns 0.
/// `describe` is given the counters that the heaviest line had.
template <class MendLine, class Describe>
std::optional<Hotspot> mend_lines(WhatIf& launch, Waste waste, MendLine mend, Describe describe) {
  std::map<int, double> weights;
  std::pair<double, Counters> heaviest;
  for (auto& [line, own] : launch.counted.by_line) {
    const Counters before = own;
    const double weight = mend(own);
    if (weight <= 0) continue;
    weights[line] = weight;
    if (weight > heaviest.first) heaviest = {weight, before};
    for (const auto& [name, member] : emulator::named_counters()) {
      std::uint64_t& total = launch.counted.total.*member;
      total = rounded(real(total) + real(own.*member) - real(before.*member));
    }
  }
  if (weights.empty()) return std::nullopt;
  Hotspot spot = hotspot_of(waste, describe(heaviest.second));
  place_on_lines(spot, weights);
  return spot;
}

// A request takes a sector however little it wants, so lanes that all read one word waste nothing.
double fewest_load_sectors(const Counters& line) {
  return std::max(real(line.global_load_requests), real(line.global_load_bytes) / 32);
}
double fewest_store_sectors(const Counters& line) {
  return std::max(real(line.global_store_requests), real(line.global_store_bytes) / 32);
}

/// Rows that start off a sector's edge take a little more than the fewest, and so do blocks 16 wide.
bool wastes_sectors(double fewest, std::uint64_t sectors) { return fewest > 0 && real(sectors) > 1.85 * fewest; }

bool is_uncoalesced(const Counters& line) {
  if (line.bulk_copy_bytes > 0 || line.global_atomic_requests > 0) return false;
  return wastes_sectors(fewest_load_sectors(line), line.global_load_sectors) ||
         wastes_sectors(fewest_store_sectors(line), line.global_store_sectors) ||
         quotient(line.global_wavefronts, line.global_ideal_wavefronts) > 3;
}

std::string describe_uncoalesced(const Counters& line) {
  const auto sectors = [](const char* what, std::uint64_t requests, std::uint64_t taken, double fewest) {
    return fmt::format("a {} takes {:.1f} sectors where {:.1f} would do", what, quotient(taken, requests),
                       fewest / real(requests));
  };
  if (wastes_sectors(fewest_load_sectors(line), line.global_load_sectors)) {
    return sectors("load", line.global_load_requests, line.global_load_sectors, fewest_load_sectors(line));
  }
  if (wastes_sectors(fewest_store_sectors(line), line.global_store_sectors)) {
    return sectors("store", line.global_store_requests, line.global_store_sectors, fewest_store_sectors(line));
  }
  return fmt::format("a request is spread over {:.1f} times the cache lines that it needs",
                     quotient(line.global_wavefronts, line.global_ideal_wavefronts));
}

std::optional<Hotspot> coalesce(WhatIf& launch) {
  // What was fetched only once will have to be fetched in any order.
  const double first_fetches =
      std::min(quotient(launch.counted.distinct_load_sectors, launch.counted.total.dram_load_sectors), 1.0);
  const auto mend = [&](Counters& line) -> double {
    if (!is_uncoalesced(line)) return 0;
    const double waste = real(line.global_wavefronts) - real(line.global_ideal_wavefronts);
    line.global_wavefronts = line.global_ideal_wavefronts;
    line.global_load_sectors = std::min(line.global_load_sectors, rounded(fewest_load_sectors(line)));
    line.global_store_sectors = std::min(line.global_store_sectors, rounded(fewest_store_sectors(line)));
    line.dram_load_sectors = std::max(std::min(line.dram_load_sectors, line.global_load_sectors),
                                      rounded(first_fetches * real(line.dram_load_sectors)));
    line.l2_load_sectors = std::max(std::min(line.l2_load_sectors, line.global_load_sectors), line.dram_load_sectors);
    return waste + 1;
  };
  return mend_lines(launch, Waste::uncoalesced, mend, describe_uncoalesced);
}

std::optional<Hotspot> spread_over_banks(WhatIf& launch) {
  // ptxas's wider accesses may have fewer conflicts than the PTX's.
  const auto conflicts = [](const Counters& line) {
    return real(line.shared_bank_conflicts) - real(line.merged_shared_conflicts);
  };
  const auto ways = [&](const Counters& line) {
    const double wavefronts = real(line.shared_wavefronts) - real(line.merged_shared_wavefronts);
    return wavefronts / std::max(wavefronts - conflicts(line), 1.0);
  };
  const auto mend = [&](Counters& line) -> double {
    if (line.shared_atomic_requests > 0 || ways(line) < 1.2) return 0;
    const double waste = conflicts(line);
    const double left = 1 - quotient(line.shared_bank_conflicts, line.shared_wavefronts);
    multiply(line, {&Counters::shared_wavefronts, &Counters::shared_store_wavefronts}, left);
    line.merged_shared_wavefronts = rounded(real(line.merged_shared_wavefronts) - real(line.merged_shared_conflicts));
    line.shared_bank_conflicts = line.merged_shared_conflicts = 0;
    return waste;
  };
  return mend_lines(launch, Waste::bank_conflicts, mend, [&](const Counters& line) {
    return fmt::format("{:.1f} times the fewest wavefronts", ways(line));
  });
}

std::optional<Hotspot> converge(WhatIf& launch) {
  const auto lanes = [](const Counters& line) { return quotient(line.thread_instructions, line.warp_instructions); };
  const auto mend = [&](Counters& line) -> double {
    const double busy = lanes(line) / 32;
    if (busy > 0.7) return 0;
    const double waste = real(line.issue_slots) * (1 - busy);
    multiply(line,
             {&Counters::warp_instructions, &Counters::issue_slots, &Counters::fp32_instructions,
              &Counters::fp64_instructions, &Counters::fp16_instructions, &Counters::integer_instructions,
              &Counters::special_instructions, &Counters::dependent_cycles},
             busy);
    return waste;
  };
  return mend_lines(launch, Waste::divergence, mend,
                    [&](const Counters& line) { return fmt::format("{:.1f} of 32 lanes are active", lanes(line)); });
}

std::optional<Hotspot> stop_spilling(WhatIf& launch) {
  KernelInfo& kernel = launch.kernel;
  if (kernel.spill_bytes == 0) return std::nullopt;
  Hotspot spot = hotspot_of(Waste::spills, fmt::format("{} B of stores and loads in the code, at {} registers",
                                                       kernel.spill_bytes, kernel.registers));
  // What was spilled takes registers, as far as a block can have them, and those may cost occupancy.
  const int registers = kernel.registers;
  kernel.registers = std::min(registers + std::min(kernel.stack_bytes, kernel.spill_bytes / 2) / 4, 255);
  if (resident_blocks(launch) == 0) kernel.registers = registers;
  kernel.spill_bytes = 0;
  return spot;
}

std::optional<Hotspot> keep_in_registers(WhatIf& launch) {
  const auto mend = [](Counters& line) {
    drop_accesses(line, real(std::exchange(line.local_requests, 0)));
    return real(std::exchange(line.local_wavefronts, 0));
  };
  return mend_lines(launch, Waste::local_memory, mend,
                    [](const Counters&) { return "an array with a run-time index cannot stay in registers"; });
}

std::optional<Hotspot> use_floats(WhatIf& launch) {
  const auto mend = [](Counters& line) {
    const std::uint64_t doubles = std::exchange(line.fp64_instructions, 0);
    const std::uint64_t conversions = std::min(line.special_instructions, 2 * doubles);
    line.fp32_instructions += doubles;
    line.special_instructions -= conversions;
    multiply(line, {&Counters::issue_slots, &Counters::dependent_cycles}, 1 - quotient(conversions, line.issue_slots));
    return real(doubles);
  };
  return mend_lines(launch, Waste::fp64, mend,
                    [](const Counters&) { return "arithmetic in double, though no tensor is"; });
}

std::optional<Hotspot> combine_atomics(WhatIf& launch) {
  // One for each block, and no more blocks than fill the device.
  const double fewest = std::min(real(launch.counted.blocks_run), real(launch.device.sms) * resident_blocks(launch));
  const std::uint64_t hottest = launch.counted.hottest_atomic;
  if (real(hottest) < 2 * fewest) return std::nullopt;
  launch.counted.hottest_atomic = rounded(fewest);
  const auto mend = [&](Counters& line) {
    const double operations = real(line.global_atomic_operations);
    const double left = fewest / real(hottest);
    line.global_wavefronts = rounded(real(line.global_wavefronts) - real(line.global_atomic_requests) * (1 - left));
    multiply(line,
             {&Counters::global_atomic_operations, &Counters::global_atomic_requests, &Counters::global_atomic_sectors},
             left);
    return operations;
  };
  return mend_lines(launch, Waste::atomic_contention, mend,
                    [&](const Counters&) { return fmt::format("{} updates of one address take turns", hottest); });
}

std::optional<Hotspot> combine_shared_atomics(WhatIf& launch) {
  const auto replays = [](const Counters& line) {
    return quotient(line.shared_atomic_replays, line.shared_atomic_requests);
  };
  const auto mend = [&](Counters& line) -> double {
    if (replays(line) < 2) return 0;
    line.shared_wavefronts -= std::min(line.shared_atomic_replays, line.shared_wavefronts);
    line.shared_bank_conflicts -= std::min(line.shared_atomic_replays, line.shared_bank_conflicts);
    return real(std::exchange(line.shared_atomic_replays, 0));
  };
  return mend_lines(launch, Waste::shared_atomics, mend, [&](const Counters& line) {
    return fmt::format("{:.1f} lanes at a time update one word of shared memory", replays(line) + 1);
  });
}

/// How many times over the lanes of all warps load what the launch reads, from global and shared memory.
double loads_per_word(const WhatIf& launch) {
  const Counters& total = launch.counted.total;
  return 4 * quotient(total.global_load_requests + total.shared_requests, launch.counted.distinct_load_sectors);
}

/// As in a matrix product or a convolution, where one load could feed many multiplications.
bool could_reuse(const WhatIf& launch) {
  const Counters& total = launch.counted.total;
  const double loads = real(total.global_load_requests + total.shared_requests);
  const double arithmetic = real(total.fp32_instructions + total.fp16_instructions + total.fp64_instructions);
  return loads_per_word(launch) > 24 && arithmetic > 0.3 * loads && arithmetic < 1.5 * loads;
}

std::optional<Hotspot> widen_accesses(WhatIf& launch) {
  if (could_reuse(launch)) return std::nullopt;
  const auto requests = [](const Counters& line) { return line.global_load_requests + line.global_store_requests; };
  const auto lane_bytes = [&](const Counters& line) {
    return quotient(line.global_bytes_requested, requests(line)) / 32;
  };
  const Counters before = launch.counted.total;
  const bool has_one_element_each = real(before.global_round_trips) < 2 * warps_of(launch);
  const auto mend = [&](Counters& line) -> double {
    if (lane_bytes(line) < 0.9 || lane_bytes(line) > 4 || is_uncoalesced(line)) return 0;
    const double waste = real(requests(line)) * (1 - 1 / widening);
    drop_accesses(line, waste);
    multiply(line, {&Counters::global_load_requests, &Counters::global_store_requests}, 1 / widening);
    return waste;
  };
  std::optional<Hotspot> spot = mend_lines(launch, Waste::narrow_accesses, mend, [&](const Counters& line) {
    return fmt::format("a lane moves {:.0f} B at a time", lane_bytes(line));
  });
  // A wait is blamed on the line that uses the value, so waits and the work on addresses shrink over all lines.
  Counters& total = launch.counted.total;
  const double left = quotient(requests(total), requests(before));
  multiply(total, {&Counters::global_round_trips}, left);
  if (has_one_element_each && total.barriers == 0) regrid(launch, left);
  return spot;
}

std::optional<Hotspot> reuse_in_registers(WhatIf& launch) {
  if (!could_reuse(launch)) return std::nullopt;
  const double loads = loads_per_word(launch);
  const auto mend = [&](Counters& line) -> double {
    const double waste = real(line.global_load_requests + line.shared_requests) * (1 - 1 / widening);
    if (waste == 0) return 0;
    multiply(line,
             {&Counters::global_load_requests, &Counters::global_load_sectors, &Counters::global_wavefronts,
              &Counters::global_load_bytes, &Counters::l2_load_sectors, &Counters::shared_requests,
              &Counters::shared_wavefronts, &Counters::shared_store_wavefronts, &Counters::merged_shared_wavefronts,
              &Counters::shared_bank_conflicts, &Counters::merged_shared_conflicts, &Counters::load_store_instructions,
              &Counters::single_wavefront_requests},
             1 / widening);
    return waste;
  };
  std::optional<Hotspot> spot = mend_lines(launch, Waste::little_reuse, mend, [&](const Counters&) {
    return fmt::format("each word of the inputs is loaded {:.0f} times", loads);
  });
  // All but the arithmetic is shared by the tile.
  Counters& total = launch.counted.total;
  const double arithmetic = real(total.fp32_instructions + total.fp16_instructions + total.fp64_instructions);
  total.issue_slots = rounded(arithmetic + (real(total.issue_slots) - arithmetic) / widening);
  multiply(total,
           {&Counters::integer_instructions, &Counters::global_round_trips, &Counters::dependent_cycles,
            &Counters::barriers},
           1 / widening);
  return spot;
}

std::optional<Hotspot> use_fewer_barriers(WhatIf& launch) {
  const Counters& total = launch.counted.total;
  const double passed = real(total.barriers) / warps_of(launch);
  const double between = quotient(total.issue_slots, total.barriers);
  // A tree in shared memory has a step between barriers; a tiled loop has far more.
  if (passed < 5 || between > 30) return std::nullopt;
  const auto mend = [](Counters& line) {
    const double barriers = real(line.barriers);
    multiply(line, {&Counters::barriers}, 1 / widening);
    line.issue_slots = rounded(real(line.issue_slots) - barriers + real(line.barriers));
    return barriers;
  };
  return mend_lines(launch, Waste::barriers, mend, [&](const Counters&) {
    return fmt::format("a warp waits at {:.0f}, one every {:.0f} instructions", passed, between);
  });
}

std::optional<Hotspot> raise_occupancy(WhatIf& launch) {
  KernelInfo& kernel = launch.kernel;
  const auto threads = static_cast<int>(launch.shape.block.count());
  const Occupancy fit = occupancy(launch.device, kernel, threads, launch.shape.dynamic_shared_bytes);
  const int warps = fit.blocks_per_sm * ((threads + 31) / 32);
  const bool has_blocks_waiting = real(launch.shape.grid.count()) > real(launch.device.sms) * fit.blocks_per_sm;
  if (2 * warps > launch.device.max_warps_per_sm || !has_blocks_waiting) return std::nullopt;
  std::string cause = fmt::format("blocks of {} threads leave", threads);
  const char* means = "larger blocks";
  if (fit.limit == "registers") {
    cause = fmt::format("{} registers leave", kernel.registers);
    means = "fewer registers";
    kernel.registers /= 2;
  } else if (fit.limit == "shared memory") {
    cause = fmt::format("{} B of shared memory leave", kernel.static_shared_bytes + launch.shape.dynamic_shared_bytes);
    means = "less shared memory";
    // A little under half, since each block also has some reserved.
    kernel.static_shared_bytes = kernel.static_shared_bytes * 2 / 5;
    launch.shape.dynamic_shared_bytes = launch.shape.dynamic_shared_bytes / 5 * 2;
  } else {
    launch.shape.block = {static_cast<std::uint32_t>(std::min(2 * threads, 1024))};
    kernel.max_threads = 1024;
    regrid(launch, 0.5);
  }
  if (resident_blocks(launch) == 0) return std::nullopt;
  Hotspot spot = hotspot_of(Waste::low_occupancy, fmt::format("{} room for {} of an SM's {} warps", cause, warps,
                                                              launch.device.max_warps_per_sm));
  spot.remedy += fmt::format(", by {}", means);
  return spot;
}

std::optional<Hotspot> fill_the_device(WhatIf& launch) {
  const std::uint64_t blocks = launch.shape.grid.count();
  const int room = launch.device.sms * resident_blocks(launch);
  // A warp's work does not divide beyond one load.
  const double factor =
      std::min(room / real(blocks), real(launch.counted.total.global_load_requests) / warps_of(launch));
  if (factor < 2) return std::nullopt;
  regrid(launch, factor);
  return hotspot_of(Waste::small_grid, fmt::format("{} block{}, where {} SMs have room for {}", blocks,
                                                   blocks == 1 ? "" : "s", launch.device.sms, room));
}

constexpr std::array mends{Mend{coalesce, true},
                           Mend{spread_over_banks, true},
                           Mend{converge, true},
                           Mend{stop_spilling, true},
                           Mend{keep_in_registers, true},
                           Mend{use_floats, true},
                           Mend{combine_atomics, false},
                           Mend{combine_shared_atomics, true},
                           Mend{widen_accesses, false},
                           Mend{reuse_in_registers, false},
                           Mend{use_fewer_barriers, false},
                           Mend{raise_occupancy, false},
                           Mend{fill_the_device, false}};

}  // namespace

std::span<const Mend> all_mends() { return mends; }

}  // namespace warpsmith
