// The time of `warpsmith verify` over that of `nvcc -c` on the same file, in one run. docs/compiling.md has the
// results.
//
// Times are CPU seconds of a command and all that it starts, so a second core flatters nothing. "Cold" starts from an
// empty $WARPSMITH_HOME: it builds the stand-in runtime, the precompiled headers, the file and the reference, and runs
// every case. Only the system's page cache is warm, as it is for nvcc. Each further candidate is a new command.

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>

#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/process.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/toolkit.hpp"

namespace warpsmith {
namespace {

constexpr const char* definition = R"toml(format = 1
reference = "reference.cu"
call = "scale(x, y, n)"
[axes]
n = { min = 1, max = 65536 }
[tensors]
x = { shape = ["n"] }
y = { shape = ["n"], role = "out" }
[[workloads]]
n = 65536
)toml";

struct Kind {
  const char* name;
  const char* includes;
  const char* use;
};

const std::vector<Kind> kinds{
    {"plain", "", ""},
    {"mma", "#include <cuda_fp8.h>\n#include <mma.h>\n", "static_assert(sizeof(__nv_fp8_e4m3) == 1);"},
    {"groups", "#include <cooperative_groups.h>\n#include <cuda/pipeline>\n",
     "cooperative_groups::this_thread_block().sync();"},
    {"cub", "#include <cub/cub.cuh>\n", "static_assert(sizeof(cub::BlockReduce<float, 256>::TempStorage) > 0);"},
};

std::string source_of(const Kind& kind) {
  return fmt::format(R"({}__global__ void scale_kernel(const float* x, float* y, int n) {{
  {}
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = 2 * x[i];
}}
void scale(const float* x, float* y, int n) {{ scale_kernel<<<(n + 255) / 256, 256>>>(x, y, n); }}
)",
                     kind.includes, kind.use);
}

double children_seconds() {
  while (wait(nullptr) > 0) {
  }
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  return seconds(usage.ru_utime) + seconds(usage.ru_stime);
}

double cpu_seconds(const Command& command, std::string_view expected = "") {
  const double before = children_seconds();
  const ProcessResult result = run_process(command, {.time_limit = Seconds(900)});
  if (result.status != 0 || !contains(result.output, expected)) {
    throw EnvironmentError(join(command.arguments, " ") + " failed:\n" + result.output + result.errors);
  }
  return children_seconds() - before;
}

void measure(const Kind& kind) {
  const TemporaryFolder scratch;
  const Path& folder = scratch.path();
  const std::string source = source_of(kind);
  write_file(folder / "task.toml", definition);
  write_file(folder / "kernel.cu", source);
  write_file(folder / "reference.cu", replace_all(source_of(kinds[0]), "float", "double"));
  write_file(folder / "new_kernel.cu", replace_all(source, "2 * x[i]", "\n      x[i] + x[i]"));
  write_file(folder / "new_launcher.cu", replace_all(source, "(n + 255) / 256, 256", "(n + 127) / 128, 128"));

  Environment environment = keyless_environment();
  environment.insert(environment.begin(), "WARPSMITH_HOME=" + (folder / "home").string());
  const auto verify = [&](const char* file) {
    const Path program = own_executable().parent_path() / "warpsmith";
    return cpu_seconds({{program, "verify", ".", file, "--device", "emulator", "--json"}, environment, folder},
                       "nvrtc");
  };
  const double nvcc = cpu_seconds({{toolkit().nvcc, "-arch=sm_90a", "-c", "kernel.cu"}, environment, folder});
  fmt::print("{:<8}{:>8.2f} s", kind.name, nvcc);
  for (const char* file : {"kernel.cu", "new_kernel.cu", "new_launcher.cu", "new_launcher.cu"}) {
    fmt::print("{:>13.2f}×", verify(file) / nvcc);
  }
  fmt::print("\n");
}

}  // namespace
}  // namespace warpsmith

int main(int argc, char** argv) {
  // So that the time of a process whose parent dies first is counted too.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  fmt::print("{:<8}{:>10}{:>14}{:>14}{:>14}{:>14}\n", "file", "nvcc -c", "cold", "new kernel", "new launcher",
             "cases alone");
  try {
    for (const warpsmith::Kind& kind : warpsmith::kinds) {
      if (argc == 1 || std::count(argv + 1, argv + argc, std::string_view(kind.name)) > 0) warpsmith::measure(kind);
    }
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 1;
  }
  return 0;
}
