__global__ void spread(const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
#ifdef GUILTY
  if (i <= n) y[i] = x[0];
#else
  if (i < n) y[i] = x[0];
#endif
}

void run(const float* x, float* y, int n, cudaStream_t stream) { spread<<<(n + 255) / 256, 256, 0, stream>>>(x, y, n); }
