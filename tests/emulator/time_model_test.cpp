#include <ranges>

#include "harness/measure/time_model.hpp"

#include <gtest/gtest.h>

#include "harness/measure/launch_sample.hpp"
#include "tests/emulator/rig.hpp"

namespace warpsmith::emulator::time_model_test {
namespace {

const Compiled& kernels() {
  static const Compiled compiled = compile(R"(
KERNEL passes(const float* x, float* y, int n) {
  const float* row = x + (long)blockIdx.x * n;
  float sum = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x) sum += row[i];
  __syncthreads();
  for (int i = threadIdx.x; i < n; i += blockDim.x) sum = max(sum, row[i]);
  y[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}
KERNEL product(const float* x, float* y, int n) {
  const float* a = x + blockIdx.y * n;
  const float* b = y + blockIdx.x * n;
  float sum = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x) sum += a[i] * b[i];
  if (sum == 1) y[0] = 1;
}
KERNEL surplus(const float* x, float* y, int n) {
  int column = blockIdx.x * 32 + threadIdx.x % 32, row = blockIdx.y * 4 + threadIdx.x / 32;
  if (column >= 1184 || row >= n) return;
  float sum = 0;
  for (int i = 0; i < n * 8; ++i) sum += x[row + i];
  y[row * 1184 + column] = sum;
}
KERNEL triangle(const float* x, float* y, int n) {
  float sum = 0;
  for (int i = 0; i <= blockIdx.x; ++i) sum += x[i];
  atomicAdd(y + blockIdx.x * n, sum);
}
KERNEL queue(const float* x, float* y, int n) {
  for (int i; (i = atomicAdd((int*)y, 1)) < n;) y[1 + i] = x[i];
}
KERNEL neighbours(const float* x, float* y, int stride) {
  __shared__ float s[1024];
  for (int i = threadIdx.x; i < 1024; i += 32) s[i] = x[i];
  __syncthreads();
  const float* own = s + threadIdx.x * stride;
  y[threadIdx.x] = own[0] + own[1] + own[2] + own[3];  // neighbours
}
template <int stages> __device__ void pipeline(const float* x, float* y, int n) {
  __shared__ __align__(16) float s[stages][512];
  auto fetch = [&](int i) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16; cp.async.commit_group;" ::
        "r"((unsigned)__cvta_generic_to_shared(&s[i % stages][4 * threadIdx.x])), "l"(x + i * 512 + 4 * threadIdx.x));
  };
  for (int i = 0; i < stages - 1; ++i) fetch(i);
  float sum = 0;
  for (int i = 0; i < n; ++i) {
    fetch(i + stages - 1);
    asm volatile("cp.async.wait_group %0;" :: "n"(stages - 1) : "memory");
    __syncthreads();
    for (int j = 0; j < 16; ++j) sum = sum * sum + s[i % stages][(threadIdx.x + 32 * j) % 512];
    __syncthreads();
  }
  y[threadIdx.x] = sum;
}
KERNEL one_stage(const float* x, float* y, int n) { pipeline<1>(x, y, n); }
KERNEL four_stages(const float* x, float* y, int n) { pipeline<4>(x, y, n); }
)");
  return compiled;
}

/// Launches `kernel(x, y, n)` on an emulated A100.
class Modelling : public testing::Test {
 protected:
  const Launch& prepare(const char* kernel, Dim3 grid, std::uint32_t threads, int n) {
    const auto bytes_of = [](const auto& value) {
      const auto bytes = std::as_bytes(std::span(&value, 1));
      return Bytes(bytes.begin(), bytes.end());
    };
    info_ = {.symbol = kernel, .registers = 32};
    const Address x = emulator_->allocate(std::size_t{1} << 30, "x", 4);
    const Address y = emulator_->allocate(std::size_t{1} << 30, "y", 4);
    plan_.steps = {{Launch{module_.get(), &info_, {grid, {threads}}, {bytes_of(x), bytes_of(y), bytes_of(n)}}}};
    return std::get<Launch>(plan_.steps[0].operation);
  }

  std::vector<LaunchCounters> count(const Launch& launch, const Settings& settings) {
    emulator_->settings() = settings;
    emulator_->launch(launch);
    return emulator_->take_counters();
  }

  LaunchCounters through_caches(std::vector<LaunchCounters> counts, bool cold = true) {
    return counted_launches(device_, plan_, std::move(counts), cold).at(0).counted;
  }

  LaunchCounters whole(const Launch& launch, int threads = 1) {
    return through_caches(count(launch, {.threads = threads, .count = true}));
  }

  LaunchCounters sampled(const Launch& launch) {
    const auto none = counted_launches(plan_, count(launch, {.max_blocks = 0, .count = true}));
    emulator_->settings() = {};
    return through_caches(sample_launches(*emulator_, none));
  }

  [[nodiscard]] double time_of(const LaunchCounters& counted) const {
    return model_launch(device_, {&std::get<Launch>(plan_.steps[0].operation), counted}).time_us;
  }

