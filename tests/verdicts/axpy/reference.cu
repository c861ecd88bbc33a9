__global__ void exact(const double* x, const double* w, double* y, int n, double a) {
  const int i = blockIdx.x * 256 + threadIdx.x;
  if (i < n) y[i] = w[i] + a * x[i];
}

void axpy(const double* x, const double* w, double* y, int n, double a, cudaStream_t stream) {
  exact<<<n / 256 + 1, 256, 0, stream>>>(x, w, y, n, a);
}
