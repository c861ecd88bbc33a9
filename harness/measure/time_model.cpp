#include "harness/measure/time_model.hpp"

#include <algorithm>
#include <cmath>

#include "harness/emulator/launch_detail.hpp"
#include "harness/measure/architecture.hpp"
#include "harness/measure/residence.hpp"
#include "harness/measure/tensor_rates.hpp"

namespace warpsmith {
namespace {

using emulator::Counters;
using emulator::line_bytes;
using emulator::Ratio;
using emulator::sector_bytes;

// From published microbenchmarks.
constexpr double dram_efficiency = 0.92;     // Streams reach 87 to 98% of the peak.
constexpr double block_start_cycles = 300;   // What a read stream at low occupancy takes beyond its load's latency.
constexpr double schedulers = 4;             // Of an SM. Each has its own warps and arithmetic units.
constexpr double port_bytes_per_cycle = 64;  // Between an SM and L2.
constexpr double tags_per_cycle = 4;

// Fitted: how much longer the slowest of many loads takes than a lone one.
constexpr double straggling = 1;

// Assumed.
constexpr double cycles_per_block_issued = 1.25;
constexpr double cycles_per_atomic = 2;
constexpr double registers_for_loads = 0.5;  // The share that ptxas lets loads in flight take.
constexpr double spills_in_flight = 8;
constexpr double host_gb_per_s = 25;
constexpr double host_wait_us = 6;

struct Limit {
  const char* resource;
  const char* bound;
  double value;
};

double transfer_us(double bytes, double gb_per_s) { return bytes / gb_per_s / 1e3; }

double cube(double value) { return value * value * value; }

/// By Newton's method, since the library's differs in its last bit from one machine to the next.
double cube_root(double value) {
  if (!(value > 0)) return 0;
  int exponent = 0;
  std::frexp(value, &exponent);
  double root = std::ldexp(1, exponent / 3);
  for (int step = 0; step < 8; ++step) root = (2 * root + value / (root * root)) / 3;
  return root;
}

/// The time of two things that overlap. Queues form before either limit is reached, so it is more than the larger.
/// The cube fits a read stream's rate against its occupancy.
double overlapped(double one, double other) { return cube_root(cube(one) + cube(other)); }

double largest(const std::vector<Limit>& limits) { return std::ranges::max(limits, {}, &Limit::value).value; }

/// Traffic to a thread's own memory, in wavefronts over the whole launch.
struct LocalTraffic {
  double spills = 0;
  double stores = 0;
  double loads_past_l1 = 0;
  double past_l2 = 0;
};

/// Cycles are those of one SM for one busy block, unless said otherwise.
class LaunchModel {
 public:
  LaunchModel(const DeviceSpec& device, const CountedLaunch& launch)
      : device_(with_typical_figures(device)),
        architecture_(architecture_of(device)),
        kernel_(*launch.launch->kernel),
        counted_(launch.counted),
        total_(launch.counted.total),
        detail_(detail_of(launch.counted)),
        residence_(device, launch),
        local_(local_traffic()),
        units_(unit_cycles()),
        paths_(path_cycles()) {}

  /// The time that each resource would need alone.
  [[nodiscard]] std::vector<Limit> limits_us() const {
    std::vector<Limit> limits = device_limits_us();
    for (const auto* of_sm : {&paths_, &units_}) {
      for (const Limit& limit : *of_sm)
        limits.push_back({limit.resource, limit.bound, to_us(limit.value * blocks_on_sm())});
    }
    const double waves = std::ceil(blocks_on_sm() / residence_.per_sm);
    limits.push_back({"latency", "latency", to_us(waves * (block_start_cycles + chain_cycles() + wait_cycles()))});
    limits.push_back({"launch", "latency", device_.launch_us});
    return limits;
  }

  [[nodiscard]] double time_us() const {
    const double full_waves = std::floor(blocks_on_sm() / residence_.per_sm);
    const double rest = blocks_on_sm() - full_waves * residence_.per_sm;
    const double on_sms = to_us(full_waves * wave_cycles(residence_.per_sm) + (rest > 0 ? wave_cycles(rest) : 0));
    return device_.launch_us + overlapped(on_sms, largest(device_limits_us())) + to_us(idle_block_cycles());
  }

 private:
  [[nodiscard]] double whole(std::uint64_t count) const { return residence_.scale * static_cast<double>(count); }
  [[nodiscard]] double per_block(double count) const { return count / residence_.busy_blocks; }
  [[nodiscard]] double per_warp(double count) const { return per_block(count) / residence_.warps; }
  [[nodiscard]] double to_us(double cycles) const { return cycles / device_.clock_mhz; }

