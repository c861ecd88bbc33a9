__global__ void one_token_each(const double* logits, int* chosen, double* weight, int* load, int tokens, int experts,
                               int top) {
  const int token = blockIdx.x * blockDim.x + threadIdx.x;
  if (token >= tokens) return;
  logits += token * experts;
  chosen += token * top;
  weight += token * top;

  // An insertion sort that keeps only the first `top`.
  for (int expert = 0; expert < experts; ++expert) {
    int place = min(expert, top);
    for (; place > 0 && logits[chosen[place - 1]] < logits[expert]; --place) {
      if (place < top) chosen[place] = chosen[place - 1];
    }
    if (place < top) chosen[place] = expert;
  }

  double total = 0;
  for (int i = 0; i < top; ++i) total += weight[i] = exp(logits[chosen[i]] - logits[chosen[0]]);
  for (int i = 0; i < top; ++i) {
    weight[i] /= total;
    atomicAdd(&load[chosen[i]], 1);
  }
}

void moe_routing(const double* logits, int* chosen, double* weight, int* load, int tokens, int experts, int top,
                 cudaStream_t stream) {
  cudaMemsetAsync(load, 0, experts * sizeof(int), stream);
  one_token_each<<<(tokens + 31) / 32, 32, 0, stream>>>(logits, chosen, weight, load, tokens, experts, top);
}
