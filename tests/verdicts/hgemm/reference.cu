__global__ void exact(const double* a, const double* b, double* c, int k) {
  double& sum = c[blockIdx.x * 16 + threadIdx.x] = 0;
  for (int i = 0; i < k; ++i) sum += a[blockIdx.x * k + i] * b[i * 16 + threadIdx.x];
}

void hgemm(const double* a, const double* b, double* c, int m, int k) { exact<<<m, 16>>>(a, b, c, k); }
