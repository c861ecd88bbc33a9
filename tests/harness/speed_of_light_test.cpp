#include "harness/measure/speed_of_light.hpp"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "harness/evaluation_json.hpp"
#include "harness/task/task_file.hpp"
#include "harness/verify/bench.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::speed_of_light_test {
namespace {

enum Method { gather, naive_attention, naive_softmax, distances, first_column };

constexpr const char* definition = R"toml(format = 1
call = "run(a, b, table, index, y, n, d, method)"
[axes]
method = { min = 0, max = 4 }
n = { min = 1, max = 65536 }
d = { min = 1, max = 1024 }
entries = { min = 1, max = 1000000 }
[tensors]
a = { shape = ["n", "d"], range = [-1.0, 1.0] }
b = { shape = ["n", "d"], range = [-1.0, 1.0] }
table = { shape = ["entries", "d"] }
index = { shape = ["n"], dtype = "i32", range = [0, "entries - 1"] }
y = { shape = ["n", "d"], role = "out" }
[[workloads]]
method = 0
n = 1
d = 1
entries = 1
)toml";

constexpr const char* source = R"(
__global__ void each(const float* a, const float* b, const float* table, const int* index, float* y, int n, int d,
                     int method) {
  const int i = blockIdx.x * 64 + threadIdx.x, row = i / d, col = i % d;
  if (row >= n) return;
  float sum = 0, total = 0;
  if (method == 0) y[i] = table[index[row] * d + col];
  if (method == 1) {
    for (int j = 0; j < n; ++j) {
      float score = 0;
      for (int k = 0; k < d; ++k) score += a[row * d + k] * b[j * d + k];
      const float weight = expf(score);
      total += weight;
      sum += weight * b[j * d + col];
    }
    y[i] = sum / total;
  }
  if (method == 2) {
    for (int k = 0; k < d; ++k) total += exp(double(a[row * d + k]));
    y[i] = exp(double(a[i])) / total;
  }
  if (method == 3) {
    for (int j = 0; j < n; ++j) sum += (a[i] - b[j * d + col]) * (a[i] - b[j * d + col]);
    y[i] = sum;
  }
  if (method == 4) y[i] = a[row * d];
}
void run(const float* a, const float* b, const float* table, const int* index, float* y, int n, int d, int method) {
  each<<<(n * d + 63) / 64, 64>>>(a, b, table, index, y, n, d, method);
}
)";

NeededWork work_of(Method method, std::int64_t n, std::int64_t d, std::int64_t entries = 1) {
  static const ScratchTask scratch(definition, source, "");
  static Bench bench(load_task(scratch.file()), {});
  return needed_work(bench, {{"method", method}, {"n", n}, {"d", d}, {"entries", entries}});
}

TEST(NeededWork, CountsOnlyTheRowsThatAGatherMeets) {
  constexpr double n = 4096;
  constexpr double row_bytes = 256 * 4;
  const auto rows_read = [&](std::int64_t entries) {
    return (work_of(gather, n, 256, entries).bytes - n * row_bytes - n * 4) / row_bytes;
  };
  EXPECT_NEAR(rows_read(1'000'000) / n, 0.95, 0.05);
  EXPECT_NEAR(rows_read(4096) / n, 0.6, 0.04) << "random indices repeat, and meet 63% of the rows";
  EXPECT_NEAR(rows_read(16), 15, 1);
}

TEST(NeededWork, CountsAnElementThatManyReadOnce) { EXPECT_EQ(work_of(first_column, 4096, 512).bytes, 4 * 4096 * 513); }

TEST(NeededWork, LeavesOutWhatAProgramRecomputes) {
  const NeededWork work = work_of(naive_attention, 512, 64);
  EXPECT_NEAR(work.matrix_flops / (4.0 * 512 * 512 * 64), 0.96, 0.06) << "the program does 33 times as much";
  EXPECT_LT(work.other_flops, 12.0 * 512 * 512);
  EXPECT_EQ(work.bytes, 3 * 4 * 512 * 64);
  EXPECT_EQ(work.counted_from, "baseline");
}

TEST(NeededWork, DoesNotCountTheInsideOfAMathsFunction) {
  const NeededWork work = work_of(naive_softmax, 1024, 256);
  EXPECT_NEAR((work.matrix_flops + work.other_flops) / (1024 * 256), 7, 4) << "exp alone takes 30 in double";
}

