#include <gmock/gmock.h>

#include "harness/base/error.hpp"
#include "harness/base/random.hpp"
#include "harness/judge.hpp"
#include "harness/measure/occupancy.hpp"
#include "harness/measure/profile.hpp"
#include "harness/measure/tensor_rates.hpp"
#include "harness/measure/time_model.hpp"
#include "harness/task/task_file.hpp"
#include "harness/task/task_request.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::measure_test {
namespace {

Speedup measured_speedup(double gain, std::uint64_t seed) {
  Random random(seed);
  Measured baseline;
  Measured candidate;
  for (int round = 0; round < 30; ++round) {
    const double drift = 100 + round;
    baseline.samples_us.push_back(drift * (1 + 0.01 * random.bell()));
    candidate.samples_us.push_back(drift * (1 + 0.01 * random.bell()) / gain);
  }
  return speedup_over_baseline({{.time = candidate, .baseline_time = baseline}});
}

/// The modelled rate of a kernel in which each thread reads 8 bytes, with two blocks resident on an SM.
double read_stream_gb_per_s(std::uint32_t threads) {
  const KernelInfo kernel{.registers = 16};
  const Launch launch{nullptr, &kernel, {{1 << 20}, {threads}, 80'000}};
  const std::uint64_t warps = std::uint64_t{threads / 32} << 20;
  emulator::LaunchCounters counted{
      .blocks_run = 1 << 20, .block_load_sectors = 8 * warps, .distinct_load_sectors = 8 * warps};
  counted.total.global_load_requests = counted.total.global_round_trips = warps;
  counted.total.global_load_sectors = 8 * warps;
  counted.total.dependent_cycles = 60 * warps;
  return 256 * static_cast<double>(warps) / model_launch(load_device_spec("a100"), {&launch, counted}, true).time_us /
         1e3;
}

TEST(Occupancy, FollowsRegistersAndSharedMemory) {
  const DeviceSpec h100 = load_device_spec("H100");
  EXPECT_EQ(occupancy(h100, {.registers = 32}, 256, 0).blocks_per_sm, 8);
  EXPECT_EQ(occupancy(h100, {.registers = 65}, 256, 0).blocks_per_sm, 3);
  EXPECT_EQ(occupancy(h100, {.registers = 65}, 256, 0).limit, "registers");
  EXPECT_EQ(occupancy(h100, {.registers = 32}, 256, 100'000).blocks_per_sm, 2);
  EXPECT_EQ(occupancy(h100, {.registers = 128}, 1024, 0).blocks_per_sm, 0);
  EXPECT_THROW(static_cast<void>(load_device_spec("h1000")), InputError);
}

// Measured on an A100 80GB by RRZE-HPC/gpu-benches. Two of the model's constants were chosen with these in view.
TEST(TimeModel, FollowsAReadStreamAcrossOccupancy) {
  for (const auto& [threads, measured] : {std::pair{64U, 166.0}, {288U, 669.0}, {544U, 1134.0}, {1024U, 1776.0}}) {
    EXPECT_NEAR(read_stream_gb_per_s(threads) / measured, 1, 0.15) << threads;
  }
}

TEST(TimeModel, RunsTensorCoresAtTheDataSheetsRates) {
  using emulator::Counters;
  const auto tflops = [](const char* device, std::uint64_t Counters::*counter, bool by_warpgroups) {
    constexpr std::uint64_t operations = 1'000'000'000'000;
    const KernelInfo kernel{.registers = 128};
    const Launch launch{nullptr, &kernel, {{132 * 108}, {256}}};
    emulator::LaunchCounters counted{.blocks_run = 132 * 108};
    counted.total.*counter = operations;
    counted.total.warpgroup_operations = by_warpgroups ? operations : 0;
    const ModelledLaunch model = model_launch(load_device_spec(device), {&launch, counted}, true);
    EXPECT_EQ(model.limits_us[0].first, "tensor cores");
    return operations / model.time_us / 1e6;
  };
  EXPECT_NEAR(tflops("a100", &Counters::tensor_fp16_flops, false), 312, 3);
  EXPECT_NEAR(tflops("a100", &Counters::tensor_int8_operations, false), 624, 6);
  EXPECT_NEAR(tflops("h100", &Counters::tensor_tf32_flops, true), 495, 5);
  EXPECT_NEAR(tflops("h100", &Counters::tensor_fp64_flops, false), 66.9, 1);
  EXPECT_NEAR(tflops("h100", &Counters::tensor_fp16_flops, false), 0.65 * 989, 6);
}

TEST(SpeedOfLight, TakesTheFastestUnitThatCouldDoTheWork) {
  const DeviceSpec h100 = load_device_spec("h100");
  Task task{.tensors = {{.dtype = DType::f64}, {.dtype = DType::i32}}};
  EXPECT_EQ(peak_tflops(task, h100, {}), 33.5);
  EXPECT_EQ(peak_tflops(task, h100, {{"tensor_fp64_flops", 512}}), 66.9);
  task.tensors[0].dtype = DType::f32;
  EXPECT_EQ(peak_tflops(task, h100, {{"tensor_tf32_flops", 0}}), 66.9);
  EXPECT_EQ(peak_tflops(task, h100, {{"tensor_tf32_flops", 512}}), 495);
  task.precision = FloatFormat::bf16;
  EXPECT_EQ(peak_tflops(task, h100, {}), 989);
  task.tensors[0].dtype = DType::f8e4m3;
  EXPECT_EQ(peak_tflops(task, h100, {}), 1979);
  EXPECT_EQ(peak_tflops(task, load_device_spec("a100"), {}), 312);
}

TEST(TimeModel, SeesBankConflictsAndTheirCure) {
  const Task task = load_task(TaskRequest{find_task("transpose"), {}, {"rows=1024", "cols=1024"}});
  Judge judge(task, {});
  const Evaluation conflicted = judge.evaluate({task.baseline.text});
  ASSERT_THAT(conflicted.workloads.at(0).hotspots, testing::Not(testing::IsEmpty()));
  EXPECT_EQ(conflicted.workloads[0].hotspots[0].message, "bank conflicts: 32.0 times the fewest wavefronts");
  EXPECT_EQ(conflicted.workloads[0].hotspots[0].line, 16);
  EXPECT_TRUE(
      judge.evaluate({edited(task.baseline.text, "[TILE][TILE]", "[TILE][TILE + 1]")}).speedup.value().is_gain());
}

TEST(Speedup, AMeasuredGainInsideTheNoiseIsNone) {
  int false_gains = 0;
  for (std::uint64_t seed = 0; seed < 400; ++seed) false_gains += measured_speedup(1, seed).is_gain() ? 1 : 0;
  EXPECT_LE(false_gains, 10);
  EXPECT_TRUE(measured_speedup(1.03, 1).is_gain());
  EXPECT_NEAR(measured_speedup(2, 1).ratio, 2, 0.02);
}

TEST(Speedup, WeighsTheWorkloads) {
  const Speedup speedup = speedup_over_baseline({{.weight = 3, .time = Modelled{1}, .baseline_time = Modelled{16}},
                                                 {.weight = 1, .time = Modelled{5}, .baseline_time = Modelled{5}}});
  EXPECT_NEAR(speedup.ratio, 8, 1e-9);
  EXPECT_FALSE(speedup_over_baseline({{.time = Modelled{100}, .baseline_time = Modelled{102}}}).is_gain());
}

}  // namespace
}  // namespace warpsmith::measure_test
