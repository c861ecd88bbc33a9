constexpr int DIM = 64;

// The inputs' ranges keep scores within 128, so their exponentials need no shift in fp64.
__global__ void one_query_each(const double* q, const double* k, const double* v, double* out, int seq, int kv_heads,
                               int group) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= seq) return;
  const size_t first_token = (size_t)blockIdx.z * seq;
  const size_t own = ((first_token + i) * kv_heads * group + blockIdx.y) * DIM;
  double sum[DIM] = {};
  double total = 0;
  for (int j = 0; j <= i; ++j) {
    const size_t other = ((first_token + j) * kv_heads + blockIdx.y / group) * DIM;
    double score = 0;
#pragma unroll
    for (int d = 0; d < DIM; ++d) score += q[own + d] * k[other + d];
    const double weight = exp(score / 8);
    total += weight;
#pragma unroll
    for (int d = 0; d < DIM; ++d) sum[d] += weight * v[other + d];
  }
  const double scale = 1 / total;
#pragma unroll
  for (int d = 0; d < DIM; ++d) out[own + d] = sum[d] * scale;
}

void causal_attention(const double* q, const double* k, const double* v, double* out, int batch, int seq, int kv_heads,
                      int group, cudaStream_t stream) {
  one_query_each<<<dim3((seq + 31) / 32, kv_heads * group, batch), 32, 0, stream>>>(q, k, v, out, seq, kv_heads, group);
}
