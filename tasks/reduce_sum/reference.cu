constexpr int STRANDS = 1024;

__global__ void sum_strands(const double* x, double* strands, int n) {
  double total = 0;
  for (int i = threadIdx.x; i < n; i += STRANDS) total += x[i];
  strands[threadIdx.x] = total;
}

__global__ void sum_in_order(const double* strands, double* sum) {
  double total = 0;
  for (int i = 0; i < STRANDS; ++i) total += strands[i];
  *sum = total;
}

void reduce_sum(const double* x, double* sum, int n, cudaStream_t stream) {
  double* strands = nullptr;
  cudaMalloc(&strands, STRANDS * sizeof(double));
  sum_strands<<<1, STRANDS, 0, stream>>>(x, strands, n);
  sum_in_order<<<1, 1, 0, stream>>>(strands, sum);
  cudaFree(strands);
}
