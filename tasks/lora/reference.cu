// The length is a multiple of 8.
__device__ double dot(const double* a, const double* b, int length) {
  double sum = 0;
  for (const double* end = a + length; a < end; a += 8, b += 8) {
    for (int i = 0; i < 8; ++i) sum += a[i] * b[i];
  }
  return sum;
}

__global__ void project_down(const double* x, const double* a, double* low, int m, int k, int rank) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < m * rank) low[i] = dot(x + i / rank * k, a + i % rank * k, k);
}

__global__ void one_element_each(const double* x, const double* w, const double* b, const double* low, double* y, int m,
                                 int n, int k, int rank, double scale) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= m * n) return;
  const int row = i / n;
  const int col = i % n;
  y[i] = dot(x + row * k, w + col * k, k) + scale * dot(low + row * rank, b + col * rank, rank);
}

void lora(const double* x, const double* w, const double* a, const double* b, double* low, double* y, int m, int n,
          int k, int rank, double scale, cudaStream_t stream) {
  project_down<<<(m * rank + 31) / 32, 32, 0, stream>>>(x, a, low, m, k, rank);
  one_element_each<<<(m * n + 31) / 32, 32, 0, stream>>>(x, w, b, low, y, m, n, k, rank, scale);
}
