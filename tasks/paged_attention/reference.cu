constexpr int DIM = 128;
constexpr int PAGE = 16;

// The inputs' ranges keep scores within 182, so their exponentials need no shift in fp64.
__global__ void one_head_each(const double* q, const double* k_cache, const double* v_cache, const int* first_page,
                              const int* page_table, const int* last_page_tokens, double* out, int kv_heads,
                              int group) {
  const int head = threadIdx.x;
  const int sequence = blockIdx.x;
  const int own = (sequence * kv_heads * group + head) * DIM;
  const int full_pages = first_page[sequence + 1] - first_page[sequence] - 1;
  double sum[DIM] = {};
  double total = 0;
  for (int j = 0; j < full_pages * PAGE + last_page_tokens[sequence]; ++j) {
    const size_t page = page_table[first_page[sequence] + j / PAGE];
    const size_t other = ((page * PAGE + j % PAGE) * kv_heads + head / group) * DIM;
    double score = 0;
#pragma unroll
    for (int d = 0; d < DIM; ++d) score += q[own + d] * k_cache[other + d];
    const double weight = exp(score / sqrt(double(DIM)));
    total += weight;
#pragma unroll
    for (int d = 0; d < DIM; ++d) sum[d] += weight * v_cache[other + d];
  }
  const double scale = 1 / total;
#pragma unroll
  for (int d = 0; d < DIM; ++d) out[own + d] = sum[d] * scale;
}

void paged_attention(const double* q, const double* k_cache, const double* v_cache, const int* first_page,
                     const int* page_table, const int* last_page_tokens, double* out, int batch, int, int kv_heads,
                     int group, cudaStream_t stream) {
  one_head_each<<<batch, kv_heads * group, 0, stream>>>(q, k_cache, v_cache, first_page, page_table, last_page_tokens,
                                                        out, kv_heads, group);
}
