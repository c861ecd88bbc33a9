__global__ void twice_kernel(const double* x, double* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = 2 * x[i];
}

void twice(const double* x, double* y, int n) { twice_kernel<<<(n + 255) / 256, 256>>>(x, y, n); }
