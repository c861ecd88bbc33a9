// Model-written. A producer warp feeds two warpgroups by TMA, and they multiply by wgmma. For Hopper only.
#include <cuda.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

constexpr int STAGES = 3;
constexpr int TILE = 128;
constexpr int BOX = 64;  // The halves in a swizzled row of 128 bytes, and so a stage's depth.
constexpr int CONSUMERS = 256;

struct Stage {
  __half a[TILE][BOX];
  __half b[TILE / BOX][BOX][BOX];
};

struct Shared {
  union {
    Stage stages[STAGES];
    __half c[TILE / BOX][TILE][BOX];
  };
  uint64_t full[STAGES];
  uint64_t empty[STAGES];
};

__device__ unsigned address_of(const void* shared) { return __cvta_generic_to_shared(shared); }

__device__ void init(uint64_t& barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address_of(&barrier)), "r"(arrivals) : "memory");
}

__device__ void arrive(uint64_t& barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address_of(&barrier)) : "memory");
}

__device__ void arrive_expecting(uint64_t& barrier, unsigned bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address_of(&barrier)), "r"(bytes)
               : "memory");
}

__device__ void wait_for(uint64_t& barrier, int phase) {
  for (int done = 0; !done;) {
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.b32 %0, 1, 0, p; }"
                 : "=r"(done)
                 : "r"(address_of(&barrier)), "r"(phase % 2)
                 : "memory");
  }
}

// What lies beyond the matrix is loaded as zeros, and not stored.
__device__ void load_box(void* to, const CUtensorMap& map, int row, int col, uint64_t& barrier) {
  asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
               :
               : "r"(address_of(to)), "l"(&map), "r"(col), "r"(row), "r"(address_of(&barrier))
               : "memory");
}

__device__ void store_box(const CUtensorMap& map, int row, int col, const void* from) {
  asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];"
               :
               : "l"(&map), "r"(col), "r"(row), "r"(address_of(from))
               : "memory");
}

// The 128-byte swizzle, with 1024 bytes from one group of 8 rows to the next. Only b spans two boxes.
__device__ uint64_t describe(const __half* start) {
  constexpr uint64_t next_box = BOX * BOX * sizeof(__half);
  return (address_of(start) & 0x3ffff) / 16 | next_box / 16 << 16 | 1024ull / 16 << 32 | 1ull << 62;
}

#define FOUR(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SIXTEEN(i) FOUR(i), FOUR(i + 4), FOUR(i + 8), FOUR(i + 12)
#define ALL_SUMS SIXTEEN(0), SIXTEEN(16), SIXTEEN(32), SIXTEEN(48)

// The last argument says that b's rows run along n.
__device__ void multiply(float (&sums)[64], uint64_t a, uint64_t b) {
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {"
      "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
      "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
      "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
      "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63}, %64, %65, 1, 1, 1, 0, 1;"
      : ALL_SUMS
      : "l"(a), "l"(b));
}

__device__ void produce(Shared& shared, const CUtensorMap& a, const CUtensorMap& b, int top, int left, int steps) {
  for (int step = 0; step < steps; ++step) {
    const int slot = step % STAGES;
    if (step >= STAGES) wait_for(shared.empty[slot], step / STAGES - 1);
    arrive_expecting(shared.full[slot], sizeof(Stage));
    load_box(shared.stages[slot].a, a, top, step * BOX, shared.full[slot]);
    for (int box = 0; box < TILE / BOX; ++box) {
      load_box(shared.stages[slot].b[box], b, step * BOX, left + box * BOX, shared.full[slot]);
    }
  }
}

// A stage is given back one step late, so that the tensor cores always have work queued.
__device__ void consume(Shared& shared, float (&sums)[64], int steps) {
  const int first_row = threadIdx.x / 128 * 64;
  for (int step = 0; step < steps; ++step) {
    const Stage& stage = shared.stages[step % STAGES];
    wait_for(shared.full[step % STAGES], step / STAGES);
    asm volatile("wgmma.fence.sync.aligned;" : ALL_SUMS::"memory");
#pragma unroll
    for (int i = 0; i < BOX; i += 16) multiply(sums, describe(&stage.a[first_row][i]), describe(stage.b[0][i]));
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::: "memory");
    if (step > 0 && threadIdx.x % 32 == 0) arrive(shared.empty[(step - 1) % STAGES]);
  }
  asm volatile("wgmma.wait_group.sync.aligned 0;" : ALL_SUMS::"memory");
}

// The results take the place of the stages, swizzled as the stores expect.
__device__ void write_results(Shared& shared, const float (&sums)[64], const CUtensorMap& c, int top, int left) {
  const int lane = threadIdx.x % 32;
  asm volatile("bar.sync 1, %0;" ::"n"(CONSUMERS) : "memory");
#pragma unroll
  for (int i = 0; i < 64; i += 2) {
    const int row = threadIdx.x / 32 * 16 + i % 4 * 4 + lane / 4;
    const int piece = i / 4 % 8 ^ row % 8;
    *(__half2*)&shared.c[i / 32][row][piece * 8 + lane % 4 * 2] = __floats2half2_rn(sums[i], sums[i + 1]);
  }
  asm volatile("fence.proxy.async.shared::cta; bar.sync 1, %0;" ::"n"(CONSUMERS) : "memory");
  if (threadIdx.x != 0) return;
  for (int box = 0; box < TILE / BOX; ++box) store_box(c, top, left + box * BOX, shared.c[box]);
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
}

__global__ void __launch_bounds__(CONSUMERS + 32, 2)
    hgemm_kernel(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
                 const __grid_constant__ CUtensorMap c, int steps) {
  extern __shared__ __align__(1024) char memory[];
  Shared& shared = *(Shared*)memory;
  const int top = blockIdx.y * TILE;
  const int left = blockIdx.x * TILE;
  if (threadIdx.x < STAGES) {
    init(shared.full[threadIdx.x], 1);
    init(shared.empty[threadIdx.x], CONSUMERS / 32);
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }
  __syncthreads();

  if (threadIdx.x < CONSUMERS) {
    float sums[64] = {};
    consume(shared, sums, steps);
    write_results(shared, sums, c, top, left);
  } else if (threadIdx.x == CONSUMERS) {
    produce(shared, a, b, top, left, steps);
  }
}

static CUtensorMap map_of(const __half* matrix, cuuint64_t rows, cuuint64_t cols, cuuint32_t box_rows) {
  void* encode = nullptr;
  cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &encode, 12000, cudaEnableDefault);
  const cuuint64_t extents[] = {cols, rows};
  const cuuint64_t pitch[] = {cols * sizeof(__half)};
  const cuuint32_t box[] = {BOX, box_rows};
  const cuuint32_t steps[] = {1, 1};
  CUtensorMap map;
  ((decltype(&cuTensorMapEncodeTiled))encode)(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, (void*)matrix, extents, pitch,
                                              box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                                              CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return map;
}

void hgemm(const __half* a, const __half* b, __half* c, int m, int n, int k, cudaStream_t stream) {
  cudaFuncSetAttribute(hgemm_kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(Shared));
  const dim3 grid((n + TILE - 1) / TILE, (m + TILE - 1) / TILE);
  hgemm_kernel<<<grid, CONSUMERS + 32, sizeof(Shared), stream>>>(map_of(a, m, k, TILE), map_of(b, k, n, BOX),
                                                                 map_of(c, m, n, TILE), (k + BOX - 1) / BOX);
}
