#include <cuda_bf16.h>
#include <cuda_runtime.h>

using bf16 = __nv_bfloat16;

constexpr int DIM = 64;
constexpr int TILE = 16;
constexpr int THREADS = TILE * TILE;
constexpr int PER_THREAD = DIM / TILE;

// A block works on head blockIdx.y.
struct Inputs {
  const bf16 *q, *k, *v, *dout;
  const float *lse, *delta;
  int seq;

  __device__ size_t row(int position) const { return (size_t)blockIdx.y * seq + position; }
};

// A square of queries and keys, and all that comes of it.
struct Tiles {
  float p[TILE][TILE], ds[TILE][TILE];
  float q[TILE][DIM + 1], dout[TILE][DIM + 1];
  float k[TILE][DIM + 1], v[TILE][DIM + 1];
};

// One warp for each row: delta = dout . out.
__global__ void delta_kernel(const bf16* out, const bf16* dout, float* delta, int rows) {
  const size_t row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= rows) return;
  float sum = 0.0f;
  for (int d = threadIdx.x; d < DIM; d += 32) {
    sum += __bfloat162float(out[row * DIM + d]) * __bfloat162float(dout[row * DIM + d]);
  }
  for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_xor_sync(0xffffffff, sum, offset);
  if (threadIdx.x == 0) delta[row] = sum;
}

__device__ void load_tile(float (*tile)[DIM + 1], const bf16* from, const Inputs& in, int start) {
  for (int i = threadIdx.y * TILE + threadIdx.x; i < TILE * DIM; i += THREADS) {
    tile[i / DIM][i % DIM] = start + i / DIM < in.seq ? __bfloat162float(from[in.row(start) * DIM + i]) : 0.0f;
  }
}

// Each thread works out p and ds for one query and one key.
__device__ void fill_scores(Tiles& tiles, const Inputs& in, int first_query, int first_key) {
  __syncthreads();
  const int i = first_query + threadIdx.y;
  float score = 0.0f;
  float dp = 0.0f;
  for (int d = 0; d < DIM; ++d) {
    score += tiles.q[threadIdx.y][d] * tiles.k[threadIdx.x][d];
    dp += tiles.dout[threadIdx.y][d] * tiles.v[threadIdx.x][d];
  }
  const bool counts = i < in.seq && first_key + threadIdx.x <= i;
  const float p = counts ? expf(score * 0.125f - in.lse[in.row(i)]) : 0.0f;
  tiles.p[threadIdx.y][threadIdx.x] = p;
  tiles.ds[threadIdx.y][threadIdx.x] = counts ? p * (dp - in.delta[in.row(i)]) * 0.125f : 0.0f;
  __syncthreads();
}

__device__ void store_row(bf16* to, const float* sums, const Inputs& in, int position) {
  if (position >= in.seq) return;
  for (int c = 0; c < PER_THREAD; ++c) to[in.row(position) * DIM + c * TILE + threadIdx.x] = __float2bfloat16(sums[c]);
}

// A block keeps a tile of queries, and walks over the keys before them.
__global__ void query_gradient_kernel(Inputs in, bf16* dq) {
  __shared__ Tiles tiles;
  const int first_query = blockIdx.x * TILE;
  load_tile(tiles.q, in.q, in, first_query);
  load_tile(tiles.dout, in.dout, in, first_query);
  float sums[PER_THREAD] = {};
  for (int first_key = 0; first_key <= first_query; first_key += TILE) {
    load_tile(tiles.k, in.k, in, first_key);
    load_tile(tiles.v, in.v, in, first_key);
    fill_scores(tiles, in, first_query, first_key);
    for (int j = 0; j < TILE; ++j) {
      for (int c = 0; c < PER_THREAD; ++c) sums[c] += tiles.ds[threadIdx.y][j] * tiles.k[j][c * TILE + threadIdx.x];
    }
    __syncthreads();
  }
  store_row(dq, sums, in, first_query + threadIdx.y);
}

// A block keeps a tile of keys, and walks over the queries after them.
__global__ void key_gradient_kernel(Inputs in, bf16* dk, bf16* dv) {
  __shared__ Tiles tiles;
  const int first_key = blockIdx.x * TILE;
  load_tile(tiles.k, in.k, in, first_key);
  load_tile(tiles.v, in.v, in, first_key);
  float k_sums[PER_THREAD] = {};
  float v_sums[PER_THREAD] = {};
  for (int first_query = first_key; first_query < in.seq; first_query += TILE) {
    load_tile(tiles.q, in.q, in, first_query);
    load_tile(tiles.dout, in.dout, in, first_query);
    fill_scores(tiles, in, first_query, first_key);
    for (int i = 0; i < TILE; ++i) {
      for (int c = 0; c < PER_THREAD; ++c) {
        k_sums[c] += tiles.ds[i][threadIdx.y] * tiles.q[i][c * TILE + threadIdx.x];
        v_sums[c] += tiles.p[i][threadIdx.y] * tiles.dout[i][c * TILE + threadIdx.x];
      }
    }
    __syncthreads();
  }
  store_row(dk, k_sums, in, first_key + threadIdx.y);
  store_row(dv, v_sums, in, first_key + threadIdx.y);
}

void attention_backward(const bf16* q, const bf16* k, const bf16* v, const bf16* out, const float* lse,
                        const bf16* dout, float* delta, bf16* dq, bf16* dk, bf16* dv, int heads, int seq,
                        cudaStream_t stream) {
  const Inputs in{q, k, v, dout, lse, delta, seq};
  const dim3 grid((seq + TILE - 1) / TILE, heads);
  delta_kernel<<<(heads * seq + 7) / 8, dim3(32, 8), 0, stream>>>(out, dout, delta, heads * seq);
  query_gradient_kernel<<<grid, dim3(TILE, TILE), 0, stream>>>(in, dq);
  key_gradient_kernel<<<grid, dim3(TILE, TILE), 0, stream>>>(in, dk, dv);
}
