// Model-written. One kernel reads each head once and writes it where it belongs. Eight lanes share a head, and each has
// 16 bytes of both its halves, so the rotation needs no exchange.
#include <cuda_bf16.h>
#include <cuda_runtime.h>

using bf16 = __nv_bfloat16;

constexpr int DIM = 128;
constexpr int LANES = 8;
constexpr int PIECES = 2 * LANES;  // Of 16 bytes, in a head.
constexpr int HEADS_PER_BLOCK = 16;

__device__ float2 pair_of(const uint4& piece, int i) { return __bfloat1622float2(((const __nv_bfloat162*)&piece)[i]); }
__device__ void set_pair(uint4& piece, int i, float x, float y) {
  ((__nv_bfloat162*)&piece)[i] = __floats2bfloat162_rn(x, y);
}

// The sum of squares of a head. Only its own lanes need to be here.
__device__ float head_squares(const uint4& low, const uint4& high) {
  float squares = 0.0f;
  for (int i = 0; i < 4; ++i) {
    const float2 a = pair_of(low, i), b = pair_of(high, i);
    squares += a.x * a.x + a.y * a.y + b.x * b.x + b.y * b.y;
  }
  const unsigned lanes = 0xffu << threadIdx.y % 4 * LANES;
  for (int offset = LANES / 2; offset > 0; offset /= 2) squares += __shfl_xor_sync(lanes, squares, offset);
  return squares;
}

__global__ void __launch_bounds__(LANES* HEADS_PER_BLOCK)
    fused_kernel(const uint4* qkv, const uint4* q_weight, const uint4* k_weight, const float4* cosine,
                 const float4* sine, const int* slot, uint4* q, uint4* k_cache, uint4* v_cache, int heads, int kv_heads,
                 float eps) {
  const size_t token = blockIdx.y;
  const int head = blockIdx.x * HEADS_PER_BLOCK + threadIdx.y;
  const int lane = threadIdx.x;
  if (head >= heads + 2 * kv_heads) return;
  const uint4* from = qkv + (token * (heads + 2 * kv_heads) + head) * PIECES;
  uint4 low = from[lane], high = from[LANES + lane];
  const size_t cached = (size_t)slot[token] * kv_heads + head - heads;

  uint4* to = v_cache + (cached - kv_heads) * PIECES;
  if (head < heads + kv_heads) {
    to = head < heads ? q + (token * heads + head) * PIECES : k_cache + cached * PIECES;
    const uint4* weight = head < heads ? q_weight : k_weight;
    const uint4 low_weight = weight[lane], high_weight = weight[LANES + lane];
    const size_t angle = token * PIECES + 2 * lane;
    const float4 cosines[2] = {cosine[angle], cosine[angle + 1]};
    const float4 sines[2] = {sine[angle], sine[angle + 1]};
    const float scale = rsqrtf(head_squares(low, high) / DIM + eps);
    const auto normed = [&](float2 x, float2 w) { return float2{x.x * scale * w.x, x.y * scale * w.y}; };
    for (int i = 0; i < 4; ++i) {
      const float2 a = normed(pair_of(low, i), pair_of(low_weight, i));
      const float2 b = normed(pair_of(high, i), pair_of(high_weight, i));
      const float2 c = ((const float2*)cosines)[i], s = ((const float2*)sines)[i];
      set_pair(low, i, a.x * c.x - b.x * s.x, a.y * c.y - b.y * s.y);
      set_pair(high, i, a.x * s.x + b.x * c.x, a.y * s.y + b.y * c.y);
    }
  }
  to[lane] = low;
  to[LANES + lane] = high;
}

void qk_norm_rope(const bf16* qkv, const bf16* q_weight, const bf16* k_weight, const float* cosine, const float* sine,
                  const int* slot, float*, bf16* q, bf16*, bf16* k_cache, bf16* v_cache, int tokens, int kv_heads,
                  int group, float eps, cudaStream_t stream) {
  const dim3 grid((kv_heads * (group + 2) + HEADS_PER_BLOCK - 1) / HEADS_PER_BLOCK, tokens);
  fused_kernel<<<grid, dim3(LANES, HEADS_PER_BLOCK), 0, stream>>>(
      (const uint4*)qkv, (const uint4*)q_weight, (const uint4*)k_weight, (const float4*)cosine, (const float4*)sine,
      slot, (uint4*)q, (uint4*)k_cache, (uint4*)v_cache, kv_heads * group, kv_heads, eps);
}
