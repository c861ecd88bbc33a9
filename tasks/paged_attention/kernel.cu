#include <cuda_bf16.h>
#include <cuda_runtime.h>

using bf16 = __nv_bfloat16;

constexpr int DIM = 128;
constexpr int PAGE = 16;
constexpr int PER_LANE = DIM / 32;
constexpr int WARPS = 4;

// One block for each query head. Its warps take tokens in turn, each with a running softmax, and merge at the end.
__global__ void paged_attention_kernel(const bf16* q, const bf16* k_cache, const bf16* v_cache, const int* first_page,
                                       const int* page_table, const int* last_page_tokens, bf16* out, int kv_heads,
                                       int group) {
  __shared__ float warp_largest[WARPS];
  __shared__ float warp_total[WARPS];
  __shared__ float warp_sum[WARPS][DIM];
  const int lane = threadIdx.x % 32;
  const int warp = threadIdx.x / 32;
  const int head = blockIdx.x;
  const int sequence = blockIdx.y;
  const int own = (sequence * kv_heads * group + head) * DIM;
  const int* pages = page_table + first_page[sequence];
  const int length = (first_page[sequence + 1] - first_page[sequence] - 1) * PAGE + last_page_tokens[sequence];

  float query[PER_LANE];
  for (int i = 0; i < PER_LANE; ++i) query[i] = __bfloat162float(q[own + i * 32 + lane]) * rsqrtf(DIM);
  float sum[PER_LANE] = {};
  float largest = -INFINITY;
  float total = 0.0f;

  for (int token = warp; token < length; token += WARPS) {
    const size_t slot = (size_t)pages[token / PAGE] * PAGE + token % PAGE;
    const size_t at = (slot * kv_heads + head / group) * DIM + lane;
    float score = 0.0f;
    for (int i = 0; i < PER_LANE; ++i) score += query[i] * __bfloat162float(k_cache[at + i * 32]);
    for (int offset = 16; offset > 0; offset /= 2) score += __shfl_xor_sync(0xffffffff, score, offset);

    const float raised = fmaxf(largest, score);
    const float shrink = expf(largest - raised);
    const float weight = expf(score - raised);
    largest = raised;
    total = total * shrink + weight;
    for (int i = 0; i < PER_LANE; ++i) sum[i] = sum[i] * shrink + weight * __bfloat162float(v_cache[at + i * 32]);
  }

  if (lane == 0) {
    warp_largest[warp] = largest;
    warp_total[warp] = total;
  }
  for (int i = 0; i < PER_LANE; ++i) warp_sum[warp][i * 32 + lane] = sum[i];
  __syncthreads();

  for (int w = 0; w < WARPS; ++w) largest = fmaxf(largest, warp_largest[w]);
  for (int d = threadIdx.x; d < DIM; d += WARPS * 32) {
    float merged_sum = 0.0f;
    float merged_total = 0.0f;
    for (int w = 0; w < WARPS; ++w) {
      const float shrink = expf(warp_largest[w] - largest);
      merged_sum += warp_sum[w][d] * shrink;
      merged_total += warp_total[w] * shrink;
    }
    out[own + d] = __float2bfloat16(merged_sum / merged_total);
  }
}

void paged_attention(const bf16* q, const bf16* k_cache, const bf16* v_cache, const int* first_page,
                     const int* page_table, const int* last_page_tokens, bf16* out, int batch, int pages, int kv_heads,
                     int group, cudaStream_t stream) {
  paged_attention_kernel<<<dim3(kv_heads * group, batch), WARPS * 32, 0, stream>>>(
      q, k_cache, v_cache, first_page, page_table, last_page_tokens, out, kv_heads, group);
}
