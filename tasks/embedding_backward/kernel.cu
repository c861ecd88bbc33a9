#include <cuda_bf16.h>
#include <cuda_runtime.h>

using bf16 = __nv_bfloat16;

constexpr int BLOCK_SIZE = 256;

// Each thread adds one element.
__global__ void embedding_backward_kernel(const bf16* dy, const int* ids, float* dtable, size_t count, int dim) {
  const size_t i = (size_t)blockIdx.x * BLOCK_SIZE + threadIdx.x;
  if (i >= count) return;
  atomicAdd(&dtable[(size_t)ids[i / dim] * dim + i % dim], __bfloat162float(dy[i]));
}

void embedding_backward(const bf16* dy, const int* ids, float* dtable, int tokens, int vocab, int dim,
                        cudaStream_t stream) {
  const size_t count = (size_t)tokens * dim;
  embedding_backward_kernel<<<(count + BLOCK_SIZE - 1) / BLOCK_SIZE, BLOCK_SIZE, 0, stream>>>(dy, ids, dtable, count,
                                                                                              dim);
}
