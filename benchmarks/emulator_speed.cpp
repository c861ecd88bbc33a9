// Thread instructions a second on one core, for each kind of kernel: plain, with counters, and with race checks.

#include <benchmark/benchmark.h>

#include <iostream>

#include "harness/base/random.hpp"
#include "harness/compile/nvrtc.hpp"
#include "harness/emulator/emulator.hpp"

namespace warpsmith::emulator {
namespace {

constexpr const char* source = R"(
#define KERNEL(name, T) extern "C" __global__ void name(const T* a, const T* b, T* c, int n)
KERNEL(elementwise, float) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n * n) c[i] = 2 * a[i] + b[i];
}
KERNEL(stencil, float) {
  int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y, i = y * n + x;
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1) c[i] = 0.2f * (a[i] + a[i - 1] + a[i + 1] + a[i - n] + a[i + n]);
}
KERNEL(softmax, float) {
  a += blockIdx.x * n, c += blockIdx.x * n;
  float top = -1e30f, sum = 0;
  for (int i = threadIdx.x; i < n; i += 32) top = fmaxf(top, a[i]);
  for (int d = 16; d > 0; d /= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, d));
  for (int i = threadIdx.x; i < n; i += 32) sum += expf(a[i] - top);
  for (int d = 16; d > 0; d /= 2) sum += __shfl_xor_sync(~0u, sum, d);
  for (int i = threadIdx.x; i < n; i += 32) c[i] = expf(a[i] - top) / sum;
}
KERNEL(reduction, float) {
  __shared__ float part[256];
  part[threadIdx.x] = a[blockIdx.x * 256 + threadIdx.x];
  for (int d = blockDim.x / 2; d > 0; d /= 2) {
    __syncthreads();
    if (threadIdx.x < d) part[threadIdx.x] += part[threadIdx.x + d];
  }
  if (threadIdx.x == 0) atomicAdd(c, part[0]);
}
template <class T> __device__ void multiply(const T* a, const T* b, T* c, int n) {
  int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  T sum = 0;
  for (int k = 0; k < n; ++k) sum += a[y * n + k] * b[k * n + x];
  c[y * n + x] = sum;
}
KERNEL(naive_sgemm, float) { multiply(a, b, c, n); }
KERNEL(naive_dgemm, double) { multiply(a, b, c, n); }
KERNEL(tiled_sgemm, float) {
  __shared__ float as[16][16], bs[16][16];
  int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  float sum = 0;
  for (int k = 0; k < n; k += 16) {
    as[threadIdx.y][threadIdx.x] = a[y * n + k + threadIdx.x];
    bs[threadIdx.y][threadIdx.x] = b[(k + threadIdx.y) * n + x];
    __syncthreads();
    for (int i = 0; i < 16; ++i) sum += as[threadIdx.y][i] * bs[i][threadIdx.x];
    __syncthreads();
  }
  c[y * n + x] = sum;
}
KERNEL(one_lane_sum, double) {
  double sum = 0;
  for (int i = 0; i < n * n; ++i) sum += a[i];
  *c = sum;
}
)";

struct Workload {
  const char* name;
  const char* kernel;
  LaunchShape shape;
  int n;
  bool is_double = false;
};

constexpr auto workloads = std::to_array<Workload>({
    {"elementwise", "elementwise", {{4096}, {256}}, 1024},
    {"stencil", "stencil", {{64, 64}, {16, 16}}, 1024},
    {"softmax", "softmax", {{1024}, {32}}, 1024},
    {"reduction", "reduction", {{1024}, {256}}, 512},
    {"naive_sgemm", "naive_sgemm", {{8, 8}, {16, 16}}, 128},
    {"naive_dgemm", "naive_dgemm", {{8, 8}, {16, 16}}, 128, true},
    {"tiled_sgemm", "tiled_sgemm", {{16, 16}, {16, 16}}, 256},
    {"one_lane_sum", "one_lane_sum", {{1}, {1}}, 512, true},
    {"tiny_launch", "elementwise", {{1}, {32}}, 4},
});

template <class T>
Address upload_random(Emulator& device, std::size_t count) {
  Random random(count);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(random.bell());
  const Address address = device.allocate(count * sizeof(T), "tensor", sizeof(T));
  device.write(address, std::as_bytes(std::span(values)));
  return address;
}

template <class T>
Bytes bytes_of(const T& value) {
  const auto bytes = std::as_bytes(std::span(&value, 1));
  return {bytes.begin(), bytes.end()};
}

void measure(benchmark::State& state, const DeviceCode& code, const Workload& workload, const Settings& settings) {
  const std::unique_ptr<Emulator> device = make_emulator({});
  device->settings() = settings;
  const std::unique_ptr<Module> module = device->load(code);
  const KernelInfo kernel{.symbol = workload.kernel};
  const auto tensor = [&, count = static_cast<std::size_t>(workload.n) * workload.n] {
    return bytes_of(workload.is_double ? upload_random<double>(*device, count) : upload_random<float>(*device, count));
  };
  const Launch launch{module.get(), &kernel, workload.shape, {tensor(), tensor(), tensor(), bytes_of(workload.n)}};
  double instructions = 0;
  for ([[maybe_unused]] const auto iteration : state) {
    device->launch(launch);
    instructions += static_cast<double>(device->take_counters().front().total.thread_instructions);
  }
  state.counters["thread_instructions"] = benchmark::Counter(instructions, benchmark::Counter::kIsRate);
}

}  // namespace
}  // namespace warpsmith::emulator

int main(int argc, char** argv) {
  using namespace warpsmith;
  using namespace warpsmith::emulator;
  benchmark::Initialize(&argc, argv);
  const NvrtcOutput compiled = run_nvrtc({.source = source, .options = {"-arch=compute_90", "-lineinfo"}});
  if (!compiled.succeeded) {
    std::cerr << compiled.log;
    return 1;
  }
  const DeviceCode code{.ptx = compiled.ptx};
  const std::array<std::pair<const char*, Settings>, 4> modes{{{"/plain", {}},
                                                               {"/count", {.count = true}},
                                                               {"/races", {.check_races = true}},
                                                               {"/portable", {.portable = true}}}};
  for (const Workload& workload : workloads) {
    for (const auto& [suffix, settings] : modes) {
      benchmark::RegisterBenchmark((std::string(workload.name) + suffix).c_str(), measure, code, workload, settings)
          ->Unit(benchmark::kMicrosecond);
    }
  }
  benchmark::RunSpecifiedBenchmarks();
}
