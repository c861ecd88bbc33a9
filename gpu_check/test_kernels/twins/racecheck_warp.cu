__global__ void swap_neighbours(const float* x, float* y, int n) {
  __shared__ volatile float tile[1024];
  tile[threadIdx.x] = x[threadIdx.x % n];
#ifndef GUILTY
  __syncwarp();
#endif
  const float other = tile[threadIdx.x ^ 1];
  if (threadIdx.x < n) y[threadIdx.x] = other;
}

void run(const float* x, float* y, int n, cudaStream_t stream) { swap_neighbours<<<1, 1024, 0, stream>>>(x, y, n); }
