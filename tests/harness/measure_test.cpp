#include <gmock/gmock.h>

#include "harness/base/random.hpp"
#include "harness/judge.hpp"
#include "harness/measure/profile.hpp"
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

TEST(Profile, SeesBankConflictsAndTheirCure) {
  const Task task = load_task(TaskRequest{find_task("transpose"), {}, {"rows=1024", "cols=1024"}});
  Judge judge(task, {});
  const Evaluation conflicted = judge.evaluate({task.baseline.text});
  ASSERT_THAT(conflicted.workloads.at(0).hotspots, testing::Not(testing::IsEmpty()));
  EXPECT_EQ(conflicted.workloads[0].hotspots[0].message, "bank conflicts: 32.0 times the fewest wavefronts");
  EXPECT_EQ(conflicted.workloads[0].hotspots[0].line, 16);
  const Evaluation padded = judge.evaluate({edited(task.baseline.text, "[TILE][TILE]", "[TILE][TILE + 1]")});
  EXPECT_NEAR(padded.speedup.value().ratio / conflicted.workloads[0].hotspots[0].gain, 1, 0.1);
  EXPECT_TRUE(padded.speedup->is_gain());
  EXPECT_EQ(padded.workloads[0].speed_of_light_us, conflicted.workloads[0].speed_of_light_us);
  EXPECT_EQ(padded.workloads[0].bytes, 8 << 20);
}

TEST(Speedup, OwesNothingToTheBaselinesFirstCall) {
  const std::string kernel = "__device__ float table[256];\n" + edited(scale_kernel, "  scale_kernel<<<", R"(
  static const float values[256] = {};
  static const cudaError_t once = cudaMemcpyToSymbol(table, values, sizeof values);
  scale_kernel<<<)");
  const ScratchTask scratch(scale_definition, kernel);
  const Evaluation renamed =
      Judge(load_task(TaskRequest{scratch.file()}), {}).evaluate({edited(kernel, "scale_kernel", "renamed")});
  EXPECT_EQ(renamed.speedup.value().ratio, 1);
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
