#include <mma.h>

using namespace nvcuda::wmma;

/// Leaves in `high` what tf32 can hold, and in `low` the rest.
template <class Fragment>
__device__ void split(Fragment& high, Fragment& low) {
  for (int i = 0; i < high.num_elements; ++i) {
    const float whole = high.x[i];
    high.x[i] = __float_to_tf32(whole);
    low.x[i] = __float_to_tf32(whole - high.x[i]);
  }
}

__global__ void three_products(const float* a, const float* b, float* c, int n, int k) {
  fragment<matrix_a, 16, 16, 8, precision::tf32, row_major> a_high, a_low;
  fragment<matrix_b, 16, 16, 8, precision::tf32, row_major> b_high, b_low;
  fragment<accumulator, 16, 16, 8, float> sum, part;
  fill_fragment(sum, 0);
  for (int i = 0; i < k; i += 8) {
    load_matrix_sync(a_high, a + blockIdx.y * 16 * k + i, k);
    load_matrix_sync(b_high, b + i * n + blockIdx.x * 16, n);
    split(a_high, a_low);
    split(b_high, b_low);
    fill_fragment(part, 0);
    mma_sync(part, a_low, b_high, part);
    mma_sync(part, a_high, b_low, part);
    mma_sync(part, a_high, b_high, part);
    for (int j = 0; j < sum.num_elements; ++j) sum.x[j] += part.x[j];
  }
  store_matrix_sync(c + blockIdx.y * 16 * n + blockIdx.x * 16, sum, n, mem_row_major);
}

void sgemm(const float* a, const float* b, float* c, int m, int n, int k) {
  three_products<<<dim3(n / 16, m / 16), 32>>>(a, b, c, n, k);
}
