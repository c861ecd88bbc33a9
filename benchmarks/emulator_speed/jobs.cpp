#include "benchmarks/emulator_speed/jobs.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace warpsmith::speed {
namespace {

constexpr const char* cuda_macros = R"(
#define KERNEL(name, T) extern "C" __global__ void name(const float* a, const float* b, T* c, int n)
#define SHARED __shared__
#define SYNC __syncthreads()
#define TX int(threadIdx.x)
#define TY int(threadIdx.y)
#define BX int(blockIdx.x)
#define BY int(blockIdx.y)
)";

constexpr const char* opencl_macros = R"(
#define KERNEL(name, T) kernel void name(global const float* a, global const float* b, global T* c, int n)
#define SHARED local
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
#define TX (int)get_local_id(0)
#define TY (int)get_local_id(1)
#define BX (int)get_group_id(0)
#define BY (int)get_group_id(1)
#define atomicAdd atomic_add
#define expf exp
#define fmaxf fmax
)";

constexpr const char* kernels = R"(
KERNEL(elementwise, float) {
  int i = BX * 256 + TX;
  if (i < n * n) c[i] = 2 * a[i] + b[i];
}
KERNEL(stencil, float) {
  int x = BX * 32 + TX, y = BY * 8 + TY, i = y * n + x;
  bool is_inside = x > 0 && y > 0 && x < n - 1 && y < n - 1;
  c[i] = is_inside ? 0.2f * (a[i] + a[i - 1] + a[i + 1] + a[i - n] + a[i + n]) : a[i];
}
KERNEL(transpose, float) {
  SHARED float tile[32][33];
  for (int y = TY; y < 32; y += 8) tile[y][TX] = a[(BY * 32 + y) * n + BX * 32 + TX];
  SYNC;
  for (int y = TY; y < 32; y += 8) c[(BX * 32 + y) * n + BY * 32 + TX] = tile[TX][y];
}
KERNEL(row_sums, float) {
  SHARED float part[128];
  float sum = 0;
  for (int i = TX; i < n; i += 128) sum += a[BX * n + i];
  part[TX] = sum;
  for (int d = 64; d > 0; d /= 2) {
    SYNC;
    if (TX < d) part[TX] += part[TX + d];
  }
  if (TX == 0) c[BX] = part[0];
}
KERNEL(softmax, float) {
  SHARED float tops[128], sums[128];
  float top = -1e30f, sum = 0;
  for (int i = TX; i < n; i += 128) top = fmaxf(top, a[BX * n + i]);
  tops[TX] = top;
  for (int d = 64; d > 0; d /= 2) {
    SYNC;
    if (TX < d) tops[TX] = fmaxf(tops[TX], tops[TX + d]);
  }
  SYNC;
  for (int i = TX; i < n; i += 128) sum += c[BX * n + i] = expf(a[BX * n + i] - tops[0]);
  sums[TX] = sum;
  for (int d = 64; d > 0; d /= 2) {
    SYNC;
    if (TX < d) sums[TX] += sums[TX + d];
  }
  SYNC;
  for (int i = TX; i < n; i += 128) c[BX * n + i] /= sums[0];
}
KERNEL(histogram, int) {
  SHARED int bins[256];
  bins[TX] = 0;
  SYNC;
  for (int i = TX; i < 16 * n; i += 256) atomicAdd(&bins[(int)(a[BX * 16 * n + i] * 256)], 1);
  SYNC;
  atomicAdd(&c[TX], bins[TX]);
}
KERNEL(naive_sgemm, float) {
  int x = BX * 16 + TX, y = BY * 16 + TY;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[y * n + k] * b[k * n + x];
  c[y * n + x] = sum;
}
KERNEL(tiled_sgemm, float) {
  SHARED float as[16][16], bs[16][16];
  int x = BX * 16 + TX, y = BY * 16 + TY;
  float sum = 0;
  for (int k = 0; k < n; k += 16) {
    as[TY][TX] = a[y * n + k + TX];
    bs[TY][TX] = b[(k + TY) * n + x];
    SYNC;
    for (int i = 0; i < 16; ++i) sum += as[TY][i] * bs[i][TX];
    SYNC;
  }
  c[y * n + x] = sum;
}
)";

