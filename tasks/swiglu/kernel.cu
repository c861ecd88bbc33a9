#include <cuda_bf16.h>
#include <cuda_runtime.h>

using bf16 = __nv_bfloat16;

constexpr int BLOCK_SIZE = 256;

__global__ void swiglu_kernel(const bf16* x, bf16* y, int cols) {
  const size_t row = blockIdx.x;
  const int col = blockIdx.y * BLOCK_SIZE + threadIdx.x;
  if (col >= cols) return;
  const float gate = __bfloat162float(x[row * 2 * cols + col]);
  const float up = __bfloat162float(x[row * 2 * cols + cols + col]);
  y[row * cols + col] = __float2bfloat16(up * (gate / (1.0f + expf(-gate))));
}

void swiglu(const bf16* x, bf16* y, int rows, int cols, cudaStream_t stream) {
  swiglu_kernel<<<dim3(rows, (cols + BLOCK_SIZE - 1) / BLOCK_SIZE), BLOCK_SIZE, 0, stream>>>(x, y, cols);
}
