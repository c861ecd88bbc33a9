__global__ void one_element_each(const double* x, const double* w, double* y, int m, int n, int k) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= m * n) return;
  const double* inputs = x + i % m * k;
  const double* weights = w + i / m * k;
  double sum = 0;
  for (int j = 0; j < k; ++j) sum += inputs[j] * weights[j];
  y[i % m * n + i / m] = sum;
}

void skinny_gemm(const double* x, const double* w, double* y, int m, int n, int k, cudaStream_t stream) {
  one_element_each<<<(m * n + 31) / 32, 32, 0, stream>>>(x, w, y, m, n, k);
}
