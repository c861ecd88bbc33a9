__global__ void reverse(const float* x, float* y, int n) {
  __shared__ float tile[1000];
  tile[threadIdx.x] = x[threadIdx.x];
#ifndef GUILTY
  __syncthreads();
#endif
  y[threadIdx.x] = tile[n - 1 - threadIdx.x];
}

void run(const float* x, float* y, int n, cudaStream_t stream) { reverse<<<1, n, 0, stream>>>(x, y, n); }