  DeviceSpec device_ = load_device_spec("a100");
  std::unique_ptr<Emulator> emulator_ = make_emulator(device_);
  std::unique_ptr<Module> module_ = emulator_->load(kernels().code);
  KernelInfo info_;
  LaunchPlan plan_;
};

double share(std::uint64_t part, std::uint64_t of) { return static_cast<double>(part) / static_cast<double>(of); }

TEST_F(Modelling, ASecondPassHitsTheSmallestCacheThatHoldsTheResidentRows) {
  const auto passes_past = [&](int row_kib) {
    const Counters total = sampled(prepare("passes", {1000}, 256, row_kib * 256)).total;
    const std::uint64_t once = 1000 * row_kib * 32;
    return std::pair{share(total.l2_load_sectors, once), share(total.dram_load_sectors, once)};
  };
  EXPECT_EQ(passes_past(4), std::pair(1.0, 1.0));
  EXPECT_EQ(passes_past(256), std::pair(2.0, 2.0));
  device_.l2_mib = 4000;
  EXPECT_EQ(passes_past(256), std::pair(2.0, 1.0));
}

TEST_F(Modelling, BlocksShareTheRowsOfAProductInL2) {
  const LaunchCounters counted = sampled(prepare("product", {128, 128}, 128, 4096));
  EXPECT_EQ(counted.total.l2_load_sectors, 128 * 128 * 2 * 512);
  EXPECT_NEAR(share(counted.total.dram_load_sectors, 2 * 128 * 512), 1, 0.01);
  device_.l2_mib = 0.5;
  const double thrashing = share(through_caches({counted}).total.dram_load_sectors, 2 * 128 * 512);
  EXPECT_GT(thrashing, 4);
  EXPECT_LT(thrashing, 16) << "the blocks of a wave still share";
}

TEST_F(Modelling, AWarmCacheKeepsWhatFits) {
  const LaunchCounters counted = whole(prepare("passes", {64}, 64, 256));
  EXPECT_EQ(counted.total.dram_load_sectors, 64 * 32);
  EXPECT_EQ(through_caches({counted}, false).total.dram_load_sectors, 0);
}

TEST_F(Modelling, ASampleFindsIdleBlocksAndRaggedEdges) {
  const Launch& launch = prepare("surplus", {300, 40}, 128, 13);
  const LaunchCounters exact = whole(launch);
  const LaunchCounters estimate = sampled(launch);
  EXPECT_EQ(estimate.total.global_load_requests, exact.total.global_load_requests);
  EXPECT_NEAR(share(estimate.total.warp_instructions, exact.total.warp_instructions), 1, 0.01);
  EXPECT_NEAR(time_of(estimate) / time_of(exact), 1, 0.05);
}

TEST_F(Modelling, ASampleFollowsWorkThatGrowsAndAtomicsThatMeet) {
  const LaunchCounters apart = sampled(prepare("triangle", {1001}, 32, 1));
  EXPECT_EQ(apart.total.global_load_requests, 1001 * 1002 / 2);
  EXPECT_LE(apart.hottest_atomic, 64);
  EXPECT_EQ(sampled(prepare("triangle", {1001}, 32, 0)).hottest_atomic, 1001 * 32);
}

TEST_F(Modelling, WorkFromAQueueIsCountedOnce) {
  EXPECT_EQ(sampled(prepare("queue", {100}, 32, 3200)).total.global_store_bytes, 4 * 3200);
}

TEST_F(Modelling, TheTimeIsTheSameForAnyThreadsAndAddresses) {
  const double first = time_of(whole(prepare("passes", {300}, 128, 3000)));
  EXPECT_EQ(time_of(whole(prepare("passes", {300}, 128, 3000), 3)), first);
}

