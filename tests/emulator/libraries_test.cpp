#include <gtest/gtest.h>

#include <numeric>

#include "tests/emulator/rig.hpp"

namespace warpsmith::emulator::libraries_test {
namespace {

constexpr std::uint32_t block_threads = 128;

// Each PAIR reads `x`, where x[i] is i, and gives each thread's word of `y` its number. It is innocent where `g` is 0.
constexpr const char* source = R"(
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/barrier>
#include <cuda/pipeline>
namespace cg = cooperative_groups;
#pragma nv_diag_suppress static_var_with_dynamic_init
#define PAIR(name) KERNEL name(const int* x, int* y, int g)
#define T (int)threadIdx.x
#define I (int)(blockIdx.x * blockDim.x + threadIdx.x)
using Barrier = cuda::barrier<cuda::thread_scope_block>;
using Aligned = cuda::aligned_size_t<16>;

PAIR(barrier_copy) {
  __shared__ alignas(16) int tile[128];
  __shared__ Barrier barrier;
  auto block = cg::this_thread_block();
  if (T == 0) init(&barrier, 128 + (g == 2));
  block.sync();
  cuda::memcpy_async(block, tile, x + I - T, Aligned(512), barrier);
  if (g == 1) block.sync(); else barrier.arrive_and_wait();
  y[I] = tile[T];
}
PAIR(block_pipeline) {
  __shared__ alignas(16) int tile[2][128];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  auto block = cg::this_thread_block();
  auto pipeline = cuda::make_pipeline(block, &state);
  int sum = 0;
  for (int k = 0, fetched = 0; k < 5; ++k) {
    for (; fetched < 5 && fetched < k + 2; ++fetched) {
      pipeline.producer_acquire();
      cuda::memcpy_async(block, tile[fetched % 2], x + 128 * fetched, Aligned(512), pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    if (g == 1) pipeline.consumer_release();
    sum += tile[k % 2][127 - T];
    if (g != 1) pipeline.consumer_release();
  }
  y[I] = I + sum - 1280 - 5 * (127 - T);
}
PAIR(thread_pipeline) {
  __shared__ int tile[128];
  auto pipeline = cuda::make_pipeline();
  pipeline.producer_acquire();
  cuda::memcpy_async(tile + T, x + I, sizeof(int), pipeline);
  pipeline.producer_commit();
  if (g == 0) pipeline.consumer_wait();
  y[I] = *(volatile int*)(tile + T);
  pipeline.consumer_release();
}
PAIR(group_copy) {
  __shared__ alignas(16) int tile[128];
  auto block = cg::this_thread_block();
  cg::memcpy_async(block, tile, x + I - T, 512);
  if (g == 1) block.sync(); else cg::wait(block);
  y[I] = tile[T];
}
PAIR(wide_tiles) {
  __shared__ int tile[128];
  auto half = cg::tiled_partition<64>(cg::this_thread_block());
  int sum = cg::reduce(half, T % 64, cg::plus<int>()) - 2016 + cg::exclusive_scan(half, 1) - T % 64;
  sum += half.shfl(T, 40) - T / 64 * 64 - 40;
  tile[T ^ (g ? 64 : 32)] = I ^ 32;
  half.sync();
  y[I] = tile[T] + sum;
}
PAIR(grid_steps) {
  auto grid = cg::this_grid();
  int size = grid.size(), value = 0;
  for (int step = 0; step < 3; ++step) {
    y[I] = I + step;
    grid.sync();
    value = y[size - 1 - I] - step;
    if (g == 0) grid.sync();
  }
  y[I] = size - 1 - value;
}
#if __CUDA_ARCH__ >= 900
extern "C" __global__ void __cluster_dims__(2) cluster_swap(const int* x, int* y, int g) {
  __shared__ int tile[128];
  auto cluster = cg::this_cluster();
  tile[T] = I ^ 128;
  cluster.sync();
  y[I] = cluster.map_shared_rank(tile, cluster.block_rank() ^ 1)[T] + cluster.dim_blocks().x - 2;
  if (g == 0) cluster.sync();
}
#endif
)";

constexpr const char* cub_source = R"(
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
KERNEL primitives(const int* x, int* y, int g) {
  using Load = cub::BlockLoad<int, 128, 2, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Sort = cub::BlockRadixSort<int, 128, 2>;
  using Reduce = cub::BlockReduce<int, 128>;
  using Scan = cub::BlockScan<int, 128>;
  __shared__ union { Load::TempStorage load; Sort::TempStorage sort; Reduce::TempStorage reduce; Scan::TempStorage scan; } room;
  __shared__ cub::WarpScan<int>::TempStorage warp_scans[4];
  __shared__ cub::WarpReduce<int, 8>::TempStorage warp_sums[16];
  int t = threadIdx.x, keys[2], before, lane;
  Load(room.load).Load(x, keys);
  if (g == 0) __syncthreads();
  Sort(room.sort).SortDescending(keys);
  __syncthreads();
  int sum = Reduce(room.reduce).Sum(keys[0], 100);
  __syncthreads();
  Scan(room.scan).ExclusiveSum(1, before);
  cub::WarpScan<int>(warp_scans[t / 32]).ExclusiveSum(1, lane);
  int eight = cub::WarpReduce<int, 8>(warp_sums[t / 8]).Sum(1);
  y[blockIdx.x * 128 + t] = blockIdx.x * 128 + before + (keys[1] - 254 + 2 * t) + (t == 0 ? sum - 15600 : 0) + lane - t % 32 + (t % 8 == 0 ? eight - 8 : 0);
}
)";

const Compiled& hopper() {
  static const Compiled compiled = compile(source);
  return compiled;
}

/// An innocent run must also give the right numbers.
Finding judge(const Compiled& compiled, const std::string& kernel, int guilt, bool is_cooperative = false) {
  LaunchShape launch = shape(6, block_threads);
  launch.is_cooperative = is_cooperative;
  std::vector<int> numbers(launch.grid.count() * block_threads);
  std::iota(numbers.begin(), numbers.end(), 0);
  for (const bool checks : {true, false}) {
    Rig rig(compiled,
            {.threads = 2, .instruction_budget = 1'000'000, .check_races = checks, .check_unwritten = checks});
    const Address y = rig.zeros<int>(numbers.size());
    rig.device().settings().outputs = {y};
    Finding finding = Rig::finding_of([&] {
      rig.run(kernel, launch, rig.upload(numbers), y, guilt);
      rig.device().end_call();
    });
    if (guilt != 0 || finding.verdict != Verdict::correct) return finding;
    EXPECT_EQ(rig.download<int>(y, numbers.size()), numbers) << kernel;
  }
  return {.verdict = Verdict::correct};
}

void check_pair(const Compiled& compiled, const std::string& kernel, bool is_cooperative = false) {
  EXPECT_EQ(summary(judge(compiled, kernel, 0, is_cooperative)), "correct");
  const Finding finding = judge(compiled, kernel, 1, is_cooperative);
  EXPECT_EQ(finding.verdict, Verdict::race) << kernel << ": " << finding.message;
}

void check_copies(const Compiled& compiled) {
  for (const char* kernel : {"barrier_copy", "block_pipeline", "thread_pipeline", "group_copy"})
    check_pair(compiled, kernel);
  const std::string stuck = summary(judge(compiled, "barrier_copy", 2));
  EXPECT_TRUE(stuck.starts_with("sync_error") && stuck.find("128 of its 129 arrivals") != std::string::npos) << stuck;
}

TEST(Libraries, CopyAsynchronouslyOnHopper) { check_copies(hopper()); }

TEST(Libraries, CopyAsynchronouslyOnAmpere) { check_copies(compile(source, {"-arch=compute_80"})); }

TEST(Libraries, SynchroniseTilesClustersAndGrids) {
  check_pair(hopper(), "wide_tiles");
  check_pair(hopper(), "cluster_swap");
  check_pair(hopper(), "grid_steps", true);
}

TEST(Libraries, NeedACooperativeLaunchForAGridSync) {
  const std::string finding = summary(judge(hopper(), "grid_steps", 0));
  EXPECT_TRUE(finding.starts_with("launch_error") && finding.find("cudaLaunchCooperativeKernel") != std::string::npos)
      << finding;
}

TEST(Libraries, RunTheBlockAndWarpPrimitivesOfCub) { check_pair(compile(cub_source), "primitives"); }

}  // namespace
}  // namespace warpsmith::emulator::libraries_test
