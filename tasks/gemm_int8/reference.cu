// A sum is at most 2^27 in size, so nothing overflows.
__global__ void one_element_each(const signed char* x, const signed char* w, int* y, int m, int n, int k) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= m * n) return;
  const signed char* inputs = x + i / n * k;
  const signed char* weights = w + i % n * k;
  int sum = 0;
  for (int j = 0; j < k; ++j) sum += inputs[j] * weights[j];
  y[i] = sum;
}

void gemm_int8(const signed char* x, const signed char* w, int* y, int m, int n, int k, cudaStream_t stream) {
  one_element_each<<<(m * n + 63) / 64, 64, 0, stream>>>(x, w, y, m, n, k);
}
