__global__ void shift(const float* x, float* y, int n) {
  __shared__ float tile[1000];
  tile[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
#ifdef GUILTY
  y[threadIdx.x] = tile[threadIdx.x + n / 2];
#else
  y[threadIdx.x] = tile[(threadIdx.x + n / 2) % n];
#endif
}

void run(const float* x, float* y, int n, cudaStream_t stream) { shift<<<1, n, 0, stream>>>(x, y, n); }
