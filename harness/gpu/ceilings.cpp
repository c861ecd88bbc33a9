#include "harness/gpu/ceilings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "harness/base/finding.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/toml_value.hpp"
#include "harness/gpu/ceiling_kernels.hpp"
#include "harness/gpu/module.hpp"
#include "harness/gpu/timer.hpp"

namespace warpsmith::gpu {
namespace {

/// Raise it when the way of measuring changes, and every card is measured again.
constexpr int ceilings_format = 2;

struct Ceiling {
  const char* key;
  double DeviceSpec::*member;
};

constexpr std::array ceilings{
    Ceiling{"dram_gb_per_s", &DeviceSpec::dram_gb_per_s},
    Ceiling{"fp32_tflops", &DeviceSpec::fp32_tflops},
    Ceiling{"fp64_tflops", &DeviceSpec::fp64_tflops},
    Ceiling{"tensor_fp16_tflops", &DeviceSpec::tensor_fp16_tflops},
    Ceiling{"launch_us", &DeviceSpec::launch_us},
    Ceiling{"l2_gb_per_s", &DeviceSpec::l2_gb_per_s},
    Ceiling{"l1_latency_cycles", &DeviceSpec::l1_latency_cycles},
    Ceiling{"l2_latency_cycles", &DeviceSpec::l2_latency_cycles},
    Ceiling{"dram_latency_cycles", &DeviceSpec::dram_latency_cycles},
};

/// A file that is missing, damaged or of another format is as good as none.
bool load_ceilings(const Path& file, DeviceSpec& spec) {
  try {
    const TomlValue saved = TomlValue::read(file);
    if (saved.at("format").integer() != ceilings_format || saved.at("sms").integer() != spec.sms) return false;
    for (const auto& [key, member] : ceilings) spec.*member = saved.at(key).number();
    return spec.dram_gb_per_s > 0 && spec.fp32_tflops > 0 && spec.fp64_tflops > 0;
  } catch (const InputError&) {
    return false;
  }
}

void save(const Path& file, const DeviceSpec& spec) {
  std::string text = fmt::format("# Measured on the {}. Delete this file to measure again.\nformat = {}\nsms = {}\n",
                                 spec.name, ceilings_format, spec.sms);
  for (const auto& [key, member] : ceilings) text += fmt::format("{} = {}\n", key, spec.*member);
  write_file(file, text);
}

/// Runs the microbenchmarks. A ceiling is the best that was seen, not the typical.
class Microbenchmarks {
 public:
  Microbenchmarks(Card& card, Gate& gate, CacheFlusher& flusher, const DeviceSpec& spec)
      : card_(card),
        flusher_(flusher),
        spec_(spec),
        timer_(make_event_timer(card, gate)),
        plain_(card, compile_plain_kernels(spec)),
        blocks_(4 * spec.sms),  // All are resident at once on any card.
        sink_(card, threads() * sizeof(double), purpose),
        l2_bytes_(card.attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)),
        data_(card, 2 * copy_bytes(), purpose) {
    enqueue(card, Fill{{data_.address(), data_.bytes()}, std::byte{0x5a}}, card.stream());
    card.finish_transfers();
  }

  [[nodiscard]] double arithmetic_tflops(const char* kernel) {
    const double flops = 2.0 * fused_operations_per_iteration * static_cast<double>(threads());
    return flops / iteration_us(plain_, kernel, whole_card(), {sink_.address()}) / 1e6;
  }

  [[nodiscard]] double tensor_tflops() {
    if (spec_.compute_capability < 75) return 0;
    CubinModule module(card_, compile_tensor_kernel(spec_));
    const LaunchShape shape{.grid = {blocks_ / 2}, .block = {ceiling_block_threads}};  // It needs more registers.
    const double flops = tensor_flops_per_thread_iteration(spec_) * shape.grid.x * ceiling_block_threads;
    return flops / iteration_us(module, "tensor_rate", shape, {sink_.address()}) / 1e6;
  }

  /// Bytes read plus bytes written, by our kernel or the driver's copy, whichever is faster.
  [[nodiscard]] double dram_gb_per_s() {
    const std::size_t bytes = copy_bytes();
    const Address from = data_.address();
    const double by_kernel = iteration_us(plain_, "copy", whole_card(), {from + bytes, from, bytes / vector_bytes});
    const double by_driver = best_us({.steps = std::vector<Step>(4, {Copy{{from + bytes, bytes}, from}})}) / 4;
    return 2.0 * static_cast<double>(bytes) / std::min(by_kernel, by_driver) / 1e3;
  }

  [[nodiscard]] double l2_gb_per_s() {
    const std::uint64_t mask = bytes_within_l2() / vector_bytes - 1;
    const double us = iteration_us(plain_, "reread", whole_card(), {sink_.address(), data_.address(), mask});
    return static_cast<double>(sweep_bytes()) / us / 1e3;
  }

  [[nodiscard]] double launch_us() {
    constexpr int launches = 128;
    const KernelInfo kernel{.symbol = "nothing", .name = "nothing"};
    return best_us({.steps = std::vector<Step>(launches, {Launch{&plain_, &kernel}})}) / launches;
  }

  [[nodiscard]] double l1_latency() { return latency_cycles("chase_l1", 4096, false); }
  [[nodiscard]] double l2_latency() { return latency_cycles("chase_l2", bytes_within_l2() / 8, false); }
  [[nodiscard]] double dram_latency() { return latency_cycles("chase_l2", std::bit_floor(copy_bytes()), true); }

 private:
  static constexpr const char* purpose = "measuring the card's ceilings";
  static constexpr std::size_t vector_bytes = 16;
  static constexpr double long_enough_us = 2000;  ///< To make the timer's own cost vanish.
  static constexpr Seconds repeat_for{0.04};      ///< To let the clock rise.

