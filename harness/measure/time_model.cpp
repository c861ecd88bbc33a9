#include "harness/measure/time_model.hpp"

#include <algorithm>
#include <cmath>

#include "harness/measure/occupancy.hpp"
#include "harness/measure/tensor_rates.hpp"

namespace warpsmith {
namespace {

// From published microbenchmarks.
constexpr double dram_efficiency = 0.92;    // Streams reach 87 to 98% of the peak.
constexpr double block_start_cycles = 300;  // What a read stream at low occupancy takes beyond its load's latency.
constexpr double hopper_mma_share = 0.65;   // Of the tensor cores' peak, which only wgmma reaches.

// Assumed, and not yet fitted to any measurement.
constexpr double barrier_cycles = 30;
constexpr double cycles_per_block_issued = 1.25;
constexpr double cycles_per_atomic = 2;
constexpr double host_gb_per_s = 25;
constexpr double host_wait_us = 6;

constexpr double sector_bytes = 32;

struct Limit {
  const char* resource;
  const char* bound;
  double us;
};

double transfer_us(double bytes, double gb_per_s) { return bytes / gb_per_s / 1e3; }

// A card whose ceilings were measured may lack these; the ratios are typical.
double l2_rate(const DeviceSpec& device) {
  return device.l2_gb_per_s > 0 ? device.l2_gb_per_s : 2 * device.dram_gb_per_s;
}
double latency_or(double known, double typical) { return known > 0 ? known : typical; }

bool stays_in_l2(const DeviceSpec& device, double bytes, bool cold_cache) {
  return !cold_cache && bytes <= device.l2_mib * (1 << 20);
}

class LaunchModel {
 public:
  LaunchModel(const DeviceSpec& device, const CountedLaunch& launch, bool cold_cache)
      : device_(device),
        launch_(*launch.launch),
        counted_(launch.counted),
        total_(launch.counted.total),
        blocks_(static_cast<double>(launch_.shape.grid.count())),
        scale_(blocks_ / static_cast<double>(counted_.blocks_run)),
        dram_bytes_(sector_bytes * whole(counted_.distinct_load_sectors + counted_.distinct_store_sectors)) {
    if (stays_in_l2(device, dram_bytes_, cold_cache)) dram_bytes_ = 0;
  }

  [[nodiscard]] std::vector<Limit> pipes() const {
    const double fp32_cycles = cycles_per_instruction(device_.fp32_tflops);
    const double l1_wavefronts = whole(total_.global_wavefronts + total_.shared_wavefronts + total_.local_wavefronts +
                                       total_.shuffle_instructions);
    // An atomic reads and writes; half of the spills are stores of four sectors, which L1 passes on.
    const double l2_sectors =
        whole(counted_.block_load_sectors + total_.global_store_sectors + 2 * total_.global_atomic_sectors) +
        2 * spills();
    return {
        {"DRAM", "memory", transfer_us(dram_bytes_, dram_efficiency * device_.dram_gb_per_s)},
        {"L2", "memory", transfer_us(sector_bytes * l2_sectors, l2_rate(device_))},
        {"L1 and shared memory", "memory", on_busiest_sm(l1_wavefronts + spills())},
        {"constant cache", "memory", on_busiest_sm(whole(total_.constant_wavefronts) / 4)},
        {"instruction issue", "compute", on_busiest_sm((whole(total_.issue_slots) + spills()) / 4)},
        {"fp32", "compute", on_busiest_sm(whole(total_.fp32_instructions + total_.fp16_instructions) * fp32_cycles)},
        {"fp64", "compute",
         on_busiest_sm(whole(total_.fp64_instructions) * cycles_per_instruction(device_.fp64_tflops))},
        {"tensor cores", "compute", on_busiest_sm(tensor_cycles())},
        {"integer", "compute", on_busiest_sm(whole(total_.integer_instructions) / 3)},
        {"special functions", "compute", on_busiest_sm(whole(total_.special_instructions) * 2)},
        {"atomics on one address", "latency", whole(counted_.hottest_atomic) * cycles_per_atomic / device_.clock_mhz},
        {"block scheduling", "latency", blocks_ * cycles_per_block_issued / device_.clock_mhz}};
  }

