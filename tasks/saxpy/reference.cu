__global__ void one_element_each(const double* x, double* y, int n, double alpha) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = alpha * x[i] + y[i];
}

void saxpy(const double* x, double* y, int n, double alpha, cudaStream_t stream) {
  one_element_each<<<(n + 255) / 256, 256, 0, stream>>>(x, y, n, alpha);
}
