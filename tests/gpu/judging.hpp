#pragma once

#include <gmock/gmock.h>

#include "harness/base/text.hpp"
#include "harness/judge.hpp"
#include "harness/task/task_file.hpp"
#include "tests/gpu/fake_gpu.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith {

/// The scale task with few cases and a small workload, since the fake emulates every sample.
inline const std::string quick_definition =
    edited(edited(scale_definition, "{ min = 1, max = 100000 }", "{ values = [37, 2048] }"), "65536", "2048");

inline const DeviceChoice first_card{.gpu = 0};

/// "verdict: message", or "correct".
inline std::string outcome(const Evaluation& evaluation) {
  return std::string(name_of(evaluation.verdict())) + (evaluation.finding ? ": " + evaluation.finding->message : "");
}

inline std::string warnings_of(const Evaluation& evaluation) { return join(evaluation.warnings, "\n"); }

/// The scale task with one rival, which is called Library.
class RivalTask : public ScratchTask {
 public:
  explicit RivalTask(const std::string& rival, const std::string& keys = "")
      : ScratchTask(quick_definition + "[rivals]\nLibrary = { source = \"rival.cu\"" + keys + " }\n") {
    write_file(folder() / "rival.cu", rival);
  }
};

/// One source, so that nvcc runs once, which WARPSMITH_TEST_RIVAL turns bad. It is slower than the baseline.
inline const std::string moody_rival = R"cu(#include <cstdlib>
#include <stdexcept>
#include <string>
__global__ void rival_kernel(const float* x, float* y, int n, float factor) {
  if (threadIdx.x == 0 && blockIdx.x < n) y[blockIdx.x] = factor * x[blockIdx.x];
}
void scale(const float* x, float* y, int n, float factor) {
  const std::string mood = getenv("WARPSMITH_TEST_RIVAL") ? getenv("WARPSMITH_TEST_RIVAL") : "";
  if (mood == "throws") throw std::runtime_error("no handle");
  if (mood == "exits") _Exit(9);
  rival_kernel<<<n, mood == "refused" ? 2048 : 1>>>(x, y, n, mood == "wrong" ? 3 : factor);
}
)cu";

}  // namespace warpsmith
