#include <cuda/ptx>

namespace ptx = cuda::ptx;

// Whole tiles arrive by bulk copies, which an mbarrier counts.
__global__ void from_tiles(const int* keys, unsigned* counts, int n) {
  __shared__ alignas(16) int tile[256];
  __shared__ uint64_t landed;
  if (threadIdx.x == 0) ptx::mbarrier_init(&landed, 1);
  ptx::fence_proxy_async();
  __syncthreads();
  for (int step = 0; step < n / 256; ++step) {
    if (threadIdx.x == 0) {
      ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &landed, sizeof tile);
      ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, tile, keys + step * 256, 1024, &landed);
    }
    while (!ptx::mbarrier_try_wait_parity(&landed, step % 2)) continue;
    atomicAdd(&counts[tile[threadIdx.x]], 1);
    __syncthreads();  // Used.
  }
  if (threadIdx.x < n % 256) atomicAdd(&counts[keys[n - 1 - threadIdx.x]], 1);
}

void histogram(const int* keys, unsigned* counts, int n) {
  cudaMemsetAsync(counts, 0, 256);
  from_tiles<<<1, 256>>>(keys, counts, n);
}