  /// The time if only waiting counted: each wave of resident blocks takes one warp's critical path.
  [[nodiscard]] double latency_us() const {
    const auto threads = static_cast<int>(launch_.shape.block.count());
    const int resident = occupancy(device_, *launch_.kernel, threads, launch_.shape.dynamic_shared_bytes).blocks_per_sm;
    const double waves = blocks_ / (device_.sms * std::max(resident, 1));
    const double waiting = whole(total_.dependent_cycles) + whole(total_.barriers) * barrier_cycles +
                           whole(total_.global_round_trips) * round_trip_cycles();
    const double path = block_start_cycles + waiting / (blocks_ * std::ceil(threads / 32.0));
    // Blocks start as others end, so a last, partial wave costs between its share and a whole one.
    return std::max(1.0, (waves + std::ceil(waves)) / 2) * path / device_.clock_mhz;
  }

 private:
  [[nodiscard]] double whole(std::uint64_t count) const { return scale_ * static_cast<double>(count); }

  [[nodiscard]] double cycles_per_instruction(double tflops) const {
    return 64.0 * device_.sms * device_.clock_mhz / (tflops * 1e6);
  }

  /// Summed over the SMs.
  [[nodiscard]] double tensor_cycles() const {
    double cycles = 0;
    for (const TensorRate& rate : tensor_rates(device_)) {
      const double own = whole(total_.*rate.counter);
      if (own == 0 || rate.tera_per_s == 0) continue;
      const bool is_fp64 = rate.counter == &emulator::Counters::tensor_fp64_flops;
      cycles += own / 64 * cycles_per_instruction(rate.tera_per_s) * (is_fp64 ? 1 : slowdown_without_wgmma());
    }
    return cycles;
  }

  [[nodiscard]] double slowdown_without_wgmma() const {
    return device_.compute_capability == 90 && total_.warpgroup_operations == 0 ? 1 / hopper_mma_share : 1;
  }

  /// Blocks do not divide, so some SM gets the share rounded up.
  [[nodiscard]] double on_busiest_sm(double cycles) const {
    return cycles / blocks_ * std::ceil(blocks_ / device_.sms) / device_.clock_mhz;
  }

  /// PTX does not show them. ptxas counts them in the code, so they are taken to run as often as the rest of it.
  [[nodiscard]] double spills() const {
    const KernelInfo& kernel = *launch_.kernel;
    return whole(total_.warp_instructions) * kernel.spill_bytes / 4 / std::max(kernel.instructions, 1);
  }

  [[nodiscard]] double round_trip_cycles() const {
    const double requested = std::max(whole(total_.global_load_sectors + total_.global_atomic_sectors), 1.0);
    // A wait ends with the slowest of its loads, so several loads in flight make a miss more likely.
    const double loads =
        std::max(whole(total_.global_load_requests) / std::max(whole(total_.global_round_trips), 1.0), 1.0);
    const auto chance = [&](std::uint64_t sectors) {
      return 1 - std::pow(1 - std::min(whole(sectors) / requested, 1.0), loads);
    };
    const double past_l1 = chance(counted_.block_load_sectors + total_.global_atomic_sectors);
    const double past_l2 = dram_bytes_ > 0 ? std::min(chance(counted_.distinct_load_sectors), past_l1) : 0;
    return (1 - past_l1) * latency_or(device_.l1_latency_cycles, 33) +
           (past_l1 - past_l2) * latency_or(device_.l2_latency_cycles, 250) +
           past_l2 * latency_or(device_.dram_latency_cycles, 600);
  }

  const DeviceSpec& device_;
  const Launch& launch_;
  const emulator::LaunchCounters& counted_;
  const emulator::Counters& total_;
  double blocks_;
  double scale_;
  double dram_bytes_;
};

}  // namespace

ModelledLaunch model_launch(const DeviceSpec& device, const CountedLaunch& launch, bool cold_cache) {
  const LaunchModel model(device, launch, cold_cache);
  std::vector<Limit> limits = model.pipes();
  const double busiest = std::ranges::max(limits, {}, &Limit::us).us;
  const double latency = model.latency_us();
  limits.push_back({"latency", "latency", latency});
  limits.push_back({"launch", "latency", device.launch_us});
  std::ranges::stable_sort(limits, std::greater(), &Limit::us);

  // Queues form before either limit is reached. The cube fits a read stream's rate against its occupancy.
  ModelledLaunch result{device.launch_us + std::cbrt(std::pow(busiest, 3) + std::pow(latency, 3)), limits[0].bound};
  for (const Limit& limit : limits) result.limits_us.emplace_back(limit.resource, limit.us);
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

double speed_of_light_us(const DeviceSpec& device, double bytes, double flops, double peak_tflops, bool cold_cache) {
  const double rate = stays_in_l2(device, bytes, cold_cache) ? l2_rate(device) : device.dram_gb_per_s;
  return device.launch_us + std::max(transfer_us(bytes, rate), flops / peak_tflops / 1e6);
}

}  // namespace warpsmith
