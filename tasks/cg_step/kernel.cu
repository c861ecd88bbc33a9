#include <cuda_runtime.h>

constexpr int BLOCK_SIZE = 256;
constexpr int MAX_BLOCKS = 1024;

// Places in `dots`.
enum { OLD_RR, PQ, NEW_RR, DOT_COUNT };

__device__ double quotient(double a, double b) { return b == 0.0 ? 0.0 : a / b; }

__global__ void laplacian_kernel(const double* p, double* q, int nx, int ny, int nz) {
  const int plane = nx * ny;
  const int i = blockIdx.x * BLOCK_SIZE + threadIdx.x;
  if (i >= plane * nz) return;
  const int x = i % nx;
  const int y = i / nx % ny;
  const int z = i / plane;
  const double around = (x > 0 ? p[i - 1] : 0.0) + (x < nx - 1 ? p[i + 1] : 0.0) + (y > 0 ? p[i - nx] : 0.0) +
                        (y < ny - 1 ? p[i + nx] : 0.0) + (z > 0 ? p[i - plane] : 0.0) +
                        (z < nz - 1 ? p[i + plane] : 0.0);
  q[i] = 6.0 * p[i] - around;
}

// Adds a . b to *total.
__global__ void dot_kernel(const double* a, const double* b, double* total, int n) {
  __shared__ double parts[BLOCK_SIZE / 32];
  double sum = 0.0;
  for (int i = blockIdx.x * BLOCK_SIZE + threadIdx.x; i < n; i += gridDim.x * BLOCK_SIZE) sum += a[i] * b[i];
  for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_xor_sync(0xffffffff, sum, offset);
  if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x > 0) return;
  for (int warp = 1; warp < BLOCK_SIZE / 32; ++warp) sum += parts[warp];
  atomicAdd(total, sum);
}

__global__ void advance_kernel(double* x, double* r, const double* p, const double* q, const double* dots, int n) {
  const int i = blockIdx.x * BLOCK_SIZE + threadIdx.x;
  if (i >= n) return;
  const double alpha = quotient(dots[OLD_RR], dots[PQ]);
  x[i] += alpha * p[i];
  r[i] -= alpha * q[i];
}

__global__ void direction_kernel(const double* r, double* p, const double* dots, double* residual, int n) {
  const int i = blockIdx.x * BLOCK_SIZE + threadIdx.x;
  if (i >= n) return;
  p[i] = r[i] + quotient(dots[NEW_RR], dots[OLD_RR]) * p[i];
  if (i == 0) *residual = dots[NEW_RR];
}

void cg_step(double* x, double* r, double* p, double* q, double* dots, double* residual, int nx, int ny, int nz,
             cudaStream_t stream) {
  const int n = nx * ny * nz;
  const int blocks = (n + BLOCK_SIZE - 1) / BLOCK_SIZE;
  const int dot_blocks = min(blocks, MAX_BLOCKS);
  cudaMemsetAsync(dots, 0, DOT_COUNT * sizeof(double), stream);
  dot_kernel<<<dot_blocks, BLOCK_SIZE, 0, stream>>>(r, r, dots + OLD_RR, n);
  laplacian_kernel<<<blocks, BLOCK_SIZE, 0, stream>>>(p, q, nx, ny, nz);
  dot_kernel<<<dot_blocks, BLOCK_SIZE, 0, stream>>>(p, q, dots + PQ, n);
  advance_kernel<<<blocks, BLOCK_SIZE, 0, stream>>>(x, r, p, q, dots, n);
  dot_kernel<<<dot_blocks, BLOCK_SIZE, 0, stream>>>(r, r, dots + NEW_RR, n);
  direction_kernel<<<blocks, BLOCK_SIZE, 0, stream>>>(r, p, dots, residual, n);
}
