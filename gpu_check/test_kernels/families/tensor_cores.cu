// Needs sm_80.
#include "family.cuh"

#define MMA(shape_and_types, kind, d, a, b)                                                        \
  asm("mma.sync.aligned." shape_and_types " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
      : kind(d[0]), kind(d[1]), kind(d[2]), kind(d[3])                                             \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

// The sums differ in their last bits unless the emulator aligns and truncates as the card does.
__global__ void tensor_cores(const unsigned* x, unsigned* exact, float* close) {
  Thread t(x, exact, close);
  const unsigned a[4] = {moderate(t.a), moderate(t.b), moderate(t.c), moderate(t.a * 3)};
  const unsigned b[2] = {moderate(t.b * 5), moderate(t.c * 7)};
  float halves[4] = {0, 1, -100, 0.001f}, brains[4] = {0, 1, -100, 0.001f}, tf32s[4] = {0, 1, -100, 0.001f};
  int bytes[4] = {0, 1, -100, 1000};
  MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f", halves, a, b);
  MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f", brains, a, b);
  MMA("m16n8k8.row.col.f32.tf32.tf32.f32", "+f", tf32s, a, b);
  MMA("m16n8k32.row.col.s32.s8.u8.s32", "+r", bytes, a, b);

  __shared__ uint4 rows[BLOCK];
  rows[threadIdx.x] = {t.a, t.b, t.c, t.index};
  __syncwarp();
  unsigned loaded[4];
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(loaded[0]), "=r"(loaded[1]), "=r"(loaded[2]), "=r"(loaded[3])
               : "r"(shared_address(&rows[threadIdx.x ^ 5]))
               : "memory");
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    t.put(halves[i]);
    t.put(brains[i]);
    t.put(tf32s[i]);
    t.put(bytes[i]);
    t.put(loaded[i]);
  }
}

void run(const unsigned* x, unsigned* exact, float* close, cudaStream_t stream) {
  tensor_cores<<<THREADS / BLOCK, BLOCK, 0, stream>>>(x, exact, close);
}
