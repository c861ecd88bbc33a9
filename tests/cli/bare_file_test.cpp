#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/cli/program_runner.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::bare_file_test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

const std::string program = R"(#include <cstdio>
#include "tests/cli/released.hpp"
#define BLOCK 64
__global__ void reverse(const float* x, float* y, int n) {
  __shared__ float tile[BLOCK];
  tile[threadIdx.x] = x[blockIdx.x * BLOCK + threadIdx.x];
  __syncthreads();
  y[n - (blockIdx.x + 1) * BLOCK + threadIdx.x] = tile[BLOCK - 1 - threadIdx.x];
}

float *d_x, *d_y;

int main() {
  const int n = 2048;
  cudaMalloc(&d_x, n * sizeof(float));
  cudaMalloc(&d_y, n * sizeof(float));
  reverse<<<n / BLOCK, BLOCK>>>(d_x, d_y, n);
  puts("done");
}
)";

class BareFile : public testing::Test {
 protected:
  std::string write(const std::string& text) {
    write_file(runner_.folder() / "my café.cu", text);
    return "my café.cu";
  }

  [[nodiscard]] std::string error(std::vector<std::string> arguments, int status = 2) const {
    return runner_.json(std::move(arguments), status).at("error").at("message");
  }

  [[nodiscard]] bool has_task_file() const { return std::filesystem::exists(runner_.folder() / "task.toml"); }

  ProgramRunner runner_;
};

TEST_F(BareFile, IsProfiledAtItsOwnSizesAndOnlyInitWritesATaskFile) {
  const std::string file = write(program);
  const Json result = runner_.json({"profile", file});
  EXPECT_EQ(result.at("workloads").at(0).at("axes").at("n"), 2048);
  EXPECT_THAT(result.at("warnings").dump(), AllOf(HasSubstr("multiples of 64"), HasSubstr("lifted out of `main`")));
  EXPECT_FALSE(has_task_file());

  const Json written = runner_.json({"init", file});
  expect_released_fields("init", written);
  EXPECT_EQ(written.at("launcher"), "reverse");
  EXPECT_TRUE(has_task_file());
  EXPECT_THAT(error({"init", file}), HasSubstr("--force"));
  EXPECT_THAT(error({"verify", file, "--set", "n=100"}), HasSubstr("task.toml"));
}

TEST_F(BareFile, ARaceIsFoundAndItsCaseOutlivesTheFile) {
  const std::string file = write(edited(program, "  __syncthreads();\n", ""));
  const Json result = runner_.json({"verify", file}, 1);
  EXPECT_EQ(result.at("verdict"), "race");
  std::filesystem::remove(runner_.folder() / file);
  std::filesystem::remove_all(runner_.home() / "data/inferred");
  EXPECT_EQ(runner_.json({"replay", result.at("finding").at("replay")}, 1), result);
}

TEST_F(BareFile, AnOverrunThatGuessedValuesMayCauseIsNoVerdict) {
  const std::string file = write(R"(
__global__ void hop(const int* gap, const float* x, float* y) {
  const int i = threadIdx.x + blockIdx.x * 32;
  y[i] = x[gap[i] < 0 ? -1 : gridDim.x == 1 && gap[i] > 0 ? i + 100000 : i];
}
void run(const int* gap, const float* x, float* y, int n) { hop<<<n, 32>>>(gap, x, y); })");
  const Json result = runner_.json({"verify", file}, 3);
  EXPECT_EQ(result.at("verdict"), "unsupported");
  EXPECT_THAT(result.at("finding").at("message"), AllOf(HasSubstr("the values of `gap`"), HasSubstr("past the end")));
}

TEST_F(BareFile, WhatCannotBeWorkedOutSaysWhatToDo) {
  EXPECT_THAT(error({"verify", WARPSMITH_SOURCE_DIR "/tests/infer/launchers.cu"}),
              AllOf(HasSubstr("several launchers"), HasSubstr("gemm (line"), HasSubstr("--launcher axpy")));
  EXPECT_THAT(error({"init", write("int main() {}")}), HasSubstr("no `__global__` kernel"));
  EXPECT_THAT(error({"verify", write("int main() { far<<<1, 1>>>(); }")}), HasSubstr("`far`, which neither"));
  EXPECT_FALSE(has_task_file());
}

}  // namespace
}  // namespace warpsmith::bare_file_test
