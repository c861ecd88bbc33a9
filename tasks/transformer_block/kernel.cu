#include <cuda_bf16.h>
#include <cuda_runtime.h>
#include <mma.h>

using namespace nvcuda;
using bf16 = __nv_bfloat16;

constexpr int TILE_M = 32;
constexpr int TILE_N = 32;
constexpr int TILE_K = 64;
constexpr int PITCH = TILE_K + 8;
constexpr int THREADS = TILE_M / 16 * (TILE_N / 16) * 32;
constexpr int DIM = 64;
constexpr int WARPS = 4;
constexpr int BLOCK_SIZE = 256;

template <int ROWS>
__device__ void load_tile(bf16 (&tile)[ROWS][PITCH], const bf16* matrix, int first_row, int rows, int start, int k) {
  for (int i = threadIdx.x * 8; i < ROWS * TILE_K; i += THREADS * 8) {
    const int row = first_row + i / TILE_K;
    const int col = start + i % TILE_K;
    *reinterpret_cast<uint4*>(&tile[i / TILE_K][i % TILE_K]) =
        row < rows && col < k ? *reinterpret_cast<const uint4*>(matrix + (size_t)row * k + col) : uint4{};
  }
}

// y = x @ transpose(w), plus the addend if there is one. Each warp multiplies one 16 x 16 piece on tensor cores.
__global__ void linear_kernel(const bf16* x, const bf16* w, const bf16* addend, bf16* y, int m, int n, int k) {
  __shared__ __align__(32) bf16 x_tile[TILE_M][PITCH];
  __shared__ __align__(32) bf16 w_tile[TILE_N][PITCH];
  __shared__ __align__(32) float y_tile[TILE_M][TILE_N];
  const int first_row = blockIdx.y * TILE_M;
  const int first_col = blockIdx.x * TILE_N;
  const int warp_row = threadIdx.x / 32 / (TILE_N / 16) * 16;
  const int warp_col = threadIdx.x / 32 % (TILE_N / 16) * 16;

  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
  wmma::fill_fragment(sum, 0.0f);
  for (int start = 0; start < k; start += TILE_K) {
    load_tile(x_tile, x, first_row, m, start, k);
    load_tile(w_tile, w, first_col, n, start, k);
    __syncthreads();
    for (int step = 0; step < TILE_K; step += 16) {
      wmma::fragment<wmma::matrix_a, 16, 16, 16, bf16, wmma::row_major> a;
      wmma::fragment<wmma::matrix_b, 16, 16, 16, bf16, wmma::col_major> b;
      wmma::load_matrix_sync(a, &x_tile[warp_row][step], PITCH);
      wmma::load_matrix_sync(b, &w_tile[warp_col][step], PITCH);
      wmma::mma_sync(sum, a, b, sum);
    }
    __syncthreads();
  }

  wmma::store_matrix_sync(&y_tile[warp_row][warp_col], sum, TILE_N, wmma::mem_row_major);
  __syncthreads();
  for (int i = threadIdx.x; i < TILE_M * TILE_N; i += THREADS) {
    const int row = first_row + i / TILE_N;
    const int col = first_col + i % TILE_N;
    if (row >= m || col >= n) continue;
    const size_t at = (size_t)row * n + col;
    y[at] =
        __float2bfloat16(y_tile[i / TILE_N][i % TILE_N] + (addend != nullptr ? __bfloat162float(addend[at]) : 0.0f));
  }
}

void linear(const bf16* x, const bf16* w, const bf16* addend, bf16* y, int m, int n, int k, cudaStream_t stream) {
  const dim3 grid((n + TILE_N - 1) / TILE_N, (m + TILE_M - 1) / TILE_M);
  linear_kernel<<<grid, THREADS, 0, stream>>>(x, w, addend, y, m, n, k);
}

__device__ float warp_sum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(0xffffffff, value, offset);
  return value;
}

