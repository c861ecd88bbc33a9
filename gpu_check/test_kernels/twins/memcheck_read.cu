__global__ void larger_neighbour(const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
#ifdef GUILTY
  const float next = x[i + 1];
#else
  const float next = x[min(i + 1, n - 1)];
#endif
  y[i] = fmaxf(x[i], next);
}

void run(const float* x, float* y, int n, cudaStream_t stream) {
  larger_neighbour<<<(n + 255) / 256, 256, 0, stream>>>(x, y, n);
}
