#include <cuda_runtime.h>

// Each block takes a ticket, scans its tile, and waits for the total of all tiles before it.
__global__ void look_back(const int* x, int* y, int* ticket, volatile int* ready, int* totals, int n) {
  __shared__ int tile, before, values[64];
  const int t = threadIdx.x;
  if (t == 0) tile = atomicAdd(ticket, 1);
  __syncthreads();
  const int i = tile * 64 + t;
  int own = values[t] = i < n ? x[i] : 0;
  for (int step = 1; step < 64; step *= 2) {
    __syncthreads();
    if (t >= step) own += values[t - step];
    __syncthreads();  // All have read.
    values[t] = own;
  }
  if (t == 63) {
    while (tile > 0 && ready[tile - 1] == 0) continue;
    __threadfence();
    before = tile > 0 ? totals[tile - 1] : 0;
    totals[tile] = before + own;
    __threadfence();  // Publish.
    ready[tile] = 1;
  }
  __syncthreads();
  if (i < n) y[i] = before + own;
}

void scan(const int* x, int* y, int* state, int n, cudaStream_t stream) {
  const int tiles = (n + 63) / 64;
  cudaMemsetAsync(state, 0, (tiles + 1) * sizeof(int), stream);
  look_back<<<tiles, 64, 0, stream>>>(x, y, state, state + 1, state + 1 + tiles, n);
}
