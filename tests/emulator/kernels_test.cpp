#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "harness/base/random.hpp"
#include "tests/emulator/rig.hpp"

namespace warpsmith::emulator::kernels_test {
namespace {

const Compiled& kernels() {
  static const Compiled compiled = compile(R"(
KERNEL saxpy(float a, const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}
KERNEL gemm(const float* a, const float* b, float* c, int n) {
  __shared__ float as[16][16], bs[16][16];
  int row = blockIdx.y * 16 + threadIdx.y, col = blockIdx.x * 16 + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < n; k += 16) {
    as[threadIdx.y][threadIdx.x] = row < n && k + threadIdx.x < n ? a[row * n + k + threadIdx.x] : 0;
    bs[threadIdx.y][threadIdx.x] = col < n && k + threadIdx.y < n ? b[(k + threadIdx.y) * n + col] : 0;
    __syncthreads();
    for (int i = 0; i < 16; ++i) sum += as[threadIdx.y][i] * bs[i][threadIdx.x];
    __syncthreads();
  }
  if (row < n && col < n) c[row * n + col] = sum;
}
KERNEL softmax(const float* x, float* y, int cols) {
  x += blockIdx.x * cols, y += blockIdx.x * cols;
  float top = -1e30f, sum = 0;
  for (int i = threadIdx.x; i < cols; i += 32) top = fmaxf(top, x[i]);
  for (int d = 16; d > 0; d /= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, d));
  for (int i = threadIdx.x; i < cols; i += 32) sum += expf(x[i] - top);
  for (int d = 16; d > 0; d /= 2) sum += __shfl_xor_sync(~0u, sum, d);
  for (int i = threadIdx.x; i < cols; i += 32) y[i] = expf(x[i] - top) / sum;
}
KERNEL histogram(const unsigned char* x, int* bins, int n) {
  extern __shared__ int own[];
  for (int i = threadIdx.x; i < 256; i += blockDim.x) own[i] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) atomicAdd(&own[x[i]], 1);
  __syncthreads();
  for (int i = threadIdx.x; i < 256; i += blockDim.x) atomicAdd(&bins[i], own[i]);
}
KERNEL coordinates(int* out) {
  int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  int i = block * blockDim.x * blockDim.y * blockDim.z + thread;
  out[i] += i;
}
__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
KERNEL recursion(int* out) { out[threadIdx.x] = fibonacci(threadIdx.x % 12); }
__device__ int next(int x) { return x + 1; }
__device__ int twice(int x) { return 2 * x; }
__device__ int (*steps[2])(int) = {next, twice};
KERNEL indirect(int* out) { out[threadIdx.x] = steps[threadIdx.x % 2](10); }
__device__ int table[4] = {10, 20, 30};
__device__ int* second = table + 1;
struct __attribute__((packed)) Packed { char tag; int* third; };
__device__ Packed packed = {7, table + 2};
__constant__ short weights[3] = {-1, 2, 3};
KERNEL variables(int* out) {
  out[0] = *second, out[1] = *packed.third, out[2] = weights[out[2]], out[3] = ++table[3];
}
struct Mixed { signed char small; double wide; short list[5]; };
__device__ __noinline__ Mixed changed(Mixed m, int i) { m.list[i] += m.small; return m; }
KERNEL structure(Mixed m, double* out) { out[threadIdx.x] = changed(m, threadIdx.x).list[threadIdx.x] * m.wide; }
KERNEL in_place(const __grid_constant__ Mixed m, double* out) { out[threadIdx.x] = m.list[threadIdx.x]; }
__device__ __noinline__ void bump(int* p) { *p += 5; }
KERNEL generic(int* out) {
  __shared__ int shared[32];
  int t = threadIdx.x, local = 200;
  shared[t] = 100;
  int* p = t % 3 == 0 ? out + t : t % 3 == 1 ? shared + t : &local;
  bump(p);
  out[t] = *p;
}
KERNEL talk(int n) { printf("%d|%5.2f|%s|%llx|%c|%%|%-3u|\n", n, 1.5f, "text", 1ULL << 40, 'c', threadIdx.x); }
KERNEL insist(int n) {
  assert(n > threadIdx.x);  // assertion
}
KERNEL abandon() { __trap(); }
)");
  return compiled;
}

