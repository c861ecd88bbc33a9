#include <gmock/gmock.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "harness/base/text.hpp"
#include "harness/task/task_file.hpp"
#include "tests/cli/program_runner.hpp"
#include "tests/cli/released.hpp"
#include "tests/scripted_server/scripted_server.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::pytorch_test {
namespace {

using testing::HasSubstr;

const std::string softmax_problem = R"(import os
import torch
assert "MADE_UP_API_KEY" not in os.environ
class Model(torch.nn.Module):
    def forward(self, x):
        return torch.softmax(x, dim=1)
rows, cols = 8, 100
def get_inputs():
    return [torch.rand(rows, cols)]
def get_init_inputs():
    return []
)";

const std::string softmax_kernel = R"(__global__ void softmax(const float* x, float* y, int cols) {
  x += blockIdx.x * cols;
  float top = x[0], sum = 0;
  for (int i = 0; i < cols; ++i) top = fmaxf(top, x[i]);
  for (int i = 0; i < cols; ++i) sum += expf(x[i] - top);
  for (int i = threadIdx.x; i < cols; i += 32) y[blockIdx.x * cols + i] = expf(x[i] - top) / sum;
}
void launch(const float* x, float* y, int rows, int cols, cudaStream_t s) { softmax<<<rows, 32, 0, s>>>(x, y, cols); }
)";

class PyTorch : public testing::Test {
 protected:
  [[nodiscard]] std::string error_of(std::vector<std::string> arguments, int status = 2) const {
    return program_.json(std::move(arguments), status).at("error").at("message");
  }

  void write(const std::string& name, const std::string& text) const { write_file(program_.folder() / name, text); }

  ProgramRunner program_;
};

TEST_F(PyTorch, ATasksPythonRunsOnlyWhenAskedFor) {
  const std::string marking = "open('" + (program_.folder() / "ran").string() + "', 'w')\n";
  write("task/task.toml", edited(scale_definition, "reference.cu", "reference.py"));
  write("task/kernel.cu", scale_kernel);
  write("task/reference.py", marking);
  write("problem.py", marking + softmax_problem);
  EXPECT_THAT(error_of({"verify", "task"}), HasSubstr("pass --run-python"));
  EXPECT_THAT(error_of({"import", "problem.py"}), HasSubstr("pass --run-python"));
  EXPECT_FALSE(std::filesystem::exists(program_.folder() / "ran"));

  program_.environment.insert(program_.environment.begin(), "WARPSMITH_PYTHON=/no/such/python");
  EXPECT_THAT(error_of({"verify", "task", "--run-python"}, 3), HasSubstr("set WARPSMITH_PYTHON"));
}

TEST_F(PyTorch, AFolderOfDefinitionsImportsWithoutItAndOneFaultStopsNoOther) {
  const std::string definition = R"({"name": "twice", "axes": {"n": {"type": "var"}},
    "inputs": {"x": {"shape": ["n"], "dtype": "float16"}}, "outputs": {"y": {"shape": ["n"], "dtype": "float16"}},
    "reference": "def run(x): return 2 * x"})";
  write("set/bad/definition.json", edited(definition, "float16", "float4_e2m1"));
  write("set/café/definition.json", definition);
  write("set/café/workload.jsonl", R"({"axes": {"n": 300}})");
  const Json result = program_.json({"import", "set", "-o", "made"}, 1);
  EXPECT_EQ(result.at("imported"), 1);
  expect_released_fields("import", result);
  EXPECT_THAT(result.at("tasks").at(0).at("error").at("message").get<std::string>(), HasSubstr("float4_e2m1"));
  const Task task = load_task(program_.folder() / "made/café/task.toml");
  EXPECT_FALSE(task.has_kernel);
  EXPECT_EQ(describe(task.workloads.at(0).axes), "n=300");
  EXPECT_THAT(error_of({"import", "set/café", "-o", "made/café"}), HasSubstr("--force"));
}

TEST_F(PyTorch, AModelWritesTheFirstKernelAndOnlyACorrectFileIsExported) {
  write("task/task.toml", scale_definition);
  write("task/reference.cu", scale_reference);
  write("wrong.cu", edited(scale_kernel, "factor * ", ""));
  const ScriptedServer server([](const std::string&, const std::string& user) {
    const bool is_repair = contains(user, "wrong_result");
    return "```cuda\n" + (is_repair ? scale_kernel : edited(scale_kernel, "factor * ", "")) + "```\n";
  });
  const Json run = program_.json({"optimize", "task", "--model", "compatible/any", "--base-url", server.base_url(),
                                  "--max-candidates", "2", "--max-tunings", "0", "--jobs", "1"});
  EXPECT_EQ(read_file(run.at("first_kernel").get<std::string>()), scale_kernel);
  EXPECT_EQ(run.at("candidates"), 2);
  EXPECT_FALSE(std::filesystem::exists(program_.folder() / "task/kernel.cu"));

  EXPECT_EQ(program_.json({"export", "task", "wrong.cu", "-o", "op"}, 1).at("verdict"), "wrong_result");
  EXPECT_FALSE(std::filesystem::exists(program_.folder() / "op"));
  const Json exported = program_.json({"export", run.at("run"), "-o", "op"});
  expect_released_fields("export", exported);
  EXPECT_EQ(exported.at("evaluations").at(0).at("compiler"), "nvcc");
  EXPECT_THAT(read_file(program_.folder() / "op/task_kernel.cu"), testing::StartsWith(scale_kernel));
}

TEST_F(PyTorch, AnImportedProblemJudgesKernelsOnValuesThatKernelBenchNeverDraws) {
  const char* python = std::getenv("WARPSMITH_PYTHON");
  if (python == nullptr) GTEST_SKIP() << "set WARPSMITH_PYTHON to a Python that has PyTorch";
  program_.environment.insert(program_.environment.end(),
                              {std::string("WARPSMITH_PYTHON=") + python, "MADE_UP_API_KEY=made-up"});
  write("softmax.py", softmax_problem);
  write("right.cu", softmax_kernel);
  write("overflows.cu", edited(softmax_kernel, " - top", ""));
  const Json imported = program_.json({"import", "softmax.py", "--run-python"});
  EXPECT_EQ(imported.at("tasks").at(0).at("tried").at("outputs").at(0).at("finite"), true);
  EXPECT_EQ(program_.json({"verify", "softmax", "right.cu", "--run-python"}).at("oracle"), "reference");
  EXPECT_EQ(program_.json({"verify", "softmax", "overflows.cu", "--run-python"}, 1).at("verdict"), "wrong_result");
}

}  // namespace
}  // namespace warpsmith::pytorch_test
