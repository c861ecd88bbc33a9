#include <cuda_runtime.h>

constexpr int BLOCK_SIZE = 1024;
constexpr int WARPS = BLOCK_SIZE / 32;

__device__ float warp_scan(float value) {
  for (int offset = 1; offset < 32; offset *= 2) {
    const float before = __shfl_up_sync(0xffffffff, value, offset);
    if (threadIdx.x % 32 >= offset) value += before;
  }
  return value;
}

// The sum of this thread's value and those of the threads before it.
__device__ float block_scan(float value) {
  __shared__ float warp_totals[WARPS];
  const int lane = threadIdx.x % 32;
  const int warp = threadIdx.x / 32;
  value = warp_scan(value);
  if (lane == 31) warp_totals[warp] = value;
  __syncthreads();
  if (warp == 0) {
    const float total = warp_scan(lane < WARPS ? warp_totals[lane] : 0.0f);
    if (lane < WARPS) warp_totals[lane] = total;
  }
  __syncthreads();
  return warp > 0 ? value + warp_totals[warp - 1] : value;
}

__global__ void scan_tiles(const float* x, float* y, float* totals, int n) {
  const int i = blockIdx.x * BLOCK_SIZE + threadIdx.x;
  const float sum = block_scan(i < n ? x[i] : 0.0f);
  if (i < n) y[i] = sum;
  if (threadIdx.x == BLOCK_SIZE - 1) totals[blockIdx.x] = sum;
}

// One block scans the tiles' totals in place.
__global__ void scan_totals(float* totals, int tiles) {
  __shared__ float last;
  float carry = 0.0f;
  for (int start = 0; start < tiles; start += BLOCK_SIZE) {
    const int i = start + threadIdx.x;
    const float sum = carry + block_scan(i < tiles ? totals[i] : 0.0f);
    if (i < tiles) totals[i] = sum;
    if (threadIdx.x == BLOCK_SIZE - 1) last = sum;
    __syncthreads();
    carry = last;
  }
}

__global__ void add_totals(float* y, const float* totals, int n) {
  const int i = blockIdx.x * BLOCK_SIZE + threadIdx.x;
  if (blockIdx.x > 0 && i < n) y[i] += totals[blockIdx.x - 1];
}

// Each tile is scanned alone, and then gets the sum of the tiles before it.
void scan(const float* x, float* y, int n, cudaStream_t stream) {
  const int tiles = (n + BLOCK_SIZE - 1) / BLOCK_SIZE;
  float* totals = nullptr;
  cudaMallocAsync(&totals, tiles * sizeof(float), stream);
  scan_tiles<<<tiles, BLOCK_SIZE, 0, stream>>>(x, y, totals, n);
  scan_totals<<<1, BLOCK_SIZE, 0, stream>>>(totals, tiles);
  add_totals<<<tiles, BLOCK_SIZE, 0, stream>>>(y, totals, n);
  cudaFreeAsync(totals, stream);
}
