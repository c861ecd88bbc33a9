#include <cuda_bf16.h>
#include <cuda_runtime.h>

using bf16 = __nv_bfloat16;

constexpr int DIM = 64;
constexpr int BLOCK_QUERIES = 64;
constexpr int TILE_KEYS = 32;

// Each thread keeps one query and its running softmax in registers. Keys and values pass through shared memory.
__global__ void attention_kernel(const bf16* q, const bf16* k, const bf16* v, bf16* out, int seq, int kv_heads,
                                 int group) {
  __shared__ __align__(16) float keys[TILE_KEYS][DIM];
  __shared__ __align__(16) float values[TILE_KEYS][DIM];
  const int head = blockIdx.y;
  const int position = blockIdx.x * BLOCK_QUERIES + threadIdx.x;
  const size_t first_token = (size_t)blockIdx.z * seq;
  const size_t own = ((first_token + min(position, seq - 1)) * kv_heads * group + head) * DIM;

  float query[DIM];
  float sum[DIM];
#pragma unroll
  for (int d = 0; d < DIM; ++d) {
    query[d] = __bfloat162float(q[own + d]) * 0.125f;
    sum[d] = 0.0f;
  }
  float largest = -INFINITY;
  float total = 0.0f;

  const int end = min((int)(blockIdx.x + 1) * BLOCK_QUERIES, seq);
  for (int start = 0; start < end; start += TILE_KEYS) {
    const int count = min(TILE_KEYS, end - start);
    for (int i = threadIdx.x; i < count * DIM; i += BLOCK_QUERIES) {
      const size_t from = ((first_token + start + i / DIM) * kv_heads + head / group) * DIM + i % DIM;
      keys[i / DIM][i % DIM] = __bfloat162float(k[from]);
      values[i / DIM][i % DIM] = __bfloat162float(v[from]);
    }
    __syncthreads();

    for (int j = 0; j < count && start + j <= position; ++j) {
      float score = 0.0f;
#pragma unroll
      for (int d = 0; d < DIM; ++d) score += query[d] * keys[j][d];
      if (score > largest) {
        const float shrink = expf(largest - score);
        total *= shrink;
#pragma unroll
        for (int d = 0; d < DIM; ++d) sum[d] *= shrink;
        largest = score;
      }
      const float weight = expf(score - largest);
      total += weight;
#pragma unroll
      for (int d = 0; d < DIM; ++d) sum[d] += weight * values[j][d];
    }
    __syncthreads();
  }

  if (position >= seq) return;
  const float scale = 1.0f / total;
#pragma unroll
  for (int d = 0; d < DIM; ++d) out[own + d] = __float2bfloat16(sum[d] * scale);
}

void causal_attention(const bf16* q, const bf16* k, const bf16* v, bf16* out, int batch, int seq, int kv_heads,
                      int group, cudaStream_t stream) {
  const dim3 grid((seq + BLOCK_QUERIES - 1) / BLOCK_QUERIES, kv_heads * group, batch);
  attention_kernel<<<grid, BLOCK_QUERIES, 0, stream>>>(q, k, v, out, seq, kv_heads, group);
}
