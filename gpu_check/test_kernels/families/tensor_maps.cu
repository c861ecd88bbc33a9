// Needs sm_90.
#include <cuda.h>

#include "family.cuh"

constexpr unsigned BOX_ROWS = 8;

// Each block loads a swizzled box of x, seen as rows of 96 words. Some boxes reach past an edge, and get zeros there.
__global__ void tensor_maps(const __grid_constant__ CUtensorMap map, const unsigned* x, unsigned* exact, float* close) {
  Thread t(x, exact, close);
  __shared__ alignas(1024) unsigned box[BLOCK];
  __shared__ unsigned long long arrived;
  const unsigned barrier = shared_address(&arrived);
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;\nfence.proxy.async;" ::"r"(barrier) : "memory");
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(4 * BLOCK) : "memory");
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
        :
        : "r"(shared_address(box)), "l"(&map), "r"(blockIdx.x % 4 * 28 - 4), "r"(blockIdx.x * 9 - 3), "r"(barrier)
        : "memory");
  }
  __syncthreads();
  for (unsigned done = 0; done == 0;) {
    asm volatile("{\n.reg .pred p;\nmbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0;\nselp.u32 %0, 1, 0, p;\n}"
                 : "=r"(done)
                 : "r"(barrier)
                 : "memory");
  }
  t.put(box[threadIdx.x]);
}

void run(const unsigned* x, unsigned* exact, float* close, cudaStream_t stream) {
  const cuuint64_t extents[] = {96, 3 * THREADS / 96}, pitch = 96 * sizeof *x;
  const cuuint32_t box[] = {BLOCK / BOX_ROWS, BOX_ROWS}, steps[] = {1, 1};
  CUtensorMap map;
  cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_UINT32, 2, const_cast<unsigned*>(x), extents, &pitch, box, steps,
                         CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                         CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  tensor_maps<<<THREADS / BLOCK, BLOCK, 0, stream>>>(map, x, exact, close);
}