  /// Blocks do not divide, so some SM gets the share rounded up.
  [[nodiscard]] double blocks_on_sm() const { return std::ceil(residence_.busy_blocks / device_.sms); }

  [[nodiscard]] double cycles_per_instruction(double tflops) const {
    return 64.0 * device_.sms * device_.clock_mhz / (tflops * 1e6);
  }

  [[nodiscard]] LocalTraffic local_traffic() const {
    // PTX does not show spills. ptxas counts them in the code, so they are taken to run as often as the rest of it.
    const double code = detail_.code_slots > 0 ? detail_.code_slots : std::max(kernel_.instructions, 1);
    const double spills = whole(total_.issue_slots) / code * kernel_.spill_bytes / 4;
    const double stores = spills / 2 + whole(total_.local_wavefronts) * detail_.local_stores.value_or(0.5);
    const double loads = spills + whole(total_.local_wavefronts) - stores;
    const double bytes_on_sm = 32.0 * kernel_.stack_bytes * residence_.warps * residence_.per_sm;
    return {spills, stores, loads * miss_chance(bytes_on_sm, residence_.l1_bytes),
            (loads + stores) * miss_chance(bytes_on_sm * device_.sms, device_.l2_mib * (1 << 20))};
  }

  [[nodiscard]] double bytes_from_l2() const {
    return sector_bytes * whole(total_.l2_load_sectors) + line_bytes * local_.loads_past_l1;
  }
  [[nodiscard]] double bytes_to_l2() const {
    return sector_bytes * whole(total_.global_store_sectors + total_.global_atomic_sectors) +
           line_bytes * local_.stores;
  }

  [[nodiscard]] std::vector<Limit> device_limits_us() const {
    const double dram_bytes =
        sector_bytes * whole(total_.dram_load_sectors + total_.dram_store_sectors) + line_bytes * local_.past_l2;
    // An atomic reads as well as writes.
    const double l2_bytes = bytes_from_l2() + bytes_to_l2() + sector_bytes * whole(total_.global_atomic_sectors);
    return {{"DRAM", "memory", transfer_us(dram_bytes, dram_efficiency * device_.dram_gb_per_s)},
            {"L2", "memory", transfer_us(l2_bytes, device_.l2_gb_per_s)},
            {"atomics on one address", "latency", to_us(whole(counted_.hottest_atomic) * cycles_per_atomic)},
            {"block scheduling", "latency", to_us(residence_.busy_blocks * cycles_per_block_issued)}};
  }

  [[nodiscard]] double tensor_cycles() const {
    const bool lacks_wgmma = total_.warpgroup_operations == 0;
    double cycles = 0;
    for (const TensorRate& rate : tensor_rates(device_)) {
      double own = whole(total_.*rate.counter);
      if (own == 0 || rate.tera_per_s == 0) continue;
      if (rate.counter == &Counters::tensor_fp16_flops && device_.tensor_fp16_sum_tflops > 0) {
        own -=
            std::min(own, whole(total_.tensor_fp16_sum_flops)) * (1 - rate.tera_per_s / device_.tensor_fp16_sum_tflops);
      }
      const bool is_slowed = lacks_wgmma && rate.counter != &Counters::tensor_fp64_flops;
      cycles +=
          own / 64 * cycles_per_instruction(rate.tera_per_s) / (is_slowed ? architecture_.quirks.mma_over_peak : 1);
    }
    return cycles;
  }

  /// What each scheduler has for itself.
  [[nodiscard]] std::vector<Limit> unit_cycles() const {
    const auto unit = [&](const char* name, double cycles) { return Limit{name, "compute", per_block(cycles)}; };
    return {unit("instruction issue", (issue_slots() + local_.spills) / schedulers),
            unit("fp32", whole(total_.fp32_instructions) * cycles_per_instruction(device_.fp32_tflops)),
            unit("fp16", whole(total_.fp16_instructions) * architecture_.cycles_per_fp16),
            unit("fp64", whole(total_.fp64_instructions) * cycles_per_instruction(device_.fp64_tflops)),
            unit("tensor cores", tensor_cycles()),
            // The integer unit takes two a cycle, and ptxas moves some to the multiplier.
            unit("integer", whole(total_.integer_instructions) / 3),
            unit("special functions", whole(total_.special_instructions) * 2)};
  }