std::vector<float> random_floats(std::size_t count) {
  Random random(count);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random.bell());
  return values;
}

TEST(Kernels, ElementwiseWithATail) {
  Rig rig(kernels());
  const std::vector<float> x = random_floats(1000);
  const Address y = rig.upload(std::vector<float>(1000, 1));
  rig.run("saxpy", shape(4, 256), 2.5F, rig.upload(x), y, 1000);
  const std::vector<float> result = rig.download<float>(y, 1000);
  for (std::size_t i = 0; i < x.size(); ++i) ASSERT_EQ(result[i], std::fma(2.5F, x[i], 1.0F)) << i;
}

TEST(Kernels, TiledGemmIsExactOnBothPathsAndAnyThreads) {
  constexpr std::size_t n = 83;
  const std::vector<float> a = random_floats(n * n);
  const std::vector<float> b = random_floats(n * n + 1);
  std::vector<float> expected(n * n);
  for (std::size_t i = 0; i < n * n; ++i) {
    for (std::size_t k = 0; k < n; ++k) expected[i] = std::fma(a[i / n * n + k], b[k * n + i % n], expected[i]);
  }
  for (const Settings& settings : {Settings{}, Settings{.threads = 3}, Settings{.portable = true}}) {
    Rig rig(kernels(), settings);
    const Address c = rig.zeros<float>(n * n);
    rig.run("gemm", {{6, 6}, {16, 16}}, rig.upload(a), rig.upload(b), c, int{n});
    EXPECT_EQ(rig.download<float>(c, n * n), expected);
  }
}

TEST(Kernels, SoftmaxWithShuffles) {
  Rig rig(kernels());
  const std::vector<float> x = random_floats(77);
  const Address y = rig.zeros<float>(77);
  rig.run("softmax", shape(1, 32), rig.upload(x), y, 77);
  double sum = 0;
  for (const double value : x) sum += std::exp(value);
  const std::vector<float> result = rig.download<float>(y, 77);
  for (std::size_t i = 0; i < x.size(); ++i) EXPECT_NEAR(result[i] * sum / std::exp(double{x[i]}), 1, 1e-6);
}

TEST(Kernels, HistogramInDynamicSharedMemory) {
  Rig rig(kernels());
  Random random(1);
  std::vector<std::uint8_t> x(5000);
  std::vector<int> expected(256);
  for (std::uint8_t& value : x) ++expected[value = static_cast<std::uint8_t>(random.bits())];
  const Address bins = rig.zeros<int>(256);
  rig.run("histogram", shape(3, 100, 1024), rig.upload(x), bins, 5000);
  EXPECT_EQ(rig.download<int>(bins, 256), expected);
}

TEST(Kernels, EveryThreadOfAThreeDimensionalLaunchRunsOnce) {
  Rig rig(kernels());
  std::vector<int> expected(std::size_t{24} * 105);
  std::iota(expected.begin(), expected.end(), 0);
  const Address out = rig.zeros<int>(expected.size());
  rig.run("coordinates", {{2, 3, 4}, {3, 5, 7}}, out);
  EXPECT_EQ(rig.download<int>(out, expected.size()), expected);
}

TEST(Kernels, ASampleOfBlocksIsSpreadFromFirstToLast) {
  Rig rig(kernels(), {.max_blocks = 3});
  const Address out = rig.zeros<int>(14);
  EXPECT_EQ(rig.run("coordinates", shape(7, 2), out).blocks_run, 3);
  EXPECT_EQ(rig.download<int>(out, 14), (std::vector{0, 1, 0, 0, 0, 0, 6, 7, 0, 0, 0, 0, 12, 13}));
}

