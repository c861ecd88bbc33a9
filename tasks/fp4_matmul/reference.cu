__device__ const double E2M1[16] = {0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6};

__global__ void one_element_each(const double* x, const unsigned char* packed, const unsigned char* scales, double* y,
                                 int m, int n, int k) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= m * n) return;
  const int row = i / n;
  const int col = i % n;
  double sum = 0;
  for (int start = 0; start < k; start += 32) {
    const double* in = x + row * k + start;
    const unsigned char* codes = packed + (col * k + start) / 2;
    double block = 0;
#pragma unroll
    for (int j = 0; j < 16; ++j) {
      block += in[2 * j] * E2M1[codes[j] & 15];
      block += in[2 * j + 1] * E2M1[codes[j] >> 4];
    }
    sum += ldexp(block, scales[(col * k + start) / 32] - 127);
  }
  y[i] = sum;
}

void fp4_matmul(const double* x, const unsigned char* packed, const unsigned char* scales, double* y, int m, int n,
                int k, cudaStream_t stream) {
  one_element_each<<<(m * n + 31) / 32, 32, 0, stream>>>(x, packed, scales, y, m, n, k);
}