constexpr int bins = 256;

void elementwise(const float* a, const float* b, float* c, int n) {
  for (int i = 0; i < n * n; ++i) c[i] = 2 * a[i] + b[i];
}

void stencil(const float* a, const float* /*b*/, float* c, int n) {
  for (int y = 0, i = 0; y < n; ++y) {
    for (int x = 0; x < n; ++x, ++i) {
      const bool is_inside = x > 0 && y > 0 && x < n - 1 && y < n - 1;
      c[i] = is_inside ? 0.2F * (a[i] + a[i - 1] + a[i + 1] + a[i - n] + a[i + n]) : a[i];
    }
  }
}

void transpose(const float* a, const float* /*b*/, float* c, int n) {
  for (int y = 0; y < n; ++y) {
    for (int x = 0; x < n; ++x) c[y * n + x] = a[x * n + y];
  }
}

void row_sums(const float* a, const float* /*b*/, float* c, int n) {
  for (int y = 0; y < n; ++y) {
    float sum = 0;
    for (int x = 0; x < n; ++x) sum += a[y * n + x];
    c[y] = sum;
  }
}

void softmax(const float* a, const float* /*b*/, float* c, int n) {
  for (int y = 0; y < n; ++y, a += n, c += n) {
    const float top = *std::max_element(a, a + n);
    float sum = 0;
    for (int x = 0; x < n; ++x) sum += c[x] = std::exp(a[x] - top);
    for (int x = 0; x < n; ++x) c[x] /= sum;
  }
}

void histogram(const float* a, const float* /*b*/, float* c, int n) {
  std::array<int, bins> counts{};
  for (int i = 0; i < n * n; ++i) ++counts[static_cast<int>(a[i] * bins)];
  std::ranges::copy(counts, c);
}

void multiply(const float* a, const float* b, float* c, int n) {
  for (int y = 0; y < n; ++y) {
    for (int x = 0; x < n; ++x) {
      float sum = 0;
      for (int k = 0; k < n; ++k) sum += a[y * n + k] * b[k * n + x];
      c[y * n + x] = sum;
    }
  }
}

std::size_t square(std::size_t n) { return n * n; }
LaunchShape by_rows(std::uint32_t n) { return {{n}, {128}}; }
LaunchShape by_tiles(std::uint32_t n) { return {{n / 16, n / 16}, {16, 16}}; }

}  // namespace

std::span<const Job> jobs() {
  using N = std::uint32_t;
  static constexpr auto all = std::to_array<Job>({
      {"elementwise",
       [](N n) {
         return LaunchShape{{n * n / 256}, {256}};
       },
       square, elementwise, 1024, 512, true},
      {"stencil",
       [](N n) {
         return LaunchShape{{n / 32, n / 8}, {32, 8}};
       },
       square, stencil},
      {"transpose",
       [](N n) {
         return LaunchShape{{n / 32, n / 32}, {32, 8}};
       },
       square, transpose},
      {"row_sums", by_rows, [](std::size_t n) { return n; }, row_sums, 1024, 512},
      {"softmax", by_rows, square, softmax},
      {"histogram",
       [](N n) {
         return LaunchShape{{n / 16}, {bins}};
       },
       [](std::size_t) { return std::size_t{bins}; }, histogram, 1024, 512, false, true},
      {"naive_sgemm", by_tiles, square, multiply, 256, 96, true},
      {"tiled_sgemm", by_tiles, square, multiply, 256, 96, true},
  });
  return all;
}

std::string cuda_source() { return std::string(cuda_macros) + kernels; }
std::string opencl_source() { return std::string(opencl_macros) + kernels; }

}  // namespace warpsmith::speed
