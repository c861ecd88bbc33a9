__global__ void add_pair(const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
#ifdef GUILTY
  const int first = min(i, n - 2);
#else
  const int first = i / 2 * 2;
#endif
  const float2 pair = *reinterpret_cast<const float2*>(x + first);
  y[i] = pair.x + pair.y;
}

void run(const float* x, float* y, int n, cudaStream_t stream) {
  add_pair<<<(n + 255) / 256, 256, 0, stream>>>(x, y, n);
}