TEST(Calls, DivergentRecursion) {
  Rig rig(kernels());
  const Address out = rig.zeros<int>(40);
  rig.run("recursion", shape(1, 40), out);
  EXPECT_EQ(rig.download<int>(out, 14), (std::vector{0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 0, 1}));
}

TEST(Calls, LanesCallDifferentPointers) {
  Rig rig(kernels());
  const Address out = rig.zeros<int>(3);
  rig.run("indirect", shape(1, 3), out);
  EXPECT_EQ(rig.download<int>(out, 3), (std::vector{11, 20, 11}));
}

TEST(Calls, StructuresPassByValue) {
  struct Mixed {
    signed char small;
    double wide;
    std::array<short, 5> list;
  };
  Rig rig(kernels());
  const Address out = rig.zeros<double>(5);
  const Mixed mixed{-3, 0.5, {1, 2, 3, 4, -5}};
  rig.run("structure", shape(1, 5), mixed, out);
  EXPECT_EQ(rig.download<double>(out, 5), (std::vector{-1.0, -0.5, 0.0, 0.5, -4.0}));
  rig.run("in_place", shape(1, 5), mixed, out);
  EXPECT_EQ(rig.download<double>(out, 5), (std::vector{1.0, 2.0, 3.0, 4.0, -5.0}));
}

TEST(Calls, OneGenericAccessReachesThreeSpaces) {
  Rig rig(kernels());
  const Address out = rig.zeros<int>(32);
  rig.run("generic", shape(1, 32), out);
  EXPECT_EQ(rig.download<int>(out, 6), (std::vector{5, 105, 205, 5, 105, 205}));
}

TEST(Variables, StartAsInitialisedAndKeepTheirValues) {
  Rig rig(kernels());
  const Address out = rig.zeros<int>(4);
  rig.run("variables", shape(1, 1), out);
  EXPECT_EQ(rig.download<int>(out, 4), (std::vector{20, 30, -1, 1}));

  const Extent weights = rig.module().variable("weights").value();
  EXPECT_EQ(weights.bytes, 6);
  rig.device().fill({weights, std::byte{1}});
  rig.device().fill({{out, 16}});
  rig.run("variables", shape(1, 1), out);
  EXPECT_EQ(rig.download<int>(out, 4), (std::vector{20, 30, 257, 2}));
  EXPECT_FALSE(rig.module().variable("absent"));
}

TEST(Builtins, PrintfFormatsEachLane) {
  Rig rig(kernels());
  rig.run("talk", shape(1, 2), -4);
  EXPECT_EQ(rig.device().take_printed(), "-4| 1.50|text|10000000000|c|%|0  |\n-4| 1.50|text|10000000000|c|%|1  |\n");
}

TEST(Builtins, AssertAndTrapEndTheLaunch) {
  Rig rig(kernels());
  EXPECT_EQ(summary(rig.judge("insist", shape(1, 40), 40)), "correct");
  const Finding finding = rig.judge("insist", shape(1, 40), 35);
  EXPECT_EQ(summary(finding),
            "launch_error: kernel `insist` fails the assertion `n > threadIdx.x`; block (0,0,0), thread (35,0,0)");
  EXPECT_EQ(finding.line, kernels().line_of("assertion"));
  EXPECT_EQ(rig.judge("abandon", shape(1, 1)).verdict, Verdict::launch_error);
}

TEST(Launches, ThatDoNotFitTheKernelAreRefused) {
  Rig rig(kernels());
  EXPECT_EQ(rig.judge("absent", shape(1, 1)).verdict, Verdict::launch_error);
  EXPECT_EQ(rig.judge("talk", shape(1, 1), 1.0).verdict, Verdict::launch_error);
  EXPECT_EQ(rig.judge("talk", shape(1, 1025), 1).verdict, Verdict::launch_error);
  EXPECT_EQ(rig.judge("talk", shape(0, 1), 1).verdict, Verdict::launch_error);
}

}  // namespace
}  // namespace warpsmith::emulator::kernels_test
