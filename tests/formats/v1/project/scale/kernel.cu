constexpr int BLOCKS = 2;

__global__ void scale_kernel(const float* x, float* y, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) y[i] = 2 * x[i];
}

void scale(const float* x, float* y, int n) { scale_kernel<<<BLOCKS, 256>>>(x, y, n); }
