#include <cuda_bf16.h>
#include <cuda_runtime.h>

using bf16 = __nv_bfloat16;

constexpr int BLOCK_SIZE = 256;

__global__ void adamw_kernel(float* param, const bf16* grad, float* m, float* v, const int* t, int n, float lr,
                             float beta1, float beta2, float eps, float decay) {
  const int i = blockIdx.x * BLOCK_SIZE + threadIdx.x;
  if (i >= n) return;
  const float step = *t;
  const float g = __bfloat162float(grad[i]);
  const float first = beta1 * m[i] + (1.0f - beta1) * g;
  const float second = beta2 * v[i] + (1.0f - beta2) * g * g;
  const float update = first / (1.0f - powf(beta1, step)) / (sqrtf(second / (1.0f - powf(beta2, step))) + eps);
  param[i] = param[i] * (1.0f - lr * decay) - lr * update;
  m[i] = first;
  v[i] = second;
}

void adamw(float* param, const bf16* grad, float* m, float* v, const int* t, int n, float lr, float beta1, float beta2,
           float eps, float decay, cudaStream_t stream) {
  adamw_kernel<<<(n + BLOCK_SIZE - 1) / BLOCK_SIZE, BLOCK_SIZE, 0, stream>>>(param, grad, m, v, t, n, lr, beta1, beta2,
                                                                             eps, decay);
}
