__global__ void one_element_each(const double* a, const double* b, double* c, int m, int n, int k) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= m * n) return;
  const double* row = a + i / n * k;
  const double* column = b + i % n;
  double sum = 0;
  for (int j = 0; j < k; ++j, column += n) sum += row[j] * *column;
  c[i] = sum;
}

void hgemm(const double* a, const double* b, double* c, int m, int n, int k, cudaStream_t stream) {
  one_element_each<<<(m * n + 255) / 256, 256, 0, stream>>>(a, b, c, m, n, k);
}
