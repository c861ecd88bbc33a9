// The length is a multiple of 8.
__device__ double dot(const double* a, const double* b, int length) {
  double sum = 0;
  for (const double* end = a + length; a < end; a += 8, b += 8) {
    for (int i = 0; i < 8; ++i) sum += a[i] * b[i];
  }
  return sum;
}

__global__ void widen(const double* x, const double* w_gate, const double* w_up, double* hidden, int tokens, int width,
                      int inner) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= tokens * inner) return;
  const double g = dot(x + i / inner * width, w_gate + i % inner * width, width);
  const double u = dot(x + i / inner * width, w_up + i % inner * width, width);
  hidden[i] = u * g / (1 + exp(-g));
}

__global__ void narrow(const double* hidden, const double* w_down, double* y, int tokens, int width, int inner) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < tokens * width) y[i] = dot(hidden + i / width * inner, w_down + i % width * inner, inner);
}

void gated_mlp(const double* x, const double* w_gate, const double* w_up, const double* w_down, double*, double* up,
               double* y, int tokens, int width, int inner, cudaStream_t stream) {
  widen<<<(tokens * inner + 31) / 32, 32, 0, stream>>>(x, w_gate, w_up, up, tokens, width, inner);
  narrow<<<(tokens * width + 31) / 32, 32, 0, stream>>>(up, w_down, y, tokens, width, inner);
}
