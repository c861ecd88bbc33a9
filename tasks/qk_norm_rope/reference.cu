constexpr int DIM = 128;
constexpr int HALF = DIM / 2;

__global__ void one_head_each(const double* qkv, const double* q_weight, const double* k_weight, const double* cosine,
                              const double* sine, const int* slot, double* q, double* k_cache, double* v_cache,
                              int heads, int kv_heads, double eps) {
  const size_t token = blockIdx.x;
  const int head = threadIdx.x;
  const double* x = qkv + (token * blockDim.x + head) * DIM;
  const size_t cache_row = (size_t)slot[token] * kv_heads;
  if (head >= heads + kv_heads) {
    for (int d = 0; d < DIM; ++d) v_cache[(cache_row + head - heads - kv_heads) * DIM + d] = x[d];
    return;
  }
  const double* w = head < heads ? q_weight : k_weight;
  double* to = head < heads ? q + (token * heads + head) * DIM : k_cache + (cache_row + head - heads) * DIM;
  double squares = 0;
  for (int d = 0; d < DIM; ++d) squares += x[d] * x[d];
  const double rms = sqrt(squares / DIM + eps);
  for (int d = 0; d < HALF; ++d) {
    const double low = x[d] * w[d] / rms;
    const double high = x[d + HALF] * w[d + HALF] / rms;
    const double c = cosine[token * HALF + d];
    const double s = sine[token * HALF + d];
    to[d] = low * c - high * s;
    to[d + HALF] = low * s + high * c;
  }
}

void qk_norm_rope(const double* qkv, const double* q_weight, const double* k_weight, const double* cosine,
                  const double* sine, const int* slot, double*, double* q, double*, double* k_cache, double* v_cache,
                  int tokens, int kv_heads, int group, double eps, cudaStream_t stream) {
  one_head_each<<<tokens, kv_heads*(group + 2), 0, stream>>>(qkv, q_weight, k_weight, cosine, sine, slot, q, k_cache,
                                                             v_cache, kv_heads * group, kv_heads, eps);
}
