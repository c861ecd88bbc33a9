#define KERNEL extern "C" __global__ void
constexpr int size = 512;
__device__ unsigned shared(const void* p) { return __cvta_generic_to_shared(p); }

// Copies 64 lines of 64 halves, with the 128-byte swizzle.
__device__ void stage(uint4* tile, const uint4* from, int first_line, int k) {
  for (int i = threadIdx.x; i < 512; i += 128)
    tile[i ^ i / 8 % 8] = from[(first_line + i / 8) * (size / 8) + k / 8 + i % 8];
}

// C = A x B, with B by columns. A block takes 64 x 64 of C, and a warp 16 of its rows.
template <class Step>
__device__ void hgemm(const uint4* a, const uint4* b, float* c, Step step) {
  __shared__ __align__(1024) uint4 left[512], right[512];
  const int row = blockIdx.x / (size / 64) * 64, column = blockIdx.x % (size / 64) * 64;
  float d[32] = {};
  for (int k = 0; k < size; k += 64) {
    stage(left, a, row, k);
    stage(right, b, column, k);
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
#pragma unroll
    for (int piece = 0; piece < 8; piece += 2) step(d, left, right, piece);
    __syncthreads();
  }
  c += (row + threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4) * size + column + threadIdx.x % 4 * 2;
#pragma unroll
  for (int i = 0; i < 32; ++i) c[i / 2 % 2 * 8 * size + i / 4 * 8 + i % 2] = d[i];
}

__device__ void load(unsigned (&r)[4], const uint4* tile, int line, int piece) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
               : "r"(shared(tile + line * 8 + (piece ^ line % 8))));
}

KERNEL by_mma(const uint4* a, const uint4* b, float* c) {
  hgemm(a, b, c, [](float* d, const uint4* left, const uint4* right, int piece) {
    const int lane = threadIdx.x % 32;
    unsigned x[4], y[4];
    load(x, left, threadIdx.x / 32 * 16 + lane % 16, piece + lane / 16);
#pragma unroll
    for (int n = 0; n < 8; ++n, d += 4) {
      if (n % 2 == 0) load(y, right, 8 * n + lane / 16 * 8 + lane % 8, piece + lane / 8 % 2);
      asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, "
          "%2, %3};"
          : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
          : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[n % 2 * 2]), "r"(y[n % 2 * 2 + 1]));
    }
  });
}

#define EIGHT(i)                                                                                              \
  "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3]), "+f"(d[i + 4]), "+f"(d[i + 5]), "+f"(d[i + 6]), \
      "+f"(d[i + 7])
KERNEL by_wgmma(const uint4* a, const uint4* b, float* c) {
  hgemm(a, b, c, [](float* d, const uint4* left, const uint4* right, int piece) {
    const auto descriptor = [&](const uint4* tile) {
      return (shared(tile + piece) & 0x3ffff) >> 4 | 64ull << 32 | 1ull << 62;
    };
    asm volatile(
        "wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {%0, %1, %2, %3, %4, %5, %6, "
        "%7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, "
        "%28, %29, %30, %31}, %32, %33, 1, 1, 1, 0, 0;"
        : EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24)
        : "l"(descriptor(left)), "l"(descriptor(right)));
    if (piece == 6) asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
  });
}
