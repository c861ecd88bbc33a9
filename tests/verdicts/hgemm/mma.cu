#include <cuda_fp16.h>

__device__ void load_four(unsigned (&to)[4], const half (*tile)[16], bool transposed) {
  const unsigned row = __cvta_generic_to_shared(&tile[threadIdx.x % 16][threadIdx.x / 16 * 8]);
  if (transposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(row)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(row)
                 : "memory");
  }
}

__global__ void by_hand(const half* a, const half* b, half* c, int m, int k) {
  __shared__ __align__(16) half tiles[2][16][16];
  float sums[2][4] = {};
  for (int start = 0; start < k; start += 16) {
    for (int i = threadIdx.x; i < 256; i += 32) {
      tiles[0][i / 16][i % 16] = a[min(blockIdx.x * 16 + i / 16, m - 1) * k + start + i % 16];
      tiles[1][i / 16][i % 16] = b[start * 16 + i];
    }
    __syncthreads();
    unsigned p[4], q[4];
    load_four(p, tiles[0], false);
    load_four(q, tiles[1], true);
    for (int j = 0; j < 2; ++j) {
      asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
          : "+f"(sums[j][0]), "+f"(sums[j][1]), "+f"(sums[j][2]), "+f"(sums[j][3])
          : "r"(p[0]), "r"(p[1]), "r"(p[2]), "r"(p[3]), "r"(q[2 * j]), "r"(q[2 * j + 1]));
    }
    __syncthreads();
  }
  for (int i = 0; i < 8; ++i) {
    const int row = blockIdx.x * 16 + threadIdx.x / 4 + i % 4 / 2 * 8;
    if (row < m) c[row * 16 + i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2] = sums[i / 4][i % 4];
  }
}

void hgemm(const half* a, const half* b, half* c, int m, int k) { by_hand<<<(m + 15) / 16, 32>>>(a, b, c, m, k); }
