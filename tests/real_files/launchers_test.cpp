#include <fmt/core.h>
#include <gmock/gmock.h>

#include "harness/base/text.hpp"
#include "harness/compile/compiler.hpp"
#include "harness/compile/other_files.hpp"
#include "harness/emulator/emulator.hpp"
#include "harness/launch/loaded_program.hpp"
#include "harness/task/task_file.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::launchers_test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

constexpr std::size_t count = 6;

std::string definition(const std::string& call, const std::string& tensor_keys = "") {
  return fmt::format(R"toml(format = 1
source = "main.cu"
call = "{0}"
[axes]
which = {{ min = 1, max = 100 }}
[tensors]
x = {{ shape = [2, 3]{1} }}
y = {{ shape = [2, 3], role = "out"{1} }}
[[workloads]]
which = 1
)toml",
                     call, tensor_keys);
}

const std::string twice = "__global__ void twice(const float* x, float* y) { y[threadIdx.x] = 2 * x[threadIdx.x]; }\n";

/// A file, built and called with x = 1, 2, ... 6.
class RealFile {
 public:
  RealFile(const std::string& task_text, const std::string& source) : scratch(task_text, "") {
    write_file(scratch.folder() / "main.cu", source);
  }

  /// The compiler's name and the warnings, or the finding.
  std::string build(Way way = Way::fast) {
    task_ = load_task(scratch.file());
    try {
      program_ = Compiler(task_, "sm_90a").compile(task_.baseline.text, way);
      return program_.compiler + join(program_.code.warnings, " ");
    } catch (const Rejection& rejection) {
      return std::string(name_of(rejection.finding.verdict)) + ": " + rejection.finding.message;
    }
  }

  /// y, and how many of the last call's steps are copies; or the finding.
  [[nodiscard]] std::string call(int which, int times = 1) const {
    const auto emulated = emulator::make_emulator(load_device_spec("h100"));
    Device& device = *emulated;
    std::array<float, count> values{1, 2, 3, 4, 5, 6};
    const Buffer x(device, sizeof values, "x", sizeof(float));
    const Buffer y(device, sizeof values, "y", sizeof(float));
    device.write(x.extent().address, std::as_bytes(std::span(values)));
    const std::array addresses{x.extent().address, y.extent().address};
    CallArguments arguments{call_words(task_, Precision::declared, {{"which", which}}, addresses, {}),
                            {x.extent(), y.extent()}};
    if (task_.tensors[0].is_on_host) arguments.host_tensors = arguments.tensors;
    try {
      LoadedProgram loaded(program_, device);
      LaunchPlan plan;
      while (times-- > 0) plan = loaded.call(arguments);
      device.read(y.extent().address, std::as_writable_bytes(std::span(values)));
      std::string text;
      for (const float value : values) text += fmt::format("{} ", value);
      const auto is_copy = [](const Step& step) { return std::holds_alternative<Copy>(step.operation); };
      return text + fmt::format("by {} copies", std::ranges::count_if(plan.steps, is_copy));
    } catch (const Rejection& rejection) {
      return std::string(name_of(rejection.finding.verdict)) + ": " + rejection.finding.message;
    }
  }

  ScratchTask scratch;

 private:
  Task task_;
  Program program_;
};

const std::string extension = R"(#include <torch/extension.h>
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAGuard.h>
template <class T>
__global__ void square(const torch::PackedTensorAccessor32<T, 2, torch::RestrictPtrTraits> x, T* y) {
  const T value = x[blockIdx.x][threadIdx.x];
  y[blockIdx.x * x.size(1) + threadIdx.x] = value > T(0) ? value * value + 1 : -value;
}
torch::Tensor squared(const torch::Tensor& x) {
  TORCH_CHECK(x.is_cuda() && x.dim() == 2, "x has the shape ", x.sizes());
  const at::cuda::OptionalCUDAGuard guard(device_of(x));
  auto y = torch::empty({x.size(0), x.size(1)}, x.options());
  AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "square", ([&] {
    square<scalar_t><<<x.size(0), x.size(-1), 0, at::cuda::getCurrentCUDAStream()>>>(
        x.packed_accessor32<scalar_t, 2, torch::RestrictPtrTraits>(), y.data_ptr<scalar_t>());
  }));
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return y;
}
torch::Tensor forward(torch::Tensor& x, int which) {
  switch (which) {
    case 1: return squared(x);
    case 2: return squared(squared(x));
    case 3: return squared(x.to(torch::kHalf).t()).to(x.dtype()).view({2, -1});
    case 4: return torch::full({2, 3}, x[1][2].item<float>()).to(x.device());
    case 5: return squared(x.flatten());
    case 6: return x.slice(1, 1);
    default: return torch::zeros({x.data_ptr<int>()[0]});
  }
}
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward, py::arg("x"), py::arg("which") = 1); }
TORCH_LIBRARY_IMPL(mine, CUDA, m) { m.impl("forward", &forward); }
)";

