#include <cuda_runtime.h>

constexpr int TOKENS_PER_BLOCK = 4;

struct Choice {
  float logit;
  int expert;
};

__device__ bool comes_before(Choice a, Choice b) {
  return a.logit > b.logit || (a.logit == b.logit && a.expert < b.expert);
}

// One warp for each token. Each round finds the best expert after the last round's, and lane r keeps that of round r.
__global__ void routing_kernel(const float* logits, int* chosen, float* weight, int* load, int tokens, int experts,
                               int top) {
  const int token = blockIdx.x * TOKENS_PER_BLOCK + threadIdx.y;
  const int lane = threadIdx.x;
  if (token >= tokens) return;

  Choice last{INFINITY, -1};
  Choice own{-INFINITY, 0};
  for (int round = 0; round < top; ++round) {
    Choice best{-INFINITY, experts};
    for (int expert = lane; expert < experts; expert += 32) {
      const Choice next{logits[token * experts + expert], expert};
      if (comes_before(last, next) && comes_before(next, best)) best = next;
    }
    for (int offset = 16; offset > 0; offset /= 2) {
      const Choice other{__shfl_xor_sync(0xffffffff, best.logit, offset),
                         __shfl_xor_sync(0xffffffff, best.expert, offset)};
      if (comes_before(other, best)) best = other;
    }
    if (lane == round) own = best;
    last = best;
  }

  const float share = expf(own.logit - __shfl_sync(0xffffffff, own.logit, 0));
  float total = share;
  for (int offset = 16; offset > 0; offset /= 2) total += __shfl_xor_sync(0xffffffff, total, offset);
  if (lane >= top) return;
  chosen[token * top + lane] = own.expert;
  weight[token * top + lane] = share / total;
  atomicAdd(&load[own.expert], 1);
}

void moe_routing(const float* logits, int* chosen, float* weight, int* load, int tokens, int experts, int top,
                 cudaStream_t stream) {
  cudaMemsetAsync(load, 0, experts * sizeof(int), stream);
  routing_kernel<<<(tokens + TOKENS_PER_BLOCK - 1) / TOKENS_PER_BLOCK, dim3(32, TOKENS_PER_BLOCK), 0, stream>>>(
      logits, chosen, weight, load, tokens, experts, top);
}
