__global__ void exact(const double* x, signed char* q, int n) {
  const int i = blockIdx.x * 128 + threadIdx.x;
  if (i < n) q[i] = fmax(-127.0, fmin(127.0, rint(x[i] / 0.02)));
}

void quantise(const double* x, signed char* q, int n) { exact<<<n / 128 + 1, 128>>>(x, q, n); }