// One warp for each row.
__global__ void layernorm_kernel(const bf16* x, const bf16* gamma, bf16* y, int seq, int width, float eps) {
  const int row = blockIdx.x * WARPS + threadIdx.y;
  if (row >= seq) return;
  x += row * width;
  y += row * width;
  float sum = 0.0f;
  for (int i = threadIdx.x; i < width; i += 32) sum += __bfloat162float(x[i]);
  const float mean = warp_sum(sum) / width;
  float squares = 0.0f;
  for (int i = threadIdx.x; i < width; i += 32) {
    const float centred = __bfloat162float(x[i]) - mean;
    squares += centred * centred;
  }
  const float scale = rsqrtf(warp_sum(squares) / width + eps);
  for (int i = threadIdx.x; i < width; i += 32) {
    y[i] = __float2bfloat16((__bfloat162float(x[i]) - mean) * scale * __bfloat162float(gamma[i]));
  }
}

// One warp for each query of each head, with a running softmax. A lane holds two elements.
__global__ void attention_kernel(const bf16* qkv, bf16* attended, int seq, int width) {
  const int position = blockIdx.x * WARPS + threadIdx.y;
  if (position >= seq) return;
  const int col = blockIdx.y * DIM + threadIdx.x * 2;
  const auto pair_at = [&](int token, int part) {
    return __bfloat1622float2(*reinterpret_cast<const __nv_bfloat162*>(qkv + (token * 3 + part) * width + col));
  };
  const float2 query = pair_at(position, 0);
  float2 sum{0.0f, 0.0f};
  float largest = -INFINITY;
  float total = 0.0f;
  for (int token = 0; token <= position; ++token) {
    const float2 key = pair_at(token, 1);
    const float2 value = pair_at(token, 2);
    const float score = warp_sum(query.x * key.x + query.y * key.y) * 0.125f;
    const float raised = fmaxf(largest, score);
    const float shrink = expf(largest - raised);
    const float weight = expf(score - raised);
    largest = raised;
    total = total * shrink + weight;
    sum = {sum.x * shrink + weight * value.x, sum.y * shrink + weight * value.y};
  }
  *reinterpret_cast<__nv_bfloat162*>(attended + position * width + col) =
      __floats2bfloat162_rn(sum.x / total, sum.y / total);
}

__global__ void gelu_kernel(bf16* hidden, int count) {
  const int i = blockIdx.x * BLOCK_SIZE + threadIdx.x;
  if (i >= count) return;
  const float h = __bfloat162float(hidden[i]);
  hidden[i] = __float2bfloat16(0.5f * h * (1.0f + tanhf(0.7978845608f * (h + 0.044715f * h * h * h))));
}

void transformer_block(const bf16* x, const bf16* gamma1, const bf16* w_qkv, const bf16* w_out, const bf16* gamma2,
                       const bf16* w_up, const bf16* w_down, bf16* normed, bf16* qkv, bf16* attended, bf16* mid,
                       bf16* hidden, bf16* y, int seq, int heads, float eps, cudaStream_t stream) {
  const int width = heads * DIM;
  const int row_blocks = (seq + WARPS - 1) / WARPS;
  const dim3 warps(32, WARPS);
  layernorm_kernel<<<row_blocks, warps, 0, stream>>>(x, gamma1, normed, seq, width, eps);
  linear(normed, w_qkv, nullptr, qkv, seq, 3 * width, width, stream);
  attention_kernel<<<dim3(row_blocks, heads), warps, 0, stream>>>(qkv, attended, seq, width);
  linear(attended, w_out, x, mid, seq, width, width, stream);

  const int count = seq * 4 * width;
  layernorm_kernel<<<row_blocks, warps, 0, stream>>>(mid, gamma2, normed, seq, width, eps);
  linear(normed, w_up, nullptr, hidden, seq, 4 * width, width, stream);
  gelu_kernel<<<(count + BLOCK_SIZE - 1) / BLOCK_SIZE, BLOCK_SIZE, 0, stream>>>(hidden, count);
  linear(hidden, w_down, mid, y, seq, width, 4 * width, stream);
}
