#include <cub/block/block_reduce.cuh>

__global__ void with_cub(const float* x, float* total, int n) {
  using Reduce = cub::BlockReduce<float, 128>;
  __shared__ Reduce::TempStorage storage;
  float all = 0;
  for (int start = 0; start < n; start += 128) {
    float own;
    if (start + threadIdx.x < n) own = x[start + threadIdx.x];
    all += Reduce(storage).Sum(own, min(n - start, 128));
    __syncthreads();
  }
  if (threadIdx.x == 0) *total = all;
}

void sum(const float* x, float*, float* total, int n, cudaStream_t stream) {
  with_cub<<<1, 128, 0, stream>>>(x, total, n);
}