  [[nodiscard]] std::size_t threads() const { return std::size_t{blocks_} * ceiling_block_threads; }
  [[nodiscard]] LaunchShape whole_card() const { return {.grid = {blocks_}, .block = {ceiling_block_threads}}; }
  [[nodiscard]] std::size_t sweep_bytes() const { return threads() * loads_in_flight * vector_bytes; }
  [[nodiscard]] std::size_t copy_bytes() const { return (4 * l2_bytes_ / sweep_bytes() + 1) * sweep_bytes(); }

  /// A card with a split cache keeps a copy in each half.
  [[nodiscard]] std::size_t bytes_within_l2() const { return std::bit_floor(l2_bytes_ / 3); }

  /// At the rated clock.
  [[nodiscard]] double latency_cycles(const char* kernel, std::size_t ring_bytes, bool cold) {
    const KernelInfo linker{.symbol = "link_ring", .name = "link_ring"};
    time_us(plan_of(plain_, linker, whole_card(), {data_.address(), ring_bytes / ring_link_bytes}), false);
    return spec_.clock_mhz * iteration_us(plain_, kernel, {}, {sink_.address(), data_.address()}, cold);
  }

  [[nodiscard]] static LaunchPlan plan_of(Module& module, const KernelInfo& kernel, const LaunchShape& shape,
                                          const std::vector<std::uint64_t>& arguments) {
    Launch launch{&module, &kernel, shape};
    for (const std::uint64_t& value : arguments) {
      std::memcpy(launch.arguments.emplace_back(sizeof value).data(), &value, sizeof value);
    }
    return {.steps = {{launch}}};
  }

  /// For a kernel whose last parameter, left out of `arguments`, is a number of iterations.
  [[nodiscard]] double iteration_us(Module& module, const char* symbol, const LaunchShape& shape,
                                    std::vector<std::uint64_t> arguments, bool cold = false) {
    constexpr double most_iterations = 1 << 24;
    const KernelInfo kernel{.symbol = symbol, .name = symbol};
    arguments.push_back(1);
    while (true) {
      const LaunchPlan plan = plan_of(module, kernel, shape, arguments);
      const auto iterations = static_cast<double>(arguments.back());
      const double us = time_us(plan, cold);
      if (us >= long_enough_us || iterations >= most_iterations) return best_us(plan, cold) / iterations;
      arguments.back() = static_cast<std::uint64_t>(iterations * std::min(1.2 * long_enough_us / us, 32.0)) + 1;
    }
  }

  [[nodiscard]] double best_us(const LaunchPlan& plan, bool cold = false) {
    const Clock::time_point deadline = deadline_after(repeat_for);
    double best = time_us(plan, cold);
    while (Clock::now() < deadline) best = std::min(best, time_us(plan, cold));
    return best;
  }

  double time_us(const LaunchPlan& plan, bool cold) {
    Replay replay(card_, plan);
    if (has_run_.insert(replay.suspect()).second) {
      replay.enqueue();
      replay.finish();
    }
    if (cold) flusher_.flush();
    return timer_->time_us(replay);
  }

  Card& card_;
  CacheFlusher& flusher_;
  const DeviceSpec& spec_;
  std::unique_ptr<Timer> timer_;
  CubinModule plain_;
  std::uint32_t blocks_;
  RawBuffer sink_;
  std::size_t l2_bytes_;
  RawBuffer data_;
  std::set<std::string> has_run_;
};

/// A kernel that only reads is faster than any copy, so the copy's rate is no limit. Data moves twice in a cycle.
double rated_dram_gb_per_s(const Card& card) {
  const double hertz = 1e3 * card.attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
  return 2 * hertz * card.attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8 / 1e9;
}

void measure(Card& card, Gate& gate, CacheFlusher& flusher, DeviceSpec& spec) {
  try {
    Microbenchmarks bench(card, gate, flusher, spec);
    spec.dram_gb_per_s = std::max(bench.dram_gb_per_s(), rated_dram_gb_per_s(card));
    spec.l2_gb_per_s = bench.l2_gb_per_s();
    spec.fp64_tflops = bench.arithmetic_tflops("fp64_rate");
    spec.fp32_tflops = bench.arithmetic_tflops("fp32_rate");
    spec.launch_us = bench.launch_us();
    spec.l1_latency_cycles = bench.l1_latency();
    spec.l2_latency_cycles = bench.l2_latency();
    spec.dram_latency_cycles = bench.dram_latency();
    spec.tensor_fp16_tflops = bench.tensor_tflops();
  } catch (const Rejection& rejection) {
    // These kernels are ours, so no candidate is to blame.
    throw EnvironmentError(fmt::format("measuring the ceilings of the {} failed: {}", spec.name, rejection.what()));
  }
}

}  // namespace

DeviceSpec with_ceilings(Card& card, Gate& gate, CacheFlusher& flusher) {
  // Workers that start together wait here, and all but the first find the file.
  const Card::Turn turn(card);
  DeviceSpec spec = card.describe();
  const Path file = cache_folder() / "ceilings" / (card.uuid() + ".toml");
  if (load_ceilings(file, spec)) return spec;

  const bool was_throttled = card.is_throttled();
  measure(card, gate, flusher, spec);
  card.warn_if_shared();
  if (was_throttled || card.other_processes() > 0) return spec;  // Too low to keep.
  try {
    save(file, spec);
  } catch (const EnvironmentError& error) {
    card.warn(fmt::format("the card's ceilings will be measured at every start: {}", error.what()));
  }
  return spec;
}

}  // namespace warpsmith::gpu
