__global__ void one_element_each(const double* a, const double* b, double* c, int count, int m, int n, int k) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const double* row = a + i / n * k;
  const double* column = b + i / (m * n) * k * n + i % n;
  double sum = 0;
  for (int j = 0; j < k; ++j, column += n) sum += row[j] * *column;
  c[i] = sum;
}

void batched_gemm(const double* a, const double* b, double* c, int batch, int m, int n, int k, cudaStream_t stream) {
  const int count = batch * m * n;
  one_element_each<<<(count + 255) / 256, 256, 0, stream>>>(a, b, c, count, m, n, k);
}
