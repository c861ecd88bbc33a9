__global__ void copy_in_step(const float* x, float* y, int n) {
  const unsigned inside = __ballot_sync(0xffffffff, threadIdx.x < n);
#ifdef GUILTY
  if (threadIdx.x > n) return;  // One thread too many, which is not in the mask.
#else
  if (threadIdx.x >= n) return;
#endif
  const float value = x[threadIdx.x % n];
  __syncwarp(inside);
  if (threadIdx.x < n) y[threadIdx.x] = value;
}

void run(const float* x, float* y, int n, cudaStream_t stream) { copy_in_step<<<1, 1024, 0, stream>>>(x, y, n); }
