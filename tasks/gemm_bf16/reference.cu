__global__ void one_element_each(const double* x, const double* w, const double* bias, double* y, int m, int n, int k) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= m * n) return;
  const double* inputs = x + i / n * k;
  const double* weights = w + i % n * k;
  double sum = 0;
  for (int j = 0; j < k; ++j) sum += inputs[j] * weights[j];
  y[i] = sum + bias[i % n];
}

void gemm_bf16(const double* x, const double* w, const double* bias, double* y, int m, int n, int k,
               cudaStream_t stream) {
  one_element_each<<<(m * n + 63) / 64, 64, 0, stream>>>(x, w, bias, y, m, n, k);
}
