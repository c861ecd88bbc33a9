#include <cooperative_groups.h>

__global__ void __cluster_dims__(4, 1, 1) four_blocks(const float* x, float* total, int n) {
  const auto cluster = cooperative_groups::this_cluster();
  __shared__ float own[32];
  own[threadIdx.x] = 0;
  for (int i = blockIdx.x * 32 + threadIdx.x; i < n; i += 128) own[threadIdx.x] += x[i];
  cluster.sync();  // All have summed.
  if (blockIdx.x == 0 && threadIdx.x == 0) {
    float all = 0;
    for (int i = 0; i < 128; ++i) all += cluster.map_shared_rank(own, i / 32)[i % 32];
    *total = all;
  }
  cluster.sync();  // None leaves early.
}

void sum(const float* x, float*, float* total, int n, cudaStream_t stream) {
  four_blocks<<<4, 32, 0, stream>>>(x, total, n);
}
