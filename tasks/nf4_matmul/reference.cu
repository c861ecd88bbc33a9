__device__ const double LEVELS[16] = {-1.0,
                                      -0.6961928009986877,
                                      -0.5250730514526367,
                                      -0.39491748809814453,
                                      -0.28444138169288635,
                                      -0.18477343022823334,
                                      -0.09105003625154495,
                                      0.0,
                                      0.07958029955625534,
                                      0.16093020141124725,
                                      0.24611230194568634,
                                      0.33791524171829224,
                                      0.44070982933044434,
                                      0.5626170039176941,
                                      0.7229568362236023,
                                      1.0};

__global__ void one_element_each(const double* x, const unsigned char* packed, const double* absmax, double* y, int m,
                                 int n, int k) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= m * n) return;
  const int row = i % m;
  const int col = i / m;
  double sum = 0;
  for (int start = 0; start < k; start += 64) {
    const double* in = x + row * k + start;
    const unsigned char* codes = packed + (col * k + start) / 2;
    double block = 0;
#pragma unroll
    for (int j = 0; j < 32; ++j) {
      block += in[2 * j] * LEVELS[codes[j] >> 4];
      block += in[2 * j + 1] * LEVELS[codes[j] & 15];
    }
    sum += block * absmax[(col * k + start) / 64];
  }
  y[row * n + col] = sum;
}

void nf4_matmul(const double* x, const unsigned char* packed, const double* absmax, double* y, int m, int n, int k,
                cudaStream_t stream) {
  one_element_each<<<(m * n + 31) / 32, 32, 0, stream>>>(x, packed, absmax, y, m, n, k);
}
