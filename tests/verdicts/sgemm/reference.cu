__global__ void exact(const double* a, const double* b, double* c, int n, int k) {
  double sum = 0;
  for (int i = 0; i < k; ++i) sum += a[blockIdx.x * k + i] * b[i * n + threadIdx.x];
  c[blockIdx.x * n + threadIdx.x] = sum;
}

void sgemm(const double* a, const double* b, double* c, int m, int n, int k) { exact<<<m, n>>>(a, b, c, n, k); }