TEST(NeededWork, TellsProductsThatTensorCoresCannotDo) {
  const NeededWork work = work_of(distances, 2048, 4);
  EXPECT_EQ(work.matrix_flops, 0);
  EXPECT_NEAR(work.other_flops / (3.0 * 2048 * 2048 * 4), 0.97, 0.031);
}

WorkloadProfile bound_for(const Task& task, const NeededWork& work, const char* device = "h100") {
  WorkloadProfile profile;
  set_speed_of_light(profile, task, load_device_spec(device), work);
  return profile;
}

TEST(SpeedOfLight, TakesTheFastestUnitThatTheTaskAllows) {
  const NeededWork products{.matrix_flops = 1e12};
  Task task{.tensors = {{.dtype = DType::f64}, {.dtype = DType::i32}}};
  EXPECT_EQ(bound_for(task, products).roofline.unit, "tensor fp64");
  EXPECT_EQ(bound_for(task, {.other_flops = 1e12}).roofline.peak_tflops, 33.5);
  task.tensors[0].dtype = DType::f32;
  EXPECT_NEAR(bound_for(task, products).speed_of_light_us, 1e6 / 66.9, 5);
  EXPECT_NEAR(bound_for(task, products).roofline.split_precision_us.value(), 3e6 / 495, 5);
  EXPECT_FALSE(bound_for(task, {.other_flops = 1e12}).roofline.split_precision_us);
  task.precision = FloatFormat::tf32;
  EXPECT_EQ(bound_for(task, products).roofline.peak_tflops, 495);
  EXPECT_EQ(bound_for(task, {.matrix_flops = 1e12, .other_flops = 1e12}).roofline.unit, "fp32");
  task.tensors[0].dtype = DType::f8e4m3;
  EXPECT_EQ(bound_for(task, products).roofline.peak_tflops, 1979);
  EXPECT_EQ(bound_for(task, products, "a100").roofline.peak_tflops, 312);
  task = {.tensors = {{.dtype = DType::f16}, {.dtype = DType::i8}}};
  EXPECT_EQ(bound_for(task, products).roofline.unit, "tensor fp16");
  task.tensors[0].dtype = DType::i8;
  EXPECT_EQ(bound_for(task, products).roofline.unit, "tensor int8");
  task.tensors.push_back({.shape = {{"64"}}, .dtype = DType::bf16});
  EXPECT_EQ(bound_for(task, products).roofline.unit, "tensor fp16");
}

TEST(SpeedOfLight, LetsAWarmCacheHoldWhatItCan) {
  const DeviceSpec h100 = load_device_spec("h100");
  const double l2_bytes = h100.l2_mib * 0x1p20;
  const auto moving_us = [&](double bytes, bool cold) {
    return bound_for({.cold_cache = cold}, {.bytes = bytes}).speed_of_light_us - h100.launch_us;
  };
  EXPECT_NEAR(moving_us(l2_bytes, true), l2_bytes / h100.dram_gb_per_s / 1e3, 1e-6);
  EXPECT_NEAR(moving_us(l2_bytes, false), l2_bytes / h100.l2_gb_per_s / 1e3, 1e-6);
  EXPECT_NEAR(moving_us(10 * l2_bytes, false), moving_us(9 * l2_bytes, true), 1e-6);
}

TEST(SpeedOfLight, ScoresAndStopsASearch) {
  const auto at = [](double us, std::optional<double> split_us = {}) {
    return Evaluation{.workloads = {{.time = Modelled{us},
                                     .baseline_time = Modelled{30},
                                     .speed_of_light_us = 10,
                                     .roofline = {.split_precision_us = split_us}}}};
  };
  EXPECT_EQ(at(30).sol_score(), 0.5);
  EXPECT_EQ(at(10).sol_score(), 1);
  EXPECT_EQ(at(70).sol_score(), 0.25);
  EXPECT_TRUE(at(10.5).is_near_speed_of_light(0.92));
  EXPECT_FALSE(at(11).is_near_speed_of_light(0.92));
  EXPECT_FALSE(at(10.5, 4).is_near_speed_of_light(0.92));
  EXPECT_FALSE(at(5).is_near_speed_of_light(0.92)) << "a bound that was beaten says nothing";
  EXPECT_FALSE(Evaluation().is_near_speed_of_light(0.92));

  const Json stored = evaluation_to_json(at(20, 4));
  EXPECT_EQ(evaluation_from_json(stored).workloads.at(0).roofline.split_precision_us, 4);
  EXPECT_NEAR(stored.at("sol_score").get<double>(), 2.0 / 3, 1e-9);
}

}  // namespace
}  // namespace warpsmith::speed_of_light_test
