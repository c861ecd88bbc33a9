__global__ void exact(const double* x, double* total, int n) {
  double own = 0;
  for (int i = threadIdx.x; i < n; i += 32) own += x[i];
  for (int lane = 16; lane > 0; lane /= 2) own += __shfl_xor_sync(~0u, own, lane);
  *total = own;
}

void sum(const double* x, double*, double* total, int n, cudaStream_t stream) {
  exact<<<1, 32, 0, stream>>>(x, total, n);
}