TEST(RealFiles, AnExtensionRunsWithoutPyTorchBothWays) {
  RealFile file(definition("y = forward(x, which)"), extension);
  for (const Way way : {Way::fast, Way::faithful}) {
    ASSERT_EQ(file.build(way), way == Way::fast ? "nvrtc" : "nvcc");
    EXPECT_EQ(file.call(1), "2 5 10 17 26 37 by 0 copies");
    EXPECT_THAT(file.call(2), StartsWith("5 26 101 290 677 1370 "));
    EXPECT_EQ(file.call(2, 2), "5 26 101 290 677 1370 by 0 copies");
    EXPECT_THAT(file.call(3), StartsWith("2 17 5 26 10 37 "));
    EXPECT_THAT(file.call(4), StartsWith("6 6 6 6 6 6 "));
    EXPECT_THAT(file.call(5), AllOf(StartsWith("launch_error"), HasSubstr("x has the shape [6]")));
    EXPECT_THAT(file.call(6), HasSubstr("returns a tensor of shape [2, 2] and dtype f32"));
    EXPECT_THAT(file.call(7), HasSubstr("expected dtype i32 but found f32"));
  }
}

TEST(RealFiles, ALauncherMayTakeHostPointersIfTheTaskSaysSo) {
  const std::string source = twice + R"(void run(const float* x, float* y, int which) {
  float* on_device;
  cudaMalloc(&on_device, 48);
  cudaMemcpy(on_device, x, 24, cudaMemcpyHostToDevice);
  twice<<<1, 6>>>(on_device, on_device + 6);
  cudaThreadSynchronize();
  cudaMemcpy(y, on_device + 6, 24, cudaMemcpyDeviceToHost);
  cudaFree(on_device);
  if (which == 2) y[2] = y[5] + x[0];
})";
  RealFile file(definition("run(x, y, which)", ", host = true"), source);
  ASSERT_THAT(file.build(), StartsWith("nvrtc"));
  EXPECT_EQ(file.call(1), "2 4 6 8 10 12 by 2 copies");
  EXPECT_EQ(file.call(2, 2), "2 4 13 8 10 12 by 2 copies");
  RealFile unmarked(definition("run(x, y, which)"), source);
  ASSERT_THAT(unmarked.build(), StartsWith("nvrtc"));
  EXPECT_THAT(unmarked.call(1), AllOf(StartsWith("launch_error"), HasSubstr("host = true")));
}

TEST(RealFiles, AMissingHeaderMattersOnlyIfTheCallNeedsIt) {
  const std::string source = "#include \"timer.h\"\n#include <thrust/sort.h>\nusing namespace timing;\n" + twice +
                             "Timer all;\nint main() { Timer timer; thrust::sort(timer); }\n";
  RealFile file(definition("twice<<<1, 6>>>(x, y)"), source);
  ASSERT_THAT(file.build(), AllOf(StartsWith("nvrtc"), HasSubstr("timer.h: No such file")));
  EXPECT_EQ(file.call(1), "2 4 6 8 10 12 by 0 copies");

  RealFile needy(definition("twice<<<1, 6>>>(x, y)"), "#include <util/two.h>\n" + edited(twice, "2 *", "TWO *"));
  write_file(needy.scratch.folder() / "../.git/HEAD", "");
  write_file(needy.scratch.folder() / "../common/util/two.h", "#define TWO 2");
  EXPECT_THAT(needy.build(), AllOf(StartsWith("compile_error"), HasSubstr("\"TWO\" is undefined"),
                                   testing::ContainsRegex("pass -I '.*/common'")));
}

TEST(RealFiles, ALibraryInABranchThatIsNotTakenDoesNoHarm) {
  RealFile file(definition("run(x, y, which)"), R"(#include "kernel.cu"
extern "C" int cublasSscal_v2(float*);
void run(const float* x, float* y, int which) {
  if (which == 2) cublasSscal_v2(y);
  twice<<<1, 6>>>(x, y);
})");
  write_file(file.scratch.folder() / "kernel.cu", twice);
  ASSERT_EQ(file.build(), "nvcc");
  EXPECT_EQ(file.call(1), "2 4 6 8 10 12 by 0 copies");
  EXPECT_EQ(file.call(2), "unsupported: the harness does not provide cublasSscal_v2");
}

TEST(RealFiles, AFunctionInAnotherFileIsFoundBesideIt) {
  const std::string source = "void run(const float* x, float* y);\n";
  const std::string other = twice + "void run(const float* x, float* y) { twice<<<1, 6>>>(x, y); }\n";
  const ScratchTask scratch(edited(definition("run(x, y)"), "main.cu", "kernel.cu"), source, other + "int main() {}");
  EXPECT_EQ(other_files_needed(load_task(scratch.file())), "");
  write_file(scratch.folder() / "other.cu", other);
  EXPECT_EQ(other_files_needed(load_task(scratch.file())), "#include \"other.cu\"\n");
}

}  // namespace
}  // namespace warpsmith::launchers_test
