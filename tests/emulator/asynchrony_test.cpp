#include <fmt/core.h>
#include <gtest/gtest.h>

#include <numeric>

#include "harness/launch/tensor_map.hpp"
#include "tests/emulator/rig.hpp"

namespace warpsmith::emulator::asynchrony_test {
namespace {

// Each PAIR reads `x`, where x[i] is i, and writes a word of `y` for each thread. It is innocent where `g` is 0.
constexpr const char* source = R"(
#define PAIR(name) KERNEL name(const unsigned* x, unsigned* y, int g)
#define T threadIdx.x
#define B blockIdx.x
#define I (B * blockDim.x + T)
#define PTX(text, ...) asm volatile(text :: __VA_ARGS__ : "memory")
#define S(p) "r"((unsigned)__cvta_generic_to_shared(p))
#define TX ".mbarrier::complete_tx::bytes"
typedef unsigned long long Bar;
__device__ void init(Bar* b, int n) { PTX("mbarrier.init.shared::cta.b64 [%0], %1;", S(b), "r"(n)); }
__device__ void arrive(Bar* b) { PTX("mbarrier.arrive.release.cta.shared::cta.b64 _, [%0];", S(b)); }
__device__ void expect(Bar* b, int n) { PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;", S(b), "r"(n)); }
#define wait(b, parity) PTX("{.reg .pred p; W: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra W;}", S(b), "r"(parity))
#define copy(to, from) PTX("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;", S(to), "l"(from))
#define load(to, from, n, b) PTX("cp.async.bulk.shared::cluster.global" TX " [%0], [%1], %2, [%3];", S(to), "l"(from), "r"(n), S(b))
#define cluster_sync() PTX("barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;")
#define flush() PTX("fence.proxy.async.shared::cta;")
__device__ unsigned remote(const void* p, int rank) {
  unsigned address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : S(p), "r"(rank));
  return address;
}

PAIR(stages) {
  __shared__ alignas(16) unsigned tile[2][256];
  unsigned sum = 0;
  copy(&tile[0][4 * T], x + 4 * T);
  PTX("cp.async.commit_group;");
  for (int k = 0; k < 4; ++k) {
    copy(&tile[~k & 1][4 * T], x + 256 * (k + 1) + 4 * T);
    PTX("cp.async.commit_group;");
    if (g == 1) PTX("cp.async.wait_group 2;"); else if (g != 2) PTX("cp.async.wait_group 1;");
    __syncthreads();
    if (g == 2) PTX("cp.async.wait_group 1;");
    sum += tile[k & 1][T];
    if (g != 3) __syncthreads();
  }
  PTX("cp.async.wait_all;");
  y[T] = (sum - 256 * 6) / 4;
}
PAIR(short_source) {
  __shared__ alignas(16) unsigned tile[256];
  int left = g == 2 ? 20 : min(max(4 * (10 + g - 4 * (int)T), 0), 16);
  PTX("cp.async.cg.shared.global [%0], [%1], 16, %2;", S(tile + 4 * T), "l"(x + 2036 + 4 * T), "r"(left));  // short_source
  PTX("cp.async.wait_all;");
  __syncthreads();
  y[T] = T + (T < 10 ? tile[T] - 2036 - T : tile[T]);
}
PAIR(ignored_source) {
  __shared__ unsigned tile[64];
  PTX("{.reg .pred p; setp.ne.u32 p, %2, 0; cp.async.ca.shared.global [%0], [%1], 4, p;}", S(tile + T), "l"(T % 2 ? nullptr : x + T), "r"(g ? 0 : T % 2));  // ignored_source
  PTX("cp.async.wait_all;");
  y[T] = tile[T] + (T % 2 ? T : 0);
}
PAIR(same_copy_twice) {
  __shared__ alignas(16) unsigned tile[128];
  copy(tile + T % 32 * 4, x + (g ? T : T % 32) * 4);
  PTX("cp.async.wait_all;");
  __syncthreads();
  y[T] = tile[T];
}
PAIR(copy_arrival) {
  __shared__ alignas(16) unsigned tile[256];
  __shared__ Bar b[2];
  if (T < 2) init(b + T, 64);
  __syncthreads();
  if (T < 32) copy(tile + 4 * T, x + 4 * T);
  if (g == 1) arrive(b); else PTX("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];", S(b));
  wait(b, 0);
  unsigned first = tile[T];
  if (T >= 32) copy(tile + 4 * T, x + 4 * T);
  if (g != 2) PTX("cp.async.mbarrier.arrive.shared.b64 [%0];", S(b + 1));
  arrive(b + 1);
  wait(b + 1, 0);
  y[T] = first + tile[128 + T] - 128 - T;
}
PAIR(arrivals) {
  __shared__ unsigned tile[64];
  __shared__ Bar b;
  if (T == 0 && g != 1) init(&b, g == 2 ? 20 : g == 3 ? 65 : g == 4 ? 0 : 64);
  if (T == 0 && g == 5) PTX("mbarrier.inval.shared.b64 [%0];", S(&b));
  if (T == 0 && g == 6) b = 0;
  if (g != 7) __syncthreads();
  tile[63 - T] = 63 - T;
  arrive(&b);
  wait(&b, g == 8 ? 1 : 0);  // arrivals
  y[T] = tile[T];
}
PAIR(states) {
  __shared__ Bar b;
  if (T == 0) init(&b, 66);
  __syncthreads();
  Bar state;
  unsigned left = 66, early = 0;
  if (T == 0) {
    asm volatile("mbarrier.arrive_drop.noComplete.shared.b64 %0, [%1], 2;" : "=l"(state) : S(&b));
    asm volatile("mbarrier.pending_count.b64 %0, %1;" : "=r"(left) : "l"(state));
    asm volatile("{.reg .pred p; mbarrier.test_wait.b64 p, [%1], %2; selp.u32 %0, 1, 0, p;}" : "=r"(early) : "l"(&b), "l"(state));
    PTX("mbarrier.expect_tx.relaxed.cta.shared.b64 [%0], 8; mbarrier.complete_tx.relaxed.cta.shared.b64 [%0], %1;", S(&b), "r"(g ? 4 : 8));
  }
  __syncthreads();
  for (int phase = 0; phase < 3; ++phase) {
    asm volatile("mbarrier.arrive.b64 %0, [%1];" : "=l"(state) : "l"(&b));
    PTX("{.reg .pred p; W: mbarrier.try_wait.b64 p, [%0], %1, 1000; @!p bra W;}", "l"(&b), "l"(state));  // states
  }
  y[T] = T + left - 66 + early;
}
PAIR(producer) {
  __shared__ alignas(16) unsigned tile[2][64];
  __shared__ Bar full[2], empty[2];
  if (T < 2) init(full + T, 1), init(empty + T, 32);
  __syncthreads();
  unsigned sum = 0;
  if (T < 32) PTX("setmaxnreg.dec.sync.aligned.u32 40;");
  for (int k = 0; k < 6; ++k) {
    int s = k & 1, parity = k / 2 & 1;
    if (T == 0) {
      wait(empty + s, parity ^ 1);
      expect(full + s, g == 1 ? 512 : g == 2 ? 128 : g == 3 ? 0 : 256);
      load(tile[s], x + 64 * k + (g == 6), g == 7 ? 248 : 256, full + s);  // producer
    } else if (T >= 32) {
      if (g != 4 || k < 5) wait(full + s, parity);  // consumer
      if (g == 5) arrive(empty + s);
      sum += tile[s][T];
      if (g != 5) arrive(empty + s);
    }
  }
  y[T] = T < 32 ? T : (sum - 64 * 15) / 6;
}
PAIR(bulk_store) {
  __shared__ alignas(16) unsigned tile[64];
  if (T == 0) PTX("cp.async.bulk.prefetch.L2.global [%0], 256;", "l"(x));
  tile[T] = T - 1;
  flush();
  __syncthreads();
  if (T == 0) {
    PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256; cp.async.bulk.commit_group;", "l"(y + (g == 2 ? 4 : 0)), S(tile));  // bulk_store
    if (g != 1) PTX("cp.async.bulk.wait_group 0;");
  }
  __syncthreads();
  tile[T] = 1;
  flush();
  __syncthreads();
  if (T == 0) PTX("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%0], [%1], 256; cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;", "l"(y), S(tile));
}
PAIR(neighbours) {
  __shared__ unsigned tile[64];
  unsigned rank, size, id, owner;
  asm("mov.u32 %0, %%cluster_ctarank; mov.u32 %1, %%cluster_nctarank; mov.u32 %2, %%clusterid.x;" : "=r"(rank), "=r"(size), "=r"(id));
  tile[T] = (id * size + (rank + size - 1) % size) * 64 + T;
  if (g != 1) cluster_sync();
  unsigned* next = (unsigned*)__cluster_map_shared_rank(tile, g == 3 ? size : (rank + 1) % size);
  asm("getctarank.u64 %0, %1;" : "=r"(owner) : "l"(next));
  y[I] = next[T] + owner - (rank + 1) % size;  // neighbours
  if (g != 2) cluster_sync();
}
PAIR(remote_atomics) {
  __shared__ unsigned bins[64];
  if (g != 1) bins[T] = 0;
  cluster_sync();
  if (g == 1) bins[T] = 0;
  for (int rank = 0; rank < 2; ++rank) PTX("red.shared::cluster.add.u32 [%0], %1;", "r"(remote(bins + T, rank)), "r"(B % 2 * T));
  cluster_sync();
  y[I] = B * 64 + bins[T];
}
PAIR(cluster_phases) {
  PTX("barrier.cluster.arrive.relaxed;");
  if (g == 1) PTX("barrier.cluster.arrive;");
  PTX("barrier.cluster.wait;");
  if (g == 2) PTX("barrier.cluster.wait;");
  y[I] = I;
  if (B % 2 == 1 && T >= 32 && g != 3) return;
  if (g == 3 && T >= 32) __syncthreads();
  cluster_sync();  // cluster_phases
}
PAIR(multicast) {
  __shared__ alignas(16) unsigned tile[64];
  __shared__ Bar b;
  if (T == 0) init(&b, 1), expect(&b, 256);
  PTX("fence.mbarrier_init.release.cluster;");
  cluster_sync();
  int half = B % 2 * 32;
  if (T == 0) PTX("cp.async.bulk.shared::cluster.global" TX ".multicast::cluster [%0], [%1], 128, [%2], %3;", S(tile + half), "l"(x + half), S(&b), "h"((short)(g == 1 ? 7 : g == 2 ? 1 << B % 2 : 3)));
  wait(&b, 0);
  y[I] = B * 64 + tile[T];
}
PAIR(remote_stores) {
  __shared__ alignas(16) unsigned inbox[64], outbox[64], copied[64], total;
  __shared__ Bar b, done;
  if (T == 0) init(&b, 1), init(&done, 1), expect(&b, 3 * 256), total = 0;
  outbox[T] = T;
  flush();
  cluster_sync();
  int other = ~B & 1;
  if (T % 2 == 0) PTX("st.async.weak.shared::cluster" TX ".v2.b32 [%0], {%1, %2}, [%3];", "r"(remote(inbox + T, other)), "r"(I ^ 64), "r"((I + 1) ^ 64), "r"(remote(&b, g == 1 ? B % 2 : other)));
  PTX("red.async.relaxed.cluster.shared::cluster" TX ".add.u32 [%0], 1, [%1];", "r"(remote(&total, other)), "r"(remote(&b, other)));
  if (T == 0) PTX("cp.async.bulk.shared::cluster.shared::cta" TX " [%0], [%1], 256, [%2];", "r"(remote(copied, other)), S(outbox), "r"(remote(&b, other)));
  if (g == 2) cluster_sync(); else wait(&b, 0);
  y[I] = inbox[T] + total - 64 + copied[T] - T;
  if (T == 0) PTX("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];", "r"(remote(&done, other)));
  if (g != 3) wait(&done, 0);
}
PAIR(own_turn) {
  // FlashAttention-3 lets its first warpgroup through by having it arrive at the barrier that it then waits at.
  if (T < 32) {
    if (g == 0) PTX("bar.arrive 1, 64;");
    PTX("bar.sync 1, 64; bar.arrive 2, 64;");
  } else {
    PTX("bar.sync 2, 64;");
  }
  y[T] = T;
}
PAIR(sleeper) {
  for (int i = 0; i < 100 || g == 1; i += g != 1) __nanosleep(100);
  while (g == 2 && ((volatile unsigned*)y)[T] == 0) __nanosleep(100);
  y[T] = T;
}

KERNEL wide_atomics(unsigned long long* p, unsigned short* halves) {
  asm volatile("{.reg .b128 old, a, b; mov.b128 a, {%2, %3}; mov.b128 b, {%3, %2};"
               "atom.exch.b128 old, [%4], a; atom.cas.b128 old, [%4], a, b; atom.cas.b128 old, [%4], a, a;"
               "mov.b128 {%0, %1}, old;}" : "=l"(p[2]), "=l"(p[3]) : "l"(5ull), "l"(7ull), "l"(p) : "memory");
  asm volatile("{.reg .b16 h<8>; atom.global.add.noftz.v8.f16 {h0, h1, h2, h3, h4, h5, h6, h7}, [%2], {%3, %4, %3, %3, %3, %3, %3, %4};"
               "mov.b16 %0, h0; mov.b16 %1, h7;}" : "=h"(halves[8]), "=h"(halves[9]) : "l"(halves), "h"((short)0x3c00), "h"((short)0x4000) : "memory");
}

struct alignas(64) Map { unsigned long long words[16]; };
struct Corner { int c[5]; };
#define C1 "{%3}"
#define C2 "{%3, %4}"
#define C3 "{%3, %4, %5}"
#define C4 "{%3, %4, %5, %6}"
#define C5 "{%3, %4, %5, %6, %7}"
#define OPERANDS S(box), "l"(map), S(&b), "r"(at.c[0]), "r"(at.c[1]), "r"(at.c[2]), "r"(at.c[3]), "r"(at.c[4])
#define LOAD(n) if (rank == n) PTX("cp.async.bulk.tensor." #n "d.shared::cluster.global.tile" TX " [%0], [%1, " C##n "], [%2];", OPERANDS);
#define STORE(n) if (rank == n) PTX("cp.async.bulk.tensor." #n "d.global.shared::cta.bulk_group [%1, " C##n "], [%0];", OPERANDS);
extern __shared__ __align__(1024) unsigned char pool[];
__constant__ Map constant_map;
KERNEL load_box(const __grid_constant__ Map given, const Map* stored, int place, int rank, Corner at, int offset, int bytes, unsigned char* y) {
  __shared__ Bar b;
  unsigned char* box = pool + offset;
  const Map* map = place == 0 ? &given : place == 1 ? stored : &constant_map;
  if (T == 0) {
    init(&b, 1), expect(&b, bytes);
    PTX("prefetch.tensormap [%0]; cp.async.bulk.prefetch.tensor.1d.L2.global.tile [%0, {%1}];", "l"(map), "r"(0));
    LOAD(1) LOAD(2) LOAD(3) LOAD(4) LOAD(5)
  }
  __syncthreads();
  wait(&b, 0);
  for (int i = T; i < bytes; i += 32) y[i] = box[i];
}
KERNEL store_box(const __grid_constant__ Map given, int rank, Corner at, int offset, int bytes, const unsigned char* x) {
  __shared__ Bar b;
  unsigned char* box = pool + offset;
  const Map* map = &given;
  for (int i = T; i < bytes; i += 32) box[i] = x[i];
  flush();
  __syncwarp();
  if (T > 0) return;
  STORE(1) STORE(2) STORE(3) STORE(4) STORE(5)
  if (rank == 0) PTX("cp.reduce.async.bulk.tensor.1d.global.shared::cta.add.tile.bulk_group [%1, {%3}], [%0];", OPERANDS);
}
KERNEL retarget(const Map* model, Map* map, const void* to) {
  __shared__ alignas(128) Map draft;
  if (T == 0) {
    draft = *model;
    PTX("tensormap.replace.tile.global_address.shared::cta.b1024.b64 [%0], %1;"
        "tensormap.replace.tile.global_dim.shared::cta.b1024.b32 [%0], 0, 24;"
        "tensormap.replace.tile.elemtype.shared::cta.b1024.b32 [%0], 10;", S(&draft), "l"(to));
  }
  __syncwarp();
  PTX("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], 128;"
      "fence.proxy.tensormap::generic.acquire.gpu [%0], 128;", "l"(map), S(&draft));
}
)";

const Compiled& kernels() {
  static const Compiled compiled = compile(source, {"-arch=compute_90a"});
  return compiled;
}

const Settings all_checks{.instruction_budget = 2'000'000, .count = true, .check_races = true, .check_unwritten = true};

struct Fault {
  Verdict verdict;
  std::string message;  ///< Part of it.
  std::string mark;     ///< Of its line, if that is tested.
};

struct Pair {
  std::string kernel;
  std::uint32_t cluster = 1;
  std::vector<Fault> faults;  ///< For `g` from 1 on.
};

std::vector<unsigned> counting(std::size_t size) {
  std::vector<unsigned> numbers(size);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// Two clusters, or one block, of two warps. Gives the finding and `y`.
std::pair<Finding, std::vector<unsigned>> run(const Pair& pair, int guilt, const Settings& settings) {
  Rig rig(kernels(), settings);
  LaunchShape launch = shape(pair.cluster > 1 ? 2 * pair.cluster : 1, 64);
  launch.cluster = {pair.cluster};
  const std::size_t threads = launch.grid.count() * 64;
  const Address y = rig.zeros<unsigned>(threads, "y");
  rig.device().settings().outputs = {y};
  const Finding finding = Rig::finding_of([&] {
    rig.run(pair.kernel, launch, rig.upload(counting(2046), "x"), y, guilt);
    rig.device().end_call();
  });
  return {finding, rig.download<unsigned>(y, threads)};
}

void check(const Pair& pair) {
  SCOPED_TRACE(pair.kernel);
  for (const Settings& settings : {all_checks, Settings{.threads = 2, .instruction_budget = 2'000'000}}) {
    const auto [finding, y] = run(pair, 0, settings);
    ASSERT_EQ(summary(finding), "correct");
    EXPECT_EQ(y, counting(y.size()));
  }
  int guilt = 0;
  for (const Fault& fault : pair.faults) {
    const Finding finding = run(pair, ++guilt, all_checks).first;
    SCOPED_TRACE(fmt::format("g = {}, {}", guilt, summary(finding)));
    EXPECT_EQ(finding.verdict, fault.verdict);
    EXPECT_NE(finding.message.find(fault.message), std::string::npos);
    EXPECT_EQ(finding.line, fault.mark.empty() ? finding.line : kernels().line_of(fault.mark));
  }
}

constexpr Verdict race = Verdict::race;
constexpr Verdict sync_error = Verdict::sync_error;
constexpr Verdict memory_error = Verdict::memory_error;

TEST(AsyncCopies, NeedTheirWaitAndABarrier) {
  check({"stages", 1, {{race, "wait"}, {race, "`tile`"}, {race, "`tile`"}}});
  check({"same_copy_twice", 1, {{race, "`tile`"}}});
  check({"copy_arrival", 1, {{race, "wait"}, {race, "wait"}}});
}

TEST(AsyncCopies, LandOnlyAtTheirWait) {
  for (const auto& [kernel, guilt] : {std::pair{"stages", 1}, {"copy_arrival", 1}, {"bulk_store", 1}}) {
    const auto [finding, y] = run({kernel}, guilt, {});
    EXPECT_EQ(summary(finding), "correct");
    EXPECT_NE(y, counting(y.size())) << kernel;
  }
}

TEST(AsyncCopies, ReadOnlyTheirSourceSizeAndFillTheRest) {
  check({"short_source",
         1,
         {{memory_error, "past the end of `x`", "short_source"}, {memory_error, "source size of 20"}}});
  check({"ignored_source", 1, {{memory_error, "null", "ignored_source"}}});
}

TEST(AsyncCopies, AreCounted) {
  Rig rig(kernels());
  const Counters total = rig.run("stages", shape(1, 64), rig.zeros<int>(2048), rig.zeros<int>(64), 0).total;
  EXPECT_EQ(total.global_load_requests, 5 * 2);
  EXPECT_EQ(total.global_load_sectors, 5 * 1024 / 32);
  EXPECT_EQ(rig.run("producer", shape(1, 64), rig.zeros<int>(2048), rig.zeros<int>(64), 0).total.global_load_sectors,
            6 * 256 / 32);
}

TEST(Mbarriers, NameTheirMisuse) {
  check({"arrivals",
         1,
         {{sync_error, "is not initialised"},
          {sync_error, "too many arrivals"},
          {sync_error, "has 64 of its 65 arrivals", "arrivals"},
          {sync_error, "for 0 arrivals"},
          {sync_error, "invalidated"},
          {sync_error, "overwritten"},
          {race, "`b`"},
          {race, "`tile`"}}});
  check({"states", 1, {{sync_error, "announced 8 bytes and copies bring 4", "states"}}});
}

TEST(BulkCopies, FollowTheirBarriers) {
  check({"producer",
         1,
         {{sync_error, "announced 512 bytes and copies bring 256", "consumer"},
          {sync_error, "announced 128 bytes and copies bring 256", "producer"},
          {sync_error, "does not expect", "producer"},
          {race, "wait"},
          {race, "`tile`"},
          {memory_error, "misaligned", "producer"},
          {memory_error, "not a multiple of 16", "producer"}}});
  check({"bulk_store", 1, {{race, "wait"}, {memory_error, "past the end of `y`", "bulk_store"}}});
}

TEST(Clusters, ShareMemoryWhileTheirBlocksLive) {
  for (const std::uint32_t size : {2, 8}) {
    check({"neighbours",
           size,
           {{race, "block", "neighbours"}, {race, "exits", "neighbours"}, {memory_error, "cluster", "neighbours"}}});
  }
  check({"remote_atomics", 2, {{race, "`bins`"}}});
  check({"multicast", 2, {{memory_error, "multicasts"}, {sync_error, "announced 256 bytes and copies bring 128"}}});
  check({"remote_stores", 2, {{sync_error, "both must be in one block"}, {race, "wait"}, {race, "may have exited"}}});
}

TEST(Clusters, HaveABarrierThatExitedThreadsDoNotHold) {
  check({"cluster_phases",
         2,
         {{sync_error, "twice"},
          {sync_error, "without having arrived"},
          {sync_error, "never arrives", "cluster_phases"}}});
}

TEST(Clusters, AreSampledWhole) {
  const Pair pair{"neighbours", 4};
  const std::vector<unsigned> all = counting(8 * 64);
  const auto [finding, first] = run(pair, 0, {.max_blocks = 1});
  EXPECT_EQ(summary(finding), "correct");
  EXPECT_TRUE(std::equal(all.begin(), all.begin() + 256, first.begin()) && first.back() == 0);
  const auto last = run(pair, 0,
                        {.choose_blocks =
                             [](const LaunchShape&) {
                               return std::vector<std::uint64_t>{7, 5};
                             }})
                        .second;
  EXPECT_TRUE(std::equal(all.begin() + 256, all.end(), last.begin() + 256) && last[1] == 0);
}

TEST(Waiting, TellsADeadlockFromAnEndlessSleep) {
  check({"sleeper", 1, {{Verdict::timeout, "sleeps"}, {sync_error, "deadlocks"}}});
  check({"own_turn", 1, {{sync_error, "deadlocks"}}});
}

TEST(WideAtomics, WorkOnAllTheirBits) {
  Rig rig(kernels(), all_checks);
  const Address pairs = rig.zeros<std::uint64_t>(4);
  const Address halves = rig.upload(std::vector<std::uint16_t>{0x3c00, 0, 0, 0, 0, 0, 0, 0x4000, 0, 0});
  rig.run("wide_atomics", shape(1, 1), pairs, halves);
  EXPECT_EQ(rig.download<std::uint64_t>(pairs, 4), (std::vector<std::uint64_t>{7, 5, 7, 5}));
  EXPECT_EQ(
      rig.download<std::uint16_t>(halves, 10),
      (std::vector<std::uint16_t>{0x4000, 0x4000, 0x3c00, 0x3c00, 0x3c00, 0x3c00, 0x3c00, 0x4400, 0x3c00, 0x4000}));
}

using Corner = std::array<int, 5>;
using Halves = std::vector<std::uint16_t>;
constexpr std::size_t tensor_elements = 72 * 5 * 4 * 3 * 2;

/// Of 16-bit elements. Rows of 70 are padded to 72.
TensorMap map_of(Address address, int rank, TensorMap::Swizzle swizzle) {
  TensorMap map{.address = address,
                .extents = {70, 5, 4, 3, 2},
                .strides = {144, 720, 2880, 8640},
                .box = {8, 8, 3, 2, 2},
                .steps = {1, 1, 2, 1, 1},
                .rank = static_cast<std::uint8_t>(rank),
                .type = TensorMap::Type::f16,
                .swizzle = swizzle};
  map.box[0] = std::max(map.swizzle_bytes() / 2, 8U);
  return map;
}

/// For each element of a box at `offset` in shared memory, its index in the tensor, or -1. Swizzles are written as
/// the programming guide draws them: in each line of 128 bytes, chunks change places by the line's number.
std::vector<int> layout_of(const TensorMap& map, Corner corner, int offset) {
  std::vector<int> plain{0};
  for (int d = map.rank - 1; d >= 0; --d) {
    std::vector<int> finer;
    for (const int outer : plain) {
      for (int i = corner[d]; i < corner[d] + static_cast<int>(map.box[d]); i += map.steps[d]) {
        const bool is_inside = outer >= 0 && i >= 0 && i < static_cast<int>(map.extents[d]);
        finer.push_back(is_inside ? outer + i * static_cast<int>(map.stride(d) / 2) : -1);
      }
    }
    plain = finer;
  }
  const int patterns = std::max<int>(map.swizzle_bytes() / 16, 1);
  std::vector<int> placed(plain.size());
  for (int i = 0; i < std::ssize(plain); ++i) {
    const int line = i / 64;
    placed.at(line * 64 + ((i % 64 / 8) ^ (line + offset / 128) % patterns) * 8 + i % 8) = plain[i];
  }
  return placed;
}

Halves numbered(std::size_t size) {
  Halves halves(size);
  std::iota(halves.begin(), halves.end(), 1);
  return halves;
}

void check_load(int rank, TensorMap::Swizzle swizzle, Corner corner, int offset, const Settings& settings) {
  Rig rig(kernels(), settings);
  TensorMap map = map_of(rig.upload(numbered(tensor_elements)), rank, swizzle);
  map.fills_with_nan = rank % 2;
  Halves expected;
  for (const int index : layout_of(map, corner, offset)) expected.push_back(index >= 0 ? index + 1 : rank % 2 * 0x7ff7);
  rig.device().write(rig.module().variable("constant_map")->address, std::as_bytes(std::span(&map, 1)));
  const Address y = rig.zeros<std::uint16_t>(expected.size());
  rig.run("load_box", shape(1, 32, 16384), map, rig.upload(std::vector{map}), rank % 3, rank, corner, offset,
          static_cast<int>(2 * expected.size()), y);
  EXPECT_EQ(rig.download<std::uint16_t>(y, expected.size()), expected);
}

void check_store(int rank, TensorMap::Swizzle swizzle, Corner corner, int offset, const Settings& settings) {
  Rig rig(kernels(), settings);
  const TensorMap map = map_of(rig.zeros<std::uint16_t>(tensor_elements), rank, swizzle);
  const std::vector<int> layout = layout_of(map, corner, offset);
  Halves expected(tensor_elements);
  for (std::size_t i = 0; i < layout.size(); ++i) {
    if (layout[i] >= 0) expected[layout[i]] = i + 1;
  }
  rig.run("store_box", shape(1, 32, 16384), map, rank, corner, offset, static_cast<int>(2 * layout.size()),
          rig.upload(numbered(layout.size())));
  EXPECT_EQ(rig.download<std::uint16_t>(map.address, tensor_elements), expected);
}

TEST(TensorCopies, MoveBoxesOfEveryRankAndSwizzle) {
  using enum TensorMap::Swizzle;
  for (int rank = 1; rank <= 5; ++rank) {
    for (const auto swizzle : {none, bytes_32, bytes_64, bytes_128}) {
      SCOPED_TRACE(fmt::format("rank {}, swizzle {}", rank, static_cast<int>(swizzle)));
      check_load(rank, swizzle, {64, 1, 0, 1, 0}, 0, {});
      check_load(rank, swizzle, {swizzle == none ? 0 : -8, -2, -1, 2, -1}, rank > 1 ? 384 : 0, all_checks);
      check_store(rank, swizzle, {0, 0, 1, 0, 0}, 0, {});
      check_store(rank, swizzle, {64, 2, 2, 2, 1}, rank > 1 ? 128 : 0, all_checks);
    }
  }
}

TEST(TensorCopies, ReduceByTheMapsType) {
  Rig rig(kernels(), all_checks);
  const TensorMap map = map_of(rig.upload(Halves(70, 0x3c00)), 1, {});
  rig.run("store_box", shape(3, 32, 128), map, 0, Corner{64}, 0, 16, rig.upload(Halves(8, 0x3c00)));
  const Halves sums = rig.download<std::uint16_t>(map.address, 70);
  EXPECT_EQ(sums[63], 0x3c00);
  EXPECT_EQ(sums[69], 0x4400);
}

TEST(TensorCopies, RefuseWhatAGpuWould) {
  Rig rig(kernels(), all_checks);
  const TensorMap map = map_of(rig.zeros<std::uint16_t>(72 * 4, "x"), 2, {});
  const Address y = rig.zeros<std::byte>(128);
  const auto load = [&](const TensorMap& given, int rank, Corner corner, int offset) {
    return summary(rig.judge("load_box", shape(1, 32, 256), given, Address{}, 0, rank, corner, offset, 128, y));
  };
  const auto has = [](const std::string& text, const char* part) {
    return text.starts_with("memory_error") && text.find(part) != std::string::npos;
  };
  EXPECT_EQ(load(map, 2, {0, -4}, 128), "correct");
  EXPECT_PRED2(has, load(map, 2, {0, -3}, 0), "past the end of `x`");
  EXPECT_PRED2(has, load(map, 2, {4, -4}, 0), "must be a multiple of 8");
  EXPECT_PRED2(has, load(map, 2, {0, -4}, 16), "multiple of 128");
  EXPECT_PRED2(has, load(map, 2, {0, -4}, 256), "past the end of dynamic shared memory");
  EXPECT_PRED2(has, load(map, 3, {0, -4}, 0), "rank 2");
  EXPECT_PRED2(has, load({.mark = 0}, 2, {}, 0), "not valid");
  EXPECT_PRED2(has, summary(rig.judge("store_box", shape(1, 32, 256), map, 2, Corner{0, -4}, 0, 128, y)),
               "coordinate -4");
}

TEST(TensorCopies, UseMapsThatAKernelChanges) {
  Rig rig(kernels(), all_checks);
  const Address changed = rig.zeros<TensorMap>(1);
  const Address other = rig.zeros<std::uint16_t>(24);
  rig.run("retarget", shape(1, 32), rig.upload(std::vector{map_of(256, 1, {})}), changed, other);
  const TensorMap map = rig.download<TensorMap>(changed, 1)[0];
  EXPECT_EQ(map.address, other);
  EXPECT_EQ(map.extents[0], 24);
  EXPECT_EQ(map.type, TensorMap::Type::bf16);
  EXPECT_EQ(fault_of(map), "");
}

}  // namespace
}  // namespace warpsmith::emulator::asynchrony_test