  [[nodiscard]] double issue_slots() const {
    const double requests = whole(total_.shared_requests + total_.local_requests + total_.global_load_requests +
                                  total_.global_store_requests + total_.global_atomic_requests);
    const double merged = total_.merged_shared_wavefronts > 0 ? requests - whole(total_.load_store_instructions) : 0;
    return whole(total_.issue_slots) - std::clamp(merged, 0.0, whole(total_.issue_slots) / 2);
  }

  [[nodiscard]] double l1_cycles() const {
    const double lines = whole(total_.global_wavefronts);
    const double fewest = std::min(whole(total_.global_ideal_wavefronts), lines);
    const double shared = std::max(whole(total_.shared_wavefronts) - whole(total_.merged_shared_wavefronts), 0.0);
    const double extra_requests = whole(total_.shuffle_instructions) + local_.spills;
    // An atomic reads and writes, and what comes from L2 is written once.
    const double wavefronts =
        fewest + (lines - fewest) * detail_.scattered_wavefronts.value_or(1) + shared +
        whole(total_.local_wavefronts + total_.shared_atomic_requests + total_.shared_atomic_replays) + extra_requests +
        std::max(bytes_from_l2() - whole(total_.bulk_copy_bytes), 0.0) / line_bytes;
    const double rounding = architecture_.cycles_per_request - architecture_.cycles_per_wavefront;
    return std::max(wavefronts * architecture_.cycles_per_wavefront +
                        (whole(total_.single_wavefront_requests) + extra_requests) * rounding,
                    (whole(total_.load_store_instructions) + extra_requests) * architecture_.cycles_per_request);
  }

  /// What the schedulers share.
  [[nodiscard]] std::vector<Limit> path_cycles() const {
    const double replays = detail_.constant_replays.value_or(0);
    return {{"L1 and shared memory", "memory",
             per_block(std::max(l1_cycles(), whole(total_.global_wavefronts) / tags_per_cycle))},
            {"path to L2", "memory", per_block(std::max(bytes_from_l2(), bytes_to_l2()) / port_bytes_per_cycle)},
            {"constant cache", "memory",
             per_block(whole(total_.constant_wavefronts) * (replays + (1 - replays) / schedulers))}};
  }

  /// If this many blocks never waited.
  [[nodiscard]] double busy_cycles(double blocks) const {
    const double warps = blocks * residence_.warps;
    const double on_fullest_scheduler = std::ceil(warps / schedulers) * schedulers / warps;
    return blocks * overlapped(largest(units_) * on_fullest_scheduler, largest(paths_));
  }

  /// Of a block's longest warp, with the SM to itself and no wait for global memory.
  [[nodiscard]] double chain_cycles() const {
    const double own_issue = largest(units_) * schedulers / residence_.warps;
    return std::max(per_warp(whole(total_.dependent_cycles)), own_issue) * detail_.longest_warp.value_or(1);
  }

  /// A wait ends with the slowest of its loads, so several in flight make a miss more likely.
  [[nodiscard]] double latency_of(double loads) const {
    const double requested = whole(total_.global_load_sectors + total_.global_atomic_sectors);
    const auto chance = [&](std::uint64_t sectors) {
      const double share = std::min(Ratio{whole(sectors), requested}.value_or(0), 1.0);
      return loads * share / (loads * share + 1 - share);
    };
    const double past_l1 = chance(total_.l2_load_sectors + total_.global_atomic_sectors);
    const double past_l2 = std::min(chance(total_.dram_load_sectors), past_l1);
    const double lone = (1 - past_l1) * device_.l1_latency_cycles + (past_l1 - past_l2) * device_.l2_latency_cycles +
                        past_l2 * device_.dram_latency_cycles;
    // At a barrier, a warp waits for the other warps' loads too.
    const double awaited = loads * (1 + (1 - detail_.work_beside_loads.value_or(1)) * (residence_.warps - 1));
    return lone * (1 + straggling * (1 - 1 / awaited));
  }

  [[nodiscard]] double work_cycles() const { return std::max(busy_cycles(1), chain_cycles()); }

  [[nodiscard]] double load_wait_cycles() const {
    const double requests = whole(total_.global_load_requests);
    double trips = whole(total_.global_round_trips);
    if (trips == 0) return 0;
    if (total_.copy_waits == 0) {
      const double registers = std::max(requests, whole(total_.global_load_bytes) / line_bytes);
      trips = std::max(trips, registers / std::max(registers_for_loads * kernel_.registers, 8.0));
    }
    const double waits = per_warp(trips) * detail_.most_loads.value_or(1) * latency_of(std::max(requests / trips, 1.0));
    const double hidden = work_cycles() * Ratio{whole(total_.overlapped_slots), whole(total_.issue_slots)}.value_or(0);
    return std::max(waits - hidden, 0.0);
  }

