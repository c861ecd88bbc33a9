#include "tests/support/scratch_task.hpp"

#include <stdexcept>

#include "harness/base/text.hpp"

namespace warpsmith {

const std::string scale_definition = R"toml(format = 1
reference = "reference.cu"
call = "scale(x, y, n, factor)"
[axes]
n = { min = 1, max = 100000 }
[tensors]
x = { shape = ["n"] }
y = { shape = ["n"], role = "out" }
[scalars]
factor = { range = [0.5, 2.0] }
[[workloads]]
n = 65536
)toml";

const std::string scale_kernel = R"(constexpr int BLOCK = 256;
__global__ void scale_kernel(const float* x, float* y, int n, float factor) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < n) y[i] = factor * x[i];
}
void scale(const float* x, float* y, int n, float factor) {
  scale_kernel<<<(n + BLOCK - 1) / BLOCK, BLOCK>>>(x, y, n, factor);
}
)";

const std::string scale_reference = replace_all(scale_kernel, "float", "double");

ScratchTask::ScratchTask(const std::string& definition, const std::string& kernel, const std::string& reference) {
  write_file(file(), definition);
  write_file(folder() / "kernel.cu", kernel);
  write_file(folder() / "reference.cu", reference);
}

std::string edited(const std::string& text, const std::string& from, const std::string& to) {
  if (!contains(text, from)) throw std::logic_error("the test edits text that is not there: " + from);
  return replace_all(text, from, to);
}

}  // namespace warpsmith
