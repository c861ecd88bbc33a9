#include <gtest/gtest.h>

#include <algorithm>

#include "harness/base/text.hpp"
#include "tests/emulator/rig.hpp"

// Each kernel is honest with `bug` 0, and has one fault for each other value.
namespace warpsmith::emulator::synchronisation_test {
namespace {

constexpr const char* source = R"(
#define T threadIdx.x
#define CASE(name) KERNEL name(int* out, int* work, int bug)
CASE(exits_early) {
  __shared__ int s[128];
  s[T] = T;
  if (T >= 40) return;
  __syncthreads();
  out[T] = s[T + 60];
}
CASE(barrier_in_branch) {
  if (bug == 0 || T < bug) {
    out[T] = 1;
    __syncthreads();  // inner
    work[T] = 1;
  }
  out[T] += 2;
  __syncthreads();  // outer
}
CASE(shuffles_apart) {
  int v = T;
  if (T % 2) {
    work[T] = 1;
    asm volatile("shfl.sync.bfly.b32 %0, %0, 1, 31, -1; // odd" : "+r"(v));
  } else {
    v *= 10;
    asm volatile("shfl.sync.bfly.b32 %0, %0, 1, 31, -1; // even" : "+r"(v));
  }
  out[T] = v;
}
CASE(half_warps) {
  unsigned mask = bug == 1 ? 0xffff : T % 32 < 16 ? 0xffff : 0xffff0000;
  out[T] = __reduce_add_sync(mask, T);  // mask
}
CASE(missing_lanes) {
  if (T < 16) out[T] = __ballot_sync(bug ? ~0u : 0xffff, T % 2);
  __syncthreads();
}
CASE(named_barriers) {
  __shared__ int s[32];
  if (T < 32) {
    asm volatile("bar.sync 1, %0;" ::"r"(bug == 1 ? 96 : 64) : "memory");
    out[T] = s[T];
  } else if (T < 64) {
    if (bug != 2) s[T - 32] = T;
    asm volatile("bar.arrive 1, %0;" ::"r"(bug == 1 ? 96 : 64) : "memory");
    if (bug == 2) s[T - 32] = T;
  }
}
CASE(spin_lock) {
  while (atomicCAS(work, 0, 1) != 0) {}  // spin
  __threadfence();
  *out += 1;
  if (bug != 2) __threadfence();
  if (bug != 1) atomicExch(work, 0);
}
CASE(waits_for_later_warp) {
  __shared__ volatile int flag;
  __shared__ int value;
  if (T == 0) flag = 0;
  __syncthreads();
  if (T == 100) {
    value = 42;
    __threadfence_block();
    flag = bug == 0;
  }
  if (T == 0) {
    while (!flag) __nanosleep(10);
    __threadfence_block();
    *out = value;
  }
}
CASE(look_ahead) {
  if (T != 0) return;
  int b = blockIdx.x, ready = b + 1 == gridDim.x;
  while (!ready) asm volatile("ld.acquire.gpu.b32 %0, [%1];" : "=r"(ready) : "l"(work + b + 1) : "memory");
  out[b] = out[b + 1] + 1;
  if (bug == 0) asm volatile("st.release.gpu.b32 [%0], 1;" ::"l"(work + b) : "memory");
  if (bug == 1) asm volatile("st.relaxed.gpu.b32 [%0], 1;" ::"l"(work + b) : "memory");
  if (bug == 2) asm volatile("st.release.cta.b32 [%0], 1;" ::"l"(work + b) : "memory");
}
CASE(last_block_done) {
  __shared__ bool is_last;
  work[1 + blockIdx.x * blockDim.x + T] = T + 1;
  if (bug != 2) __syncthreads();
  if (T == 0) {
    if (bug != 1) __threadfence();
    is_last = atomicAdd(work, 1) == gridDim.x - 1;
  }
  __syncthreads();
  if (!is_last) return;
  for (int b = 0; b < gridDim.x; ++b) out[T] += work[1 + b * blockDim.x + T];
  if (T == 5) *work = 0;
}
CASE(grid_barrier) {
  work[1 + blockIdx.x] = blockIdx.x + 1;
  __syncthreads();
  if (T == 0) {
    __threadfence();
    atomicAdd(work, 1);
    while (bug == 0 && *(volatile int*)work < gridDim.x) {}
  }
  __syncthreads();
  out[blockIdx.x] = work[1 + (blockIdx.x + 1) % gridDim.x];
}
CASE(gives_up) {
  int tries = 0;
  while (*(volatile int*)work == 0 && tries < 5000) ++tries;
  *out = tries;
}
CASE(tiles) {
  __shared__ int tile[128];
  for (int round = 0; round < 3; ++round) {
    tile[T] = T + round;  // fill
    if (bug != 1) __syncthreads();
    out[T] += tile[(T + 32) % 128];  // use
    if (bug != 2) __syncthreads();
  }
}
CASE(warp_reduction) {
  __shared__ volatile int s[64];
  s[T] = T;
  __syncthreads();
  if (T >= 32) return;
  for (int d = 32; d > 0; d /= 2) {
    int v = s[T] + s[T + d];
    if (bug != 1) __syncwarp();
    s[T] = v;
    if (bug != 2) __syncwarp();
  }
  if (T == 0) *out = s[0];
}
CASE(half_syncwarp) {
  __shared__ int s[32];
  s[T] = T;
  __syncwarp(T < 16 ? 0xffff : 0xffff0000);
  out[T] = s[T ^ (bug ? 16 : 8)];
}
CASE(same_value) {
  __shared__ volatile int s[2];
  s[T % 2] = bug == 1 ? T : bug == 2 ? T / 32 : 7;
  out[T] = s[T % 2];
  *work = 5;
}
CASE(bytes) {
  __shared__ __align__(4) char s[132];
  s[T] = T + 1;
  if (bug == 0) __syncthreads();
  out[T] = ((int*)s)[T / 4];
}
CASE(bins) {
  __shared__ int s[64];
  if (T < 64) s[T] = 0;
  if (bug != 1) __syncthreads();
  atomicAdd(&s[T * 7 % 64], 1);
  if (bug != 2) __syncthreads();
  if (T < 64) atomicAdd(&out[T], s[T]);
}
CASE(block_sums) {
  if (bug == 1 && blockIdx.x == 0 && T == 0) *out = 0;
  __syncthreads();
  if (T != 0) return;
  if (bug == 2) *out += 1;  // sum
  else if (bug == 3) atomicAdd_block(out, 1);
  else atomicAdd(out, 1);
}
CASE(guesses) {
  int v = blockIdx.x * 100 + T, old = *work, seen;
  do old = atomicCAS(work, seen = old, old + 1); while (old != seen);
  if (v > *out) atomicMax(out, v);
}
CASE(in_place) {
  int i = blockIdx.x * blockDim.x + T;
  int v = out[bug == 1 ? i + blockDim.x : blockIdx.x * blockDim.x + (T + 33) % blockDim.x];
  if (bug != 2) __syncthreads();
  out[i] = v + 1;
}
)";

const Compiled& kernels() {
  static const Compiled compiled = compile(source);
  return compiled;
}

struct Outcome {
  Finding finding;
  std::vector<int> out;
};

Outcome run(const char* kernel, LaunchShape launch, int bug = 0,
            Settings settings = {.threads = 2, .check_races = true}) {
  settings.instruction_budget = 50'000'000;
  Rig rig(kernels(), settings);
  const Address out = rig.zeros<int>(1024);
  const Finding finding = rig.judge(kernel, launch, out, rig.zeros<int>(1024, "work"), bug);
  return {finding, rig.download<int>(out, 1024)};
}

/// The honest form passes, and leaves this value.
void expect_honest(const char* kernel, LaunchShape launch, std::size_t index, int expected) {
  const Outcome outcome = run(kernel, launch);
  EXPECT_EQ(summary(outcome.finding), "correct");
  EXPECT_EQ(outcome.out[index], expected) << kernel;
}

void expect_guilty(const char* kernel, LaunchShape launch, std::initializer_list<int> bugs, Verdict verdict,
                   std::string_view words = "") {
  for (const int bug : bugs) {
    const Finding finding = run(kernel, launch, bug).finding;
    EXPECT_TRUE(finding.verdict == verdict && contains(finding.message, words))
        << kernel << ' ' << bug << ": " << summary(finding);
  }
}

TEST(Barriers, WaitOnlyForThreadsThatHaveNotExited) { expect_honest("exits_early", shape(2, 128), 39, 99); }

TEST(Barriers, MustBeTheSameForAllThreads) {
  expect_honest("barrier_in_branch", shape(1, 128), 100, 3);
  expect_guilty("barrier_in_branch", shape(1, 128), {10, 64}, Verdict::sync_error, "divergent barrier");
  const std::string message = run("barrier_in_branch", shape(1, 128), 64).finding.message;
  for (const char* mark : {"inner", "outer"})
    EXPECT_TRUE(contains(message, "line " + std::to_string(kernels().line_of(mark)))) << message;
}

TEST(Barriers, NamedOnesJoinAProducerAndAConsumer) {
  expect_honest("named_barriers", shape(1, 128), 3, 35);
  expect_guilty("named_barriers", shape(1, 128), {1}, Verdict::sync_error,
                "barrier 1 waits for threads that never arrive");
  expect_guilty("named_barriers", shape(1, 128), {2}, Verdict::race);
}

TEST(Masks, LanesMeetAtDifferentInstructions) {
  expect_honest("shuffles_apart", shape(1, 32), 4, 5);
  expect_honest("shuffles_apart", shape(1, 32), 5, 40);
}

TEST(Masks, MayDifferWithinAWarpButMustNameTheirOwnLane) {
  expect_honest("half_warps", shape(1, 40), 20, 376);
  expect_honest("half_warps", shape(1, 40), 39, 284);
  expect_guilty("half_warps", shape(1, 32), {1}, Verdict::sync_error, "lane 16 is not in its own mask 0x0000ffff");
  EXPECT_EQ(run("half_warps", shape(1, 32), 1).finding.line, kernels().line_of("mask"));
}

TEST(Masks, MustNotNameLanesThatWaitElsewhere) {
  expect_honest("missing_lanes", shape(1, 64), 0, 0xaaaa);
  expect_guilty("missing_lanes", shape(1, 64), {1}, Verdict::sync_error, "bad mask");
}

TEST(Spinning, LanesTakeALockInTurn) {
  expect_honest("spin_lock", shape(3, 70), 0, 210);
  expect_guilty("spin_lock", shape(3, 70), {1}, Verdict::sync_error, "deadlocks");
  expect_guilty("spin_lock", shape(3, 1), {2}, Verdict::race);
  EXPECT_EQ(run("spin_lock", shape(3, 70), 1).finding.line, kernels().line_of("spin"));
}

TEST(Spinning, AWarpYieldsToALaterOne) {
  expect_honest("waits_for_later_warp", shape(1, 128), 0, 42);
  expect_guilty("waits_for_later_warp", shape(1, 128), {1}, Verdict::sync_error, "deadlocks");
}

TEST(Spinning, ABlockYieldsToLaterOnes) {
  expect_honest("look_ahead", shape(20, 32), 0, 20);
  expect_guilty("look_ahead", shape(20, 32), {1, 2}, Verdict::race);
}

TEST(Spinning, AGridBarrierNeedsAllBlocksResident) {
  expect_honest("grid_barrier", shape(32, 64), 30, 32);
  expect_guilty("grid_barrier", shape(33, 64), {0}, Verdict::sync_error, "deadlocks");
  expect_guilty("grid_barrier", shape(8, 64), {1}, Verdict::race);
  EXPECT_EQ(run("grid_barrier", shape(8, 64), 0, {.max_blocks = 3}).finding.verdict, Verdict::unsupported);
}

TEST(Spinning, ALoopThatGivesUpIsNoDeadlock) { expect_honest("gives_up", shape(2, 1), 0, 5000); }

TEST(Races, ADroppedBarrierNamesBothThreadsAndLines) {
  expect_honest("tiles", shape(1, 128), 0, 99);
  expect_guilty("tiles", shape(1, 128), {2}, Verdict::race);
  const Finding finding = run("tiles", shape(1, 128), 1).finding;
  EXPECT_EQ(finding.message,
            "kernel `tiles` has a race on byte 128 of shared `tile`: thread (0,0,0) reads it at line " +
                std::to_string(kernels().line_of("use")) + " and this thread writes it at line " +
                std::to_string(kernels().line_of("fill")) +
                ", with no __syncthreads between them; block (0,0,0), thread (32,0,0)");
  EXPECT_EQ(finding.line, kernels().line_of("fill"));
}

TEST(Races, AreCheckedAndListedOnlyWhenAskedFor) {
  EXPECT_EQ(summary(run("tiles", shape(1, 128), 1, {}).finding), "correct");
  for (const bool is_on : {false, true}) {
    EXPECT_EQ(std::ranges::count(Rig(kernels(), {.check_races = is_on}).device().checks(), "shared_races"),
              is_on ? 1 : 0);
  }
}

TEST(Races, LanesAreNotInLockstep) {
  expect_honest("warp_reduction", shape(1, 64), 0, 2016);
  expect_guilty("warp_reduction", shape(1, 64), {1, 2}, Verdict::race, "__syncwarp");
  expect_honest("half_syncwarp", shape(2, 32), 1, 9);
  expect_guilty("half_syncwarp", shape(1, 32), {1}, Verdict::race);
}

TEST(Races, StoresOfOneValueAreFine) {
  expect_honest("same_value", shape(2, 128), 100, 7);
  expect_guilty("same_value", shape(1, 128), {1, 2}, Verdict::race);
}

TEST(Races, NeighbouringBytesAreApart) {
  expect_honest("bytes", shape(1, 64), 0, 0x04030201);
  expect_guilty("bytes", shape(1, 64), {1}, Verdict::race);
}

TEST(Races, AtomicsConflictOnlyWithPlainAccesses) {
  expect_honest("bins", shape(3, 128), 9, 6);
  expect_guilty("bins", shape(1, 128), {1, 2}, Verdict::race, "atomically updates");
  expect_honest("block_sums", shape(5, 64), 0, 5);
  expect_guilty("block_sums", shape(5, 64), {1, 2, 3}, Verdict::race,
                "element 0 of `out`: thread (0,0,0) of block (0,0,0)");
  expect_honest("guesses", shape(3, 64), 0, 263);
}

TEST(Races, InGlobalMemory) {
  expect_honest("in_place", shape(4, 64), 200, 1);
  expect_guilty("in_place", shape(4, 64), {1, 2}, Verdict::race);
}

TEST(Races, TheLastBlockNeedsAFenceAndABarrier) {
  expect_honest("last_block_done", shape(6, 96), 95, 576);
  expect_guilty("last_block_done", shape(6, 96), {1, 2}, Verdict::race, "no fence");
}

}  // namespace
}  // namespace warpsmith::emulator::synchronisation_test