  [[nodiscard]] double copy_wait_cycles() const {
    if (total_.copy_waits == 0) return 0;
    const double waits = per_warp(whole(total_.copy_waits));
    const double depth = whole(total_.copy_stages_ahead) / whole(total_.copy_waits);
    const double lines = per_block(whole(total_.global_load_sectors)) * sector_bytes / line_bytes / waits;
    const double arrival = waits * latency_of(std::max(lines, 1.0)) + per_block(bytes_from_l2()) / port_bytes_per_cycle;
    return std::max(arrival - depth * work_cycles(), 0.0) / std::max(depth, 1.0);
  }

  [[nodiscard]] double wait_cycles() const {
    return load_wait_cycles() + copy_wait_cycles() +
           per_warp(local_.loads_past_l1) / spills_in_flight * device_.l2_latency_cycles;
  }

  /// A block's warps hide each other's waits only where no barrier parts the loads from the work.
  [[nodiscard]] double lone_block_cycles() const {
    const double busy = busy_cycles(1);
    const double chain = per_warp(whole(total_.dependent_cycles)) * detail_.longest_warp.value_or(1);
    const double beside = detail_.work_beside_loads.value_or(1);
    const double waits = wait_cycles();
    const double work = std::max(busy, chain_cycles());
    return block_start_cycles + beside * overlapped(work, chain + waits) +
           (1 - beside) * (overlapped(work, chain) + waits);
  }

  /// Blocks that share an SM hide each other's waits, until it is busy.
  [[nodiscard]] double wave_cycles(double blocks) const {
    return cube_root(cube(lone_block_cycles()) + std::max(cube(busy_cycles(blocks)) - cube(busy_cycles(1)), 0.0));
  }

  /// Blocks with nothing to do still have to start. They come in runs, so nothing hides that.
  [[nodiscard]] double idle_block_cycles() const {
    return (residence_.blocks - residence_.busy_blocks) *
           std::max(cycles_per_block_issued, block_start_cycles / (device_.sms * residence_.room));
  }

  DeviceSpec device_;
  const Architecture& architecture_;
  const KernelInfo& kernel_;
  const emulator::LaunchCounters& counted_;
  const Counters& total_;
  const emulator::LaunchDetail& detail_;
  Residence residence_;
  LocalTraffic local_;
  std::vector<Limit> units_;
  std::vector<Limit> paths_;
};

}  // namespace

ModelledLaunch model_launch(const DeviceSpec& device, const CountedLaunch& launch) {
  const LaunchModel model(device, launch);
  std::vector<Limit> limits = model.limits_us();
  std::ranges::stable_sort(limits, std::greater(), &Limit::value);
  ModelledLaunch result{model.time_us(), limits[0].bound};
  for (const Limit& limit : limits) result.limits_us.emplace_back(limit.resource, limit.value);
  return result;
}

double model_transfers_us(const DeviceSpec& device, const LaunchPlan& plan) {
  const double dram_rate = dram_efficiency * device.dram_gb_per_s;
  double time = transfer_us(static_cast<double>(plan.bytes_read_back), host_gb_per_s);
  bool host_waited = false;
  bool device_worked = false;
  for (const Step& step : plan.steps) {
    const Operation& operation = step.operation;
    host_waited = host_waited || (device_worked && std::holds_alternative<Synchronize>(operation));
    if (const auto* fill = std::get_if<Fill>(&operation)) {
      time += device.launch_us + transfer_us(static_cast<double>(fill->to.bytes), dram_rate);
    } else if (const auto* copy = std::get_if<Copy>(&operation)) {
      time += device.launch_us + transfer_us(2 * static_cast<double>(copy->to.bytes), dram_rate);
    } else if (const auto* rows = std::get_if<Rows>(&operation)) {
      const auto* row = std::get_if<Fill>(&rows->first);
      const std::size_t row_bytes = row != nullptr ? row->to.bytes : 2 * std::get<Copy>(rows->first).to.bytes;
      time += device.launch_us + transfer_us(static_cast<double>(rows->count * row_bytes), dram_rate);
    } else if (const auto* upload = std::get_if<Upload>(&operation)) {
      time += device.launch_us + transfer_us(static_cast<double>(upload->data.size()), host_gb_per_s);
    } else if (!std::holds_alternative<Launch>(operation)) {
      continue;
    }
    // Only a wait between two pieces of work leaves the device idle.
    if (std::exchange(host_waited, false)) time += host_wait_us;
    device_worked = true;
  }
  return time;
}

}  // namespace warpsmith
