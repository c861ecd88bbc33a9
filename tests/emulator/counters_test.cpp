#include <gtest/gtest.h>

#include "tests/emulator/rig.hpp"

namespace warpsmith::emulator::counters_test {
namespace {

const Compiled& kernels() {
  static const Compiled compiled = compile(R"(
template <class V> __device__ void gather(const V* x, const int* at, V* y) {
  int i = at[threadIdx.x];
  if (i < 0) return;
  V v = __ldg(x + i);  // gather
  y[threadIdx.x] = v;  // put
}
template <class V> __device__ void banks(const V* x, const int* at, V* y) {
  __shared__ V s[1024];
  for (int i = threadIdx.x; i < 1024; i += 32) s[i] = x[i];
  __syncthreads();
  int i = at[threadIdx.x];
  if (i >= 0) y[threadIdx.x] = s[i];  // banks
}
#define FOR(V, n) \
  KERNEL gather##n(const V* x, const int* at, V* y) { gather(x, at, y); } \
  KERNEL banks##n(const V* x, const int* at, V* y) { banks(x, at, y); }
FOR(char, 1) FOR(float, 4) FOR(double, 8) FOR(float4, 16)
KERNEL atomics(float* x) {
  __shared__ int s[4];
  atomicAdd(s + threadIdx.x % 4, 1);
  atomicAdd(x + (threadIdx.x < 24 ? 0 : threadIdx.x), 1);
}
__constant__ float weights[8];
KERNEL own_memory(float* y, int i) {
  float own[64];
  own[i] = weights[threadIdx.x % 3];
  y[threadIdx.x] = own[threadIdx.x % 4];
}
KERNEL cold_block(float* x, float* y) {
  float v = x[threadIdx.x];
  if (__builtin_expect(threadIdx.x % 8 == 0, 0)) x[threadIdx.x + 32] = v = sinf(v + 1e9f);
  for (int i = 0; i < threadIdx.x % 5; ++i) {
    if (x[i] > threadIdx.x) continue;
    x[threadIdx.x + 64] += v;
  }
  y[threadIdx.x] = v;  // joined
}
KERNEL smooth(const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = x[i] + x[i + 1];
}
)");
  return compiled;
}

/// The counters of the marked line, when lane i accesses element `index(i)`, or nothing if that is negative.
Counters counters_at(const std::string& mark, int bytes, int (*index)(int)) {
  Rig rig(kernels());
  std::vector<int> indices(32);
  for (int lane = 0; lane < 32; ++lane) indices[lane] = index(lane);
  const std::string kernel = (mark == "banks" ? mark : "gather") + std::to_string(bytes);
  return rig.run(kernel, shape(1, 32), rig.zeros<char>(1 << 16), rig.upload(indices), rig.zeros<char>(512))
      .by_line.at(kernels().line_of(mark));
}

using Triple = std::array<std::uint64_t, 3>;

TEST(Counters, GlobalSectorsLinesAndBytes) {
  const auto load = [](int bytes, int (*index)(int)) {
    const Counters counters = counters_at("gather", bytes, index);
    EXPECT_EQ(counters.global_load_requests, 1);
    return Triple{counters.global_load_sectors, counters.global_wavefronts, counters.global_bytes_requested};
  };
  EXPECT_EQ(load(4, [](int i) { return i; }), (Triple{4, 1, 128}));
  EXPECT_EQ(load(4, [](int i) { return i + 1; }), (Triple{5, 2, 128}));
  EXPECT_EQ(load(4, [](int i) { return 31 - i; }), (Triple{4, 1, 128}));
  EXPECT_EQ(load(4, [](int) { return 9; }), (Triple{1, 1, 4}));
  EXPECT_EQ(load(4, [](int i) { return 2 * i; }), (Triple{8, 2, 128}));
  EXPECT_EQ(load(4, [](int i) { return 32 * i; }), (Triple{32, 32, 128}));
  EXPECT_EQ(load(4, [](int i) { return i % 2 * 64 + i / 4; }), (Triple{2, 2, 64}));
  EXPECT_EQ(load(4, [](int i) { return i < 9 ? i : -1; }), (Triple{2, 1, 36}));
  EXPECT_EQ(load(1, [](int i) { return i; }), (Triple{1, 1, 32}));
  EXPECT_EQ(load(16, [](int i) { return i + 1; }), (Triple{17, 5, 512}));

  const Counters store = counters_at("put", 8, [](int i) { return i % 8 == 0 ? 0 : -1; });
  EXPECT_EQ((Triple{store.global_store_requests, store.global_store_sectors, store.global_load_sectors}),
            (Triple{1, 4, 0}));
}

TEST(Counters, SharedWavefrontsAndConflicts) {
  const auto load = [](int bytes, int (*index)(int)) {
    const Counters counters = counters_at("banks", bytes, index);
    return Triple{counters.shared_requests, counters.shared_wavefronts, counters.shared_bank_conflicts};
  };
  EXPECT_EQ(load(4, [](int i) { return i; }), (Triple{1, 1, 0}));
  EXPECT_EQ(load(4, [](int) { return 3; }), (Triple{1, 1, 0}));
  EXPECT_EQ(load(4, [](int i) { return 2 * i; }), (Triple{1, 2, 1}));
  EXPECT_EQ(load(4, [](int i) { return 32 * i; }), (Triple{1, 32, 31}));
  EXPECT_EQ(load(4, [](int i) { return 33 * i; }), (Triple{1, 1, 0}));
  EXPECT_EQ(load(4, [](int i) { return i % 3 * 32; }), (Triple{1, 3, 2}));
  EXPECT_EQ(load(1, [](int i) { return i; }), (Triple{1, 1, 0}));
  EXPECT_EQ(load(8, [](int i) { return i; }), (Triple{1, 2, 0}));
  EXPECT_EQ(load(8, [](int i) { return i / 2; }), (Triple{1, 1, 0}));
  EXPECT_EQ(load(8, [](int i) { return i < 16 ? i : -1; }), (Triple{1, 1, 0}));
  EXPECT_EQ(load(8, [](int i) { return 2 * i; }), (Triple{1, 4, 2}));
  EXPECT_EQ(load(16, [](int i) { return i; }), (Triple{1, 4, 0}));
  EXPECT_EQ(load(16, [](int) { return 0; }), (Triple{1, 2, 0}));
  EXPECT_EQ(load(16, [](int i) { return 2 * i; }), (Triple{1, 8, 4}));
}

TEST(Counters, Atomics) {
  Rig rig(kernels());
  const LaunchCounters counters = rig.run("atomics", shape(3, 32), rig.zeros<float>(32));
  const Counters& total = counters.total;
  EXPECT_EQ((Triple{total.global_atomic_requests, total.global_atomic_sectors, total.global_atomic_operations}),
            (Triple{3, 6, 96}));
  EXPECT_EQ((Triple{counters.hottest_atomic, counters.distinct_store_sectors, total.shared_wavefronts}),
            (Triple{72, 2, 24}));
  EXPECT_EQ(total.global_round_trips, 0);
}

TEST(Counters, LocalAndConstantMemory) {
  Rig rig(kernels());
  const Counters total = rig.run("own_memory", shape(1, 32), rig.zeros<float>(32), 2).total;
  EXPECT_EQ((Triple{total.local_requests, total.local_wavefronts, total.constant_wavefronts}), (Triple{2, 5, 3}));
}

TEST(Counters, LanesReconvergeAfterColdBlocksAndUnevenLoops) {
  Rig rig(kernels());
  const LaunchCounters counters = rig.run("cold_block", shape(1, 32), rig.zeros<float>(96), rig.zeros<float>(32));
  EXPECT_EQ(counters.by_line.at(kernels().line_of("joined")).global_store_requests, 1);
}

Counters counters_of(std::string_view code, LaunchCounters* all = nullptr) {
  const Compiled module =
      assemble(".reg .pred q; .reg .b32 t, i, a, b, c; .reg .b64 x, d; ld.param.u64 x, [p]; mov.u32 t, %tid.x;" +
               std::string(code));
  Rig rig(module);
  const LaunchCounters counters = rig.run("k", shape(1, 32), rig.zeros<float>(64));
  if (all != nullptr) *all = counters;
  return counters.total;
}

TEST(Counters, ABlockAfterTheReturnStillRejoins) {
  const Counters total = counters_of(R"(
    setp.lt.u32 q, t, 4; @q bra cold;
    back: st.global.u32 [x], 1; ret;
    cold: add.u32 t, t, 1; bra back;)");
  EXPECT_EQ((Triple{total.warp_instructions, total.global_store_requests, total.divergent_branches}),
            (Triple{8, 1, 1}));
  EXPECT_EQ(total.thread_instructions, 6 * 32 + 2 * 4);
}

TEST(Counters, LanesOnTwoBackwardEdgesStayInOneIteration) {
  const Counters total = counters_of(R"(
    mov.u32 i, 0;
    top: st.global.u32 [x], 1; add.u32 i, i, 1; setp.eq.u32 q, i, 5; @q bra end;
    setp.lt.u32 q, t, 7; @q bra top;
    st.global.u32 [x+4], 1; bra top;
    end: ret;)");
  EXPECT_EQ(total.global_store_requests, 5 + 4);
}

TEST(Counters, UnitsFlopsAndTheCriticalPath) {
  LaunchCounters all;
  const Counters total = counters_of(R"(
    ld.global.f32 a, [x]; ld.global.f32 b, [x+4];
    fma.rn.f32 c, a, b, a; mul.f32 a, a, a; add.f32 c, c, a; ex2.approx.ftz.f32 c, c;
    setp.lt.u32 q, t, 8; @q add.f64 d, 1.0, 2.0;
    st.global.f32 [x], c; ld.global.f32 a, [x+8]; bar.sync 0;)",
                                     &all);
  EXPECT_EQ((Triple{total.warp_instructions, total.issue_slots, total.barriers}), (Triple{13, 11, 1}));
  EXPECT_EQ((Triple{total.fp32_instructions, total.fp64_instructions, total.special_instructions}), (Triple{3, 1, 1}));
  EXPECT_EQ(total.flops, 32 * (2 + 1 + 1 + 1) + 8);
  EXPECT_EQ(total.divergent_branches, 0);
  EXPECT_EQ(total.global_round_trips, 2);  // The first two loads overlap; the third cannot pass the store.
  EXPECT_EQ(total.dependent_cycles, 4 + 4 + 18 + 4 + 24);
  EXPECT_EQ(all.longest_float_chain, 3);
}

TEST(Counters, FootprintsAreTheSameForAnyThreads) {
  std::vector<LaunchCounters> runs;
  for (const Settings& settings :
       {Settings{.count = true}, Settings{.threads = 3, .count = true, .portable = true}, Settings{}}) {
    Rig rig(kernels(), settings);
    runs.push_back(rig.run("smooth", shape(1000, 128), rig.zeros<float>(128001), rig.zeros<float>(128000)));
  }
  for (const LaunchCounters& run : {runs[0], runs[1]}) {
    EXPECT_EQ((Triple{run.block_load_sectors, run.distinct_load_sectors, run.distinct_store_sectors}),
              (Triple{17000, 16001, 16000}));
    EXPECT_EQ(run.total.global_load_sectors, 4000 * (4 + 5));
  }
  for (const NamedCounter& counter : named_counters()) {
    EXPECT_EQ(runs[0].total.*counter.member, runs[1].total.*counter.member) << counter.name;
  }
  const auto brief = [](const Counters& total) {
    return Triple{total.thread_instructions, total.warp_instructions, total.flops};
  };
  EXPECT_EQ(brief(runs[2].total), brief(runs[0].total));
}

TEST(Counters, CoverAsynchronousCopies) {
  const Compiled module = assemble(R"(
    .shared .align 128 .b8 tile[512]; .reg .b32 to; .reg .b64 start, from; .reg .pred others;
    ld.param.u64 start, [p]; mad.wide.u32 from, %laneid, 16, start; mad.lo.u32 to, %laneid, 16, tile;
    cp.async.cg.shared.global [to], [from], 16; cp.async.wait_all; fence.proxy.async; bar.sync 0;
    setp.ne.u32 others, %laneid, 0; @others exit;
    cp.async.bulk.global.shared::cta.bulk_group [start+528], [tile], 256;
    cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;)");
  Rig rig(module);
  const LaunchCounters counted = rig.run("k", shape(1, 32), rig.zeros<float>(256));
  EXPECT_EQ(counted.total.global_load_requests, 1);
  EXPECT_EQ(counted.total.global_load_sectors, 16);
  EXPECT_EQ(counted.total.global_store_requests, 0);
  EXPECT_EQ(counted.total.global_store_sectors, 9);  // It starts in the middle of one.
  EXPECT_EQ(counted.distinct_store_sectors, 9);
  EXPECT_EQ(counted.total.bulk_copy_bytes, 256);
  EXPECT_EQ(counted.total.shared_wavefronts, 4 + 2);
  EXPECT_EQ(counted.total.shared_bank_conflicts, 0);
}

}  // namespace
}  // namespace warpsmith::emulator::counters_test
