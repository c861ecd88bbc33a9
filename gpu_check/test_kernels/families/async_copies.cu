// Needs sm_80.
#include "family.cuh"

__global__ void async_copies(const unsigned* x, unsigned* exact, float* close) {
  Thread t(x, exact, close);
  __shared__ uint4 whole[BLOCK], partial[BLOCK];
  const unsigned* from = x + t.index / 4 * 4;
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;\ncp.async.commit_group;"
               :
               : "r"(shared_address(&whole[threadIdx.x])), "l"(from)
               : "memory");
  // What lies past the source's size becomes zero.
  asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;\ncp.async.commit_group;"
               :
               : "r"(shared_address(&partial[threadIdx.x])), "l"(from + THREADS), "r"(t.index % 5 * 4)
               : "memory");
  const auto put_others = [&](const uint4* tile) {
    __syncthreads();
    const uint4 words = tile[BLOCK - 1 - threadIdx.x];
    t.put(wide(words.x, words.y));
    t.put(wide(words.z, words.w));
  };
  asm volatile("cp.async.wait_group 1;" ::: "memory");
  put_others(whole);
  asm volatile("cp.async.wait_group 0;" ::: "memory");
  put_others(partial);
}

void run(const unsigned* x, unsigned* exact, float* close, cudaStream_t stream) {
  async_copies<<<THREADS / BLOCK, BLOCK, 0, stream>>>(x, exact, close);
}
