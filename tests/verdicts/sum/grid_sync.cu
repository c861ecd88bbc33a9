#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

namespace cg = cooperative_groups;

__global__ void whole_grid(const float* x, float* partials, float* total, int n) {
  const cg::grid_group grid = cg::this_grid();
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  float own = 0;
  for (int i = grid.thread_rank(); i < n; i += grid.size()) own += x[i];
  partials[grid.thread_rank() / 32] = cg::reduce(warp, own, cg::plus<float>());
  grid.sync();
  if (grid.thread_rank() < 32) *total = cg::reduce(warp, partials[warp.thread_rank()], cg::plus<float>());
}

void sum(const float* x, float* partials, float* total, int n, cudaStream_t stream) {
  void* arguments[] = {&x, &partials, &total, &n};
  cudaLaunchCooperativeKernel((void*)whole_grid, 8, 128, arguments, 0, stream);
}
