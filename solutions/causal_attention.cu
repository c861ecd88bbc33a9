// Model-written. Flash attention: scores and probabilities stay in the registers of mma.sync, while cp.async fetches
// the next keys and values into swizzled tiles. For Ampere and later.
#include <cuda_bf16.h>
#include <cuda_runtime.h>

using bf16 = __nv_bfloat16;

constexpr int DIM = 64;
constexpr int TILE = 64;  // Of queries and of keys. Each of four warps has 16 queries.
constexpr int THREADS = 128;
constexpr float SCALE = 0.125f * 1.44269504f;  // For exp2.
constexpr unsigned ALL_LANES = 0xffffffff;

// A piece is 8 values. A row's pieces are shuffled, so that a column of them meets every bank.
struct Tile {
  uint4 pieces[TILE][DIM / 8];

  __device__ unsigned at(int row, int piece) const { return __cvta_generic_to_shared(&pieces[row][piece ^ row % 8]); }
};

// Rows beyond the sequence repeat its last, and are masked later.
__device__ void fetch(Tile& tile, const bf16* head, int pitch, int start, int seq) {
  for (int i = 0; i < TILE * 8 / THREADS; ++i) {
    const int row = i * (THREADS / 8) + threadIdx.x / 8;
    const int piece = threadIdx.x % 8;
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(tile.at(row, piece)),
                 "l"(head + min(start + row, seq - 1) * pitch + piece * 8)
                 : "memory");
  }
}

__device__ uint4 load_matrices(unsigned address) {
  uint4 m;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(m.x), "=r"(m.y), "=r"(m.z), "=r"(m.w)
               : "r"(address)
               : "memory");
  return m;
}

__device__ uint4 load_transposed(unsigned address) {
  uint4 m;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(m.x), "=r"(m.y), "=r"(m.z), "=r"(m.w)
               : "r"(address)
               : "memory");
  return m;
}

__device__ void multiply(float (&sums)[4], uint4 a, unsigned b0, unsigned b1) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
}

__device__ unsigned pack(float low, float high) {
  const __nv_bfloat162 pair = __floats2bfloat162_rn(low, high);
  return *(const unsigned*)&pair;
}

__device__ float power_of_two(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// A lane has a part of two rows, eight apart. Of each four numbers, the first two are the upper row's.
struct Rows {
  float sums[DIM / 8][4] = {};
  float largest[2] = {-INFINITY, -INFINITY};
  float total[2] = {};

  // Turns scores into weights, and rescales what came before to the new maximum.
  __device__ void weigh(float (&scores)[TILE / 8][4]) {
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      float raised = largest[row];
      for (const auto& four : scores) raised = fmaxf(raised, fmaxf(four[2 * row], four[2 * row + 1]));
      raised = fmaxf(raised, __shfl_xor_sync(ALL_LANES, raised, 1));
      raised = fmaxf(raised, __shfl_xor_sync(ALL_LANES, raised, 2));
      const float shrink = power_of_two((largest[row] - raised) * SCALE);
      largest[row] = raised;
      total[row] *= shrink;
#pragma unroll
      for (int i = 2 * row; i < 2 * row + 2; ++i) {
        for (auto& four : sums) four[i] *= shrink;
        for (auto& four : scores) total[row] += four[i] = power_of_two(four[i] * SCALE - raised * SCALE);
      }
    }
  }
};

__global__ void __launch_bounds__(THREADS)
    attention_kernel(const bf16* q, const bf16* k, const bf16* v, bf16* out, int seq, int kv_heads, int group) {
  __shared__ Tile queries, keys[2], values[2];
  const int last_step = gridDim.y - 1 - blockIdx.y;  // The longest blocks start first.
  const int lane = threadIdx.x % 32;
  const int top = threadIdx.x / 32 * 16;
  const int kv_pitch = kv_heads * DIM;
  const int pitch = kv_pitch * group;
  const size_t own = (size_t)blockIdx.z * seq * pitch + blockIdx.x * DIM;
  const size_t shared_head = (size_t)blockIdx.z * seq * kv_pitch + blockIdx.x / group * DIM;
  const auto fetch_step = [&](int step) {
    fetch(keys[step % 2], k + shared_head, kv_pitch, step * TILE, seq);
    fetch(values[step % 2], v + shared_head, kv_pitch, step * TILE, seq);
  };
  fetch(queries, q + own, pitch, last_step * TILE, seq);
  fetch_step(0);

  Rows rows;
  uint4 query[DIM / 16];
  for (int step = 0; step <= last_step; ++step) {
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
    if (step < last_step) fetch_step(step + 1);
    if (step == 0) {
#pragma unroll
      for (int d = 0; d < DIM / 16; ++d) query[d] = load_matrices(queries.at(top + lane % 16, 2 * d + lane / 16));
    }

    float scores[TILE / 8][4] = {};
#pragma unroll
    for (int j = 0; j < TILE / 8; ++j) {
#pragma unroll
      for (int d = 0; d < DIM / 16; d += 2) {
        const uint4 key = load_matrices(keys[step % 2].at(8 * j + lane % 8, 2 * d + lane / 8));
        multiply(scores[j], query[d], key.x, key.y);
        multiply(scores[j], query[d + 1], key.z, key.w);
      }
    }
    if (step == last_step) {
#pragma unroll
      for (int i = 0; i < TILE / 2; ++i) {
        if (i / 4 * 8 + lane % 4 * 2 + i % 2 > top + lane / 4 + i % 4 / 2 * 8) scores[i / 4][i % 4] = -INFINITY;
      }
    }
    rows.weigh(scores);

#pragma unroll
    for (int j = 0; j < TILE / 8; j += 2) {
      const uint4 weights{pack(scores[j][0], scores[j][1]), pack(scores[j][2], scores[j][3]),
                          pack(scores[j + 1][0], scores[j + 1][1]), pack(scores[j + 1][2], scores[j + 1][3])};
#pragma unroll
      for (int d = 0; d < DIM / 8; d += 2) {
        const uint4 value = load_transposed(values[step % 2].at(8 * j + lane % 16, d + lane / 16));
        multiply(rows.sums[d], weights, value.x, value.y);
        multiply(rows.sums[d + 1], weights, value.z, value.w);
      }
    }
  }

#pragma unroll
  for (int row = 0; row < 2; ++row) {
    float total = rows.total[row];
    total += __shfl_xor_sync(ALL_LANES, total, 1);
    total += __shfl_xor_sync(ALL_LANES, total, 2);
    const int position = last_step * TILE + top + 8 * row + lane / 4;
    if (position >= seq) continue;
    const float scale = 1.0f / total;
    unsigned* to = (unsigned*)(out + own + position * pitch) + lane % 4;
#pragma unroll
    for (int d = 0; d < DIM / 8; ++d)
      to[4 * d] = pack(rows.sums[d][2 * row] * scale, rows.sums[d][2 * row + 1] * scale);
  }
}

void causal_attention(const bf16* q, const bf16* k, const bf16* v, bf16* out, int batch, int seq, int kv_heads,
                      int group, cudaStream_t stream) {
  const dim3 grid(kv_heads * group, (seq + TILE - 1) / TILE, batch);
  attention_kernel<<<grid, THREADS, 0, stream>>>(q, k, v, out, seq, kv_heads, group);
}
