// Needs sm_90.
#include "family.cuh"

constexpr unsigned CLUSTER = 4;

__device__ void sync_cluster() { asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory"); }

__global__ void clusters(const unsigned* x, unsigned* exact, float* close) {
  Thread t(x, exact, close);
  __shared__ unsigned words[BLOCK], sums[BLOCK];
  words[threadIdx.x] = t.a;
  sums[threadIdx.x] = t.b;
  sync_cluster();
  for (unsigned rank = 0; rank < CLUSTER; ++rank) {
    t.put(*static_cast<unsigned*>(__cluster_map_shared_rank(&words[BLOCK - 1 - threadIdx.x], rank)));
    atomicAdd(static_cast<unsigned*>(__cluster_map_shared_rank(&sums[threadIdx.x], rank)), t.c);
  }
  sync_cluster();
  t.put(sums[threadIdx.x]);
  t.put(__clusterRelativeBlockRank());
  t.put(__clusterIdx().x);
}

void run(const unsigned* x, unsigned* exact, float* close, cudaStream_t stream) {
  cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {CLUSTER, 1, 1};
  const cudaLaunchConfig_t config{dim3(THREADS / BLOCK), dim3(BLOCK), 0, stream, &cluster, 1};
  cudaLaunchKernelEx(&config, clusters, x, exact, close);
}