TEST_F(Modelling, WhatALaunchFindsInL2IsTheSameOnceAddressesAreUsedAgain) {
  // Two tensors of one size, of which L2 holds about one.
  device_.l2_mib = 0.75;
  const auto fetched_by_second_launch = [&] {
    Launch launch = prepare("passes", {256}, 256, 256);
    std::vector<LaunchCounters> counts = count(launch, {.count = true});
    launch.arguments[0] = launch.arguments[1];
    counts.push_back(count(launch, {.count = true}).at(0));
    plan_.steps.push_back({launch});
    return counted_launches(device_, plan_, std::move(counts), true).at(1).counted.total.dram_load_sectors;
  };
  const std::uint64_t fresh = fetched_by_second_launch();
  EXPECT_LT(fresh, 256 * 32 * 3 / 4) << "L2 keeps some of the tensor that came last";

  std::vector<Address> earlier(70'000);
  for (Address& address : earlier) address = emulator_->allocate(1, "earlier", 1);
  for (const Address address : std::views::reverse(earlier)) emulator_->release(address);
  const Address next = emulator_->allocate(1, "next", 1);
  ASSERT_LT(emulator_->allocate(1, "later", 1), next);
  EXPECT_EQ(fetched_by_second_launch(), fresh);
}

TEST_F(Modelling, NeighbouringSharedLoadsMergeWhereAllLanesAreAligned) {
  const auto wavefronts = [&](int stride) {
    const Counters line = whole(prepare("neighbours", {1}, 32, stride)).by_line.at(kernels().line_of("neighbours"));
    return std::pair(line.shared_wavefronts, line.shared_wavefronts - line.merged_shared_wavefronts);
  };
  using Pair = std::pair<std::uint64_t, std::uint64_t>;
  EXPECT_EQ(wavefronts(4), Pair(16, 4));
  EXPECT_EQ(wavefronts(0), Pair(4, 2));
  EXPECT_EQ(wavefronts(5), Pair(4, 4));
}

TEST_F(Modelling, ADeeperPipelineOfCopiesWaitsLess) {
  const LaunchCounters shallow = whole(prepare("one_stage", {1}, 128, 100));
  const double shallow_time = time_of(shallow);
  const LaunchCounters deep = whole(prepare("four_stages", {1}, 128, 100));
  EXPECT_EQ(shallow.total.copy_waits, 4 * 100);
  EXPECT_EQ(shallow.total.copy_stages_ahead, 0);
  EXPECT_NEAR(share(deep.total.copy_stages_ahead, deep.total.copy_waits), 3, 0.1);
  EXPECT_GT(shallow_time, 2 * time_of(deep));
}

TEST_F(Modelling, SpillsAndALastWaveCostTime) {
  const auto time_for = [&](std::uint32_t blocks, int spill_bytes) {
    const LaunchCounters counted = sampled(prepare("one_stage", {blocks}, 128, 100));
    info_.static_shared_bytes = 48 << 10;  // Three blocks to an SM.
    info_.spill_bytes = info_.stack_bytes = spill_bytes;
    return time_of(counted);
  };
  const double one_wave = time_for(3 * 108, 0);
  EXPECT_NEAR(time_for(3 * 108 - 50, 0) / one_wave, 1, 0.05);
  EXPECT_GT(time_for(3 * 108 + 1, 0), 1.6 * one_wave);
  EXPECT_GT(time_for(3 * 108, 400), 1.3 * one_wave);
}

/// The modelled rate of a kernel in which each thread reads 8 bytes, with two blocks resident on an SM.
double read_stream_gb_per_s(std::uint32_t threads) {
  const KernelInfo kernel{.registers = 16};
  const Launch launch{nullptr, &kernel, {{1 << 20}, {threads}, 80'000}};
  const std::uint64_t warps = std::uint64_t{threads / 32} << 20;
  LaunchCounters counted{.blocks_run = 1 << 20};
  counted.total.global_load_requests = counted.total.global_round_trips = warps;
  counted.total.global_load_sectors = counted.total.l2_load_sectors = counted.total.dram_load_sectors = 8 * warps;
  counted.total.dependent_cycles = 60 * warps;
  const double time_us = model_launch(load_device_spec("a100"), {&launch, counted}).time_us;
  return 256 * static_cast<double>(warps) / time_us / 1e3;
}

// Measured on an A100 80GB by RRZE-HPC/gpu-benches. Two of the model's constants were chosen with these in view.
TEST(TimeModel, FollowsAReadStreamAcrossOccupancy) {
  for (const auto& [threads, measured] : {std::pair{64U, 166.0}, {288U, 669.0}, {544U, 1134.0}, {1024U, 1776.0}}) {
    EXPECT_NEAR(read_stream_gb_per_s(threads) / measured, 1, 0.17) << threads;
  }
}

TEST(TimeModel, RunsTensorCoresAtTheDataSheetsRates) {
  const auto tflops = [](const char* device, std::initializer_list<std::uint64_t Counters::*> counters) {
    constexpr std::uint64_t operations = 100'000'000'000'000;
    const KernelInfo kernel{.registers = 128};
    const Launch launch{nullptr, &kernel, {{132 * 108}, {256}}};
    LaunchCounters counted{.blocks_run = 132 * 108};
    for (const auto counter : counters) counted.total.*counter = operations;
    const ModelledLaunch model = model_launch(load_device_spec(device), {&launch, counted});
    EXPECT_EQ(model.limits_us[0].first, "tensor cores");
    return operations / model.time_us / 1e6;
  };
  EXPECT_NEAR(tflops("a100", {&Counters::tensor_fp16_flops}), 312, 3);
  EXPECT_NEAR(tflops("a100", {&Counters::tensor_int8_operations}), 624, 6);
  EXPECT_NEAR(tflops("h100", {&Counters::tensor_tf32_flops, &Counters::warpgroup_operations}), 495, 5);
  EXPECT_NEAR(tflops("h100", {&Counters::tensor_fp64_flops}), 66.9, 1);
  EXPECT_NEAR(tflops("h100", {&Counters::tensor_fp16_flops}), 0.65 * 989, 6);
  EXPECT_NEAR(tflops("rtx3090", {&Counters::tensor_fp16_flops}), 71, 1);
  EXPECT_NEAR(tflops("rtx3090", {&Counters::tensor_fp16_flops, &Counters::tensor_fp16_sum_flops}), 142, 2);
}

}  // namespace
}  // namespace warpsmith::emulator::time_model_test
