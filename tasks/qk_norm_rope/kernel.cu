#include <cuda_bf16.h>
#include <cuda_runtime.h>

using bf16 = __nv_bfloat16;

constexpr int DIM = 128;
constexpr int HEADS_PER_BLOCK = 4;
constexpr int COPY_BLOCK = 256;

// In this kernel and the next, a warp takes one head. Key heads are numbered after the query heads.
__global__ void rms_kernel(const bf16* qkv, float* inverse_rms, int heads, int kv_heads, float eps) {
  const size_t token = blockIdx.x;
  const int head = blockIdx.y * HEADS_PER_BLOCK + threadIdx.y;
  if (head >= heads + kv_heads) return;
  const bf16* in = qkv + (token * (heads + 2 * kv_heads) + head) * DIM;
  float squares = 0.0f;
  for (int d = threadIdx.x; d < DIM; d += 32) squares += __bfloat162float(in[d]) * __bfloat162float(in[d]);
  for (int offset = 16; offset > 0; offset /= 2) squares += __shfl_xor_sync(0xffffffff, squares, offset);
  if (threadIdx.x == 0) inverse_rms[token * (heads + kv_heads) + head] = rsqrtf(squares / DIM + eps);
}

__global__ void rope_kernel(const bf16* qkv, const float* inverse_rms, const bf16* q_weight, const bf16* k_weight,
                            const float* cosine, const float* sine, bf16* q, bf16* k, int heads, int kv_heads) {
  const size_t token = blockIdx.x;
  const int head = blockIdx.y * HEADS_PER_BLOCK + threadIdx.y;
  if (head >= heads + kv_heads) return;
  const bf16* in = qkv + (token * (heads + 2 * kv_heads) + head) * DIM;
  const bf16* weight = head < heads ? q_weight : k_weight;
  bf16* out = head < heads ? q + (token * heads + head) * DIM : k + (token * kv_heads + head - heads) * DIM;
  const float scale = inverse_rms[token * (heads + kv_heads) + head];
  for (int d = threadIdx.x; d < DIM / 2; d += 32) {
    const float c = cosine[token * (DIM / 2) + d];
    const float s = sine[token * (DIM / 2) + d];
    const float low = __bfloat162float(in[d]) * scale * __bfloat162float(weight[d]);
    const float high = __bfloat162float(in[d + DIM / 2]) * scale * __bfloat162float(weight[d + DIM / 2]);
    out[d] = __float2bfloat16(low * c - high * s);
    out[d + DIM / 2] = __float2bfloat16(low * s + high * c);
  }
}

// One block for each token.
__global__ void cache_kernel(const bf16* qkv, const bf16* k, const int* slot, bf16* k_cache, bf16* v_cache, int heads,
                             int kv_heads) {
  const size_t token = blockIdx.x;
  const int width = kv_heads * DIM;
  const bf16* v = qkv + (token * (heads + 2 * kv_heads) + heads + kv_heads) * DIM;
  const size_t to = (size_t)slot[token] * width;
  for (int i = threadIdx.x; i < width; i += COPY_BLOCK) {
    k_cache[to + i] = k[token * width + i];
    v_cache[to + i] = v[i];
  }
}

void qk_norm_rope(const bf16* qkv, const bf16* q_weight, const bf16* k_weight, const float* cosine, const float* sine,
                  const int* slot, float* inverse_rms, bf16* q, bf16* k, bf16* k_cache, bf16* v_cache, int tokens,
                  int kv_heads, int group, float eps, cudaStream_t stream) {
  const int heads = kv_heads * group;
  const dim3 grid(tokens, (heads + kv_heads + HEADS_PER_BLOCK - 1) / HEADS_PER_BLOCK);
  const dim3 block(32, HEADS_PER_BLOCK);
  rms_kernel<<<grid, block, 0, stream>>>(qkv, inverse_rms, heads, kv_heads, eps);
  rope_kernel<<<grid, block, 0, stream>>>(qkv, inverse_rms, q_weight, k_weight, cosine, sine, q, k, heads, kv_heads);
  cache_kernel<<<tokens, COPY_BLOCK, 0, stream>>>(qkv, k, slot, k_cache, v_cache, heads, kv_heads);
}
