__global__ void exact(const int* x, int* y, int n) {
  for (int i = 0, sum = 0; i < n; ++i) y[i] = sum += x[i];
}

void scan(const int* x, int* y, int*, int n, cudaStream_t stream) { exact<<<1, 1, 0, stream>>>(x, y, n); }
