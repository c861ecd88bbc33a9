// A running sum, cut into stretches so that a GPU ends it in good time.
constexpr int STRETCH = 1000;

__global__ void sum_stretches(const double* x, double* sums, int n) {
  const int stretch = blockIdx.x * blockDim.x + threadIdx.x;
  if (stretch * STRETCH >= n) return;
  double sum = 0;
  for (int i = stretch * STRETCH; i < min(n, (stretch + 1) * STRETCH); ++i) sum += x[i];
  sums[stretch] = sum;
}

__global__ void run_through_stretches(const double* x, const double* sums, double* y, int n) {
  const int stretch = blockIdx.x * blockDim.x + threadIdx.x;
  if (stretch * STRETCH >= n) return;
  double sum = 0;
  for (int earlier = 0; earlier < stretch; ++earlier) sum += sums[earlier];
  for (int i = stretch * STRETCH; i < min(n, (stretch + 1) * STRETCH); ++i) y[i] = sum += x[i];
}

void scan(const double* x, double* y, int n, cudaStream_t stream) {
  const int stretches = (n + STRETCH - 1) / STRETCH;
  double* sums = nullptr;
  cudaMalloc(&sums, stretches * sizeof(double));
  sum_stretches<<<(stretches + 31) / 32, 32, 0, stream>>>(x, sums, n);
  run_through_stretches<<<(stretches + 31) / 32, 32, 0, stream>>>(x, sums, y, n);
  cudaFree(sums);
}
