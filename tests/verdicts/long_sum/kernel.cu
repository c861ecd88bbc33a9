#include <cuda_runtime.h>

__global__ void by_tiles(const int* x, int* total, int n, int step) {
  int own = 0;
  for (int row = 63; row >= 0; row -= step) {
    const int i = blockIdx.x * 2048 + row * 32 + threadIdx.x;
    if (i < n) own += x[i];
  }
  own = __reduce_add_sync(~0u, own);
  if (threadIdx.x == 0) atomicAdd(total, step * own);
}

void add_up(const int* x, int* total, int n) {
  cudaMemsetAsync(total, 0, sizeof(int));
  by_tiles<<<(n + 2047) / 2048, 32>>>(x, total, n, 1);
}
