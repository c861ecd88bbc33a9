#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "harness/base/text.hpp"
#include "tests/cli/program_runner.hpp"
#include "tests/cli/released.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::configurations_test {
namespace {

constexpr const char* definition = R"toml(format = 1
call = "twice(x, y, n)"
reference = "reference.cu"
[axes]
n = { min = 1, max = 1073741824 }
[tensors]
x = { shape = ["n"] }
y = { shape = ["n"], role = "out" }
[[workloads]]
n = 262144
)toml";

constexpr const char* kernel = R"(#ifndef BLOCK
#define BLOCK 2
#endif
static_assert(BLOCK % 2 == 0, "odd");
__global__ void kernel(const float* x, float* y, int n) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < n) y[i] = 2 * x[i];
}
void twice(const float* x, float* y, int n) { kernel<<<(n + BLOCK - 1) / BLOCK, BLOCK>>>(x, y, n); }
)";

class ConfigurationCommands : public testing::Test {
 protected:
  ProgramRunner program_;
  ScratchTask task_{definition, kernel, replace_all(kernel, "float", "double")};
};

TEST_F(ConfigurationCommands, ProfileModelsEachRowAtFullSizeAndVerifiesNone) {
  write_file(program_.folder() / "list.csv", "Block,time_ms\n32,9\n256,3\n2048,\n3,\n");
  const Json result = program_.json({"profile", task_.folder(), "--configs", "list.csv", "--csv", "out.csv", "--set",
                                     "n=1073741824", "--device", "emulator:h100"});
  EXPECT_EQ(result.at("verified"), false);
  expect_released_fields("profile --configs", result);
  EXPECT_FALSE(contains(result.dump(), "correct"));
  const Json& rows = result.at("configurations");
  EXPECT_GT(rows[0].at("time_us"), 2 * rows[1].at("time_us").get<double>());
  EXPECT_NEAR(rows[1].at("time_us").get<double>() * 3352e3 / (8.0 * (1 << 30)), 1.25, 0.2);
  EXPECT_EQ(rows[1].at("workloads")[0].at("counters").at("global_load_requests"), 1 << 25);
  EXPECT_EQ(rows[2].at("status"), "launch_error");
  EXPECT_EQ(rows[3].at("status"), "compile_error");
  EXPECT_EQ(rows[3].at("feasible"), false);
  const std::string table = read_file(program_.folder() / "out.csv");
  EXPECT_TRUE(table.starts_with("Block,time_ms,modelled_status,modelled_time_us,")) << table;
  EXPECT_PRED2(contains, table, "\n256,3,ok,");

  write_file(task_.folder() / "kernel.cu", "__constant__ float factor;\n" + edited(kernel, "2 * x", "factor * x"));
  const Json unset = program_.json({"profile", task_.folder(), "--unverified"});
  EXPECT_EQ(unset.at("status"), "ok");
  EXPECT_PRED2(contains, unset.at("warnings").dump(), "only zeros in `factor`");

  const std::string typo =
      program_.json({"profile", task_.folder(), "--space", "BLOKC=1,2"}, 2).at("error").at("message");
  EXPECT_PRED2(contains, typo, "never mention `BLOKC`");
}

TEST_F(ConfigurationCommands, OptimizeTriesTheSpaceAndNothingElse) {
  // Other tests have nvcc build these two files too, so they come from the cache.
  const ScratchTask scale(scale_definition, edited(scale_kernel, "256", "2"));
  const Json result =
      program_.json({"optimize", scale.folder(), "--space", "BLOCK=2048,256", "--set", "n=8192", "-o", "out.cu"});
  EXPECT_GT(result.at("speedup"), 1.2);
  EXPECT_EQ(result.at("tunings"), 2);
  EXPECT_EQ(result.at("outcomes").at("rejected"), 1);
  EXPECT_EQ(read_file(program_.folder() / "out.cu"), scale_kernel);
}

}  // namespace
}  // namespace warpsmith::configurations_test
