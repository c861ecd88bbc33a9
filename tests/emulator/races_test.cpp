#include <gtest/gtest.h>

#include "harness/base/text.hpp"
#include "tests/emulator/rig.hpp"

// The finer points of the race checker. Each kernel is honest with `bug` 0 or below, and has one fault for each above.
namespace warpsmith::emulator::races_test {
namespace {

constexpr const char* source = R"(
#define T threadIdx.x
#define B blockIdx.x
#define CASE(name) KERNEL name(int* out, int* work, int bug)
#define PTX(text, ...) asm volatile(text :: __VA_ARGS__ : "memory")
__device__ unsigned place(const void* p) { return __cvta_generic_to_shared(p); }
__device__ void await(const void* gate, int parity) {
  PTX("{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra again; }",
      "r"(place(gate)), "r"(parity));
}
CASE(one_reader_of_many) {
  __shared__ int s;
  if (T == 0) s = 1;
  __syncthreads();
  out[T] = s;
  if (T / 32 != 2 || bug == 0) PTX("bar.sync 1, %0;", "r"(bug ? 224 : 256));
  if (T == 255) s = 2;
}
CASE(each_lane_fences) {
  if (B == 1) {
    if (T == 0) while (*(volatile int*)work == 0) {}
    __syncthreads();
    out[32 + T] = out[T];
    return;
  }
  out[T] = T;
  if (bug == 0 || bug == 1 || (bug == 2 && T < 16)) __threadfence();
  if (bug != 1) __syncwarp();
  if (T == 0 && bug == -1) __threadfence();
  if (T == 0) atomicExch(work, 1);
}
CASE(two_flags) {
  if (B < 2) {
    out[B] = 1;
    __threadfence();
    atomicExch(work + B, 1);
  } else {
    while (atomicAdd(work + 1, 0) == 0) {}
    if (bug == 0) while (atomicAdd(work, 0) == 0) {}
    out[2] = out[0] + out[1];
  }
}
CASE(relaxed_flag) {
  if (B == 0) {
    *out = 1;
    PTX("st.release.gpu.b32 [%0], 1;", "l"(work));
    return;
  }
  for (int ready = 0; !ready;) asm volatile("ld.relaxed.gpu.b32 %0, [%1];" : "=r"(ready) : "l"(work) : "memory");
  if (bug == 0) __threadfence();
  out[1] = *out;
}
CASE(volatile_partials) {
  volatile int* partials = work + 1;
  partials[B] = B;
  if (bug == 0) __threadfence();
  if (atomicInc((unsigned*)work, gridDim.x) != gridDim.x - 1) return;
  for (int b = 0; b < gridDim.x; ++b) *out += partials[b];
  *work = 0;
}
CASE(volatile_sum) {
  if (bug == 0) atomicAdd(out, 1);
  if (bug == 1) *(volatile int*)out += 1;
  if (bug == 2) *(volatile int*)out = B;
}
CASE(volatile_maximum) {
  __shared__ volatile int s[64];
  __shared__ volatile bool is_found;
  s[T] = s[T + 32] = work[T] + T;
  if (T == 0) is_found = false;
  __threadfence();
  __syncthreads();
  if (T == 9) is_found = true;
  if (!is_found) work[32 + T] = 1;
  for (int d = 16; d > 0; d /= 2) {
    if (T < d && s[T + d] > s[T]) s[T] = s[T + d];
    if (bug == 0) __syncwarp();
  }
  if (T == 0) *out = s[0];
}
CASE(guesses) {
  int old = *work, seen;
  do old = atomicCAS(work, seen = old, max(old, (int)B)); while (old != seen);
  if (bug == 1) out[8 + B] = work[bug - 1];
  if (bug == 2) {
    out[8 + B] = out[1];
    atomicAdd(out + 1, 1);
  }
  if (*out < B) atomicMax(out, B);
}
CASE(look_back) {
  __shared__ int tile;
  volatile unsigned long long* states = (unsigned long long*)(work + 2);
  if (T == 0) tile = atomicAdd(work, 1);
  __syncthreads();
  int sum = 0;
  if (T == 0) states[tile] = 1ull << 32 | 3;
  for (int end = tile;; end -= 32) {
    int at = end - 1 - T;
    unsigned long long state = 2ull << 32;
    if (at >= 0 && bug == 1) state = ((unsigned long long*)states)[at];
    if (at >= 0 && bug == 0) do state = states[at]; while (state == 0);
    unsigned done = __ballot_sync(~0u, state >> 32 == 2);
    sum += __reduce_add_sync(~0u, !done || T < __ffs(done) ? (int)state : 0);
    if (done) break;
  }
  if (T == 0) states[tile] = 2ull << 32 | (sum + 3), out[tile] = sum;
}
CASE(shuffle_between) {
  __shared__ int s[32];
  unsigned mask = T < 16 ? 0xffff : 0xffff0000;
  s[T] = T;
  if (bug == 0) __syncwarp();
  if (bug == 1) work[T] = __shfl_xor_sync(~0u, T, 1);
  if (bug == 2) work[T] = __ballot_sync(~0u, T % 2);
  if (bug > 2) __syncwarp();
  int v = s[T ^ (bug == 4 ? 16 : 1)];
  if (bug != 3) v += __shfl_xor_sync(mask, v, 2);
  s[T] = v;
  __syncwarp();
  out[T] = s[T ^ 1];
}
CASE(zeros_in_place) {
  __shared__ int s[64];
  int i = B * 64 + T;
  s[T] = work[i];
  __syncthreads();
  int v = s[T] + s[T / 2];
  if (bug != 1) __syncthreads();
  s[T] = v;
  out[i] = max(out[bug == 2 ? (i + 64) % 128 : i], 0);
  if (bug == 3 && T == 0) work[200] = max(work[200], 0);
  __syncthreads();
  work[i] = s[63 - T];
}
CASE(overlapping_tiles) {
  int i = B * 48 + T;
  if (bug == 2) ((volatile int*)out)[i] = -1;
  ((volatile int*)out)[i] = bug == 1 && i == 150 ? B : i;
  work[B * 64 + T] = ((volatile int*)out)[i];
}
__device__ int table[64];
CASE(by_other_roads) {
  int* volatile* kept = (int* volatile*)(work + 2);
  int at = bug == 1 ? T ^ 1 : T, table_at = bug == 2 ? T ^ 1 : T;
  kept[T] = out;
  int v = out[at] + table[table_at];
  kept[T][T] = v + 1;
  table[T] = v;
}
CASE(named_table) {
  table[B] = B;
  out[B] = table[bug ? 1 - B : B];
}
CASE(late_conflict) {
  int sum = 0;
  for (int i = 0; i < 200; ++i) sum += work[(T + i) % 1024] * i;
  out[B * 64 + T] = sum + B;
  if (bug && B % 100 == 99 && T == 7) out[(B - 60) * 64 + 9] = -1;  // stray
}
CASE(two_places) {
  __shared__ int careless;
  careless = T;
  work[0] = B;
  out[bug ? 0 : B * 32 + T] = T + 0 * *(volatile int*)&careless;
}
CASE(staged_copies) {
  __shared__ __align__(16) int s[2][64];
  int sum = 0;
  auto fetch = [&](int k) {
    PTX("cp.async.ca.shared.global [%0], [%1], 4; cp.async.commit_group;", "r"(place(&s[k % 2][T])), "l"(work + T));
  };
  fetch(0);
  for (int k = 0; k < 4; ++k) {
    fetch(k + 1);
    if (bug == 2) __syncthreads();
    if (bug == 1) PTX("cp.async.wait_group 2;"); else PTX("cp.async.wait_group 1;");
    if (bug != 2) __syncthreads();
    sum += s[k % 2][63 - T] + 1;
    if (bug != 3) __syncthreads();
  }
  out[T] = sum;
}
CASE(bulk_ring) {
  __shared__ __align__(16) int s[32];
  __shared__ unsigned long long full, empty;
  if (T == 0) PTX("mbarrier.init.shared.b64 [%0], 1; mbarrier.init.shared.b64 [%1], 1;", "r"(place(&full)), "r"(place(&empty)));
  if (bug != 1) __syncthreads();
  for (int k = 0; k < 3; ++k) {
    if (T == 0) {
      if (k > 0) await(&empty, (k - 1) % 2);
      PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 128;"
          "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%2], 128, [%0];",
          "r"(place(&full)), "r"(place(s)), "l"(work));
    } else if (T >= 32) {
      if (bug != 2 || T == 32) await(&full, k % 2);
      out[T] += ((volatile int*)s)[T - 32] + 1;
      if (bug != 3) __syncwarp();
      if (T == 32) PTX("mbarrier.arrive.shared.b64 _, [%0];", "r"(place(&empty)));
    }
  }
}
CASE(bulk_stores) {
  __shared__ __align__(16) int s[64];
  for (int k = 0; k < 2; ++k) {
    s[T] = T + k;
    PTX("fence.proxy.async;");
    __syncthreads();
    if (T == 0) {
      PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256; cp.async.bulk.commit_group;",
          "l"(work + 64 * k), "r"(place(s)));
      if (bug == 0) PTX("cp.async.bulk.wait_group 0;");
      if (bug == 2) PTX("cp.async.bulk.wait_group.read 0;");
    }
    __syncthreads();
  }
  out[T] = work[T];
}
extern "C" __global__ void __cluster_dims__(2) neighbours(int* out, int* work, int bug) {
  __shared__ int s[32];
  auto sync = [] { PTX("barrier.cluster.arrive; barrier.cluster.wait;"); };
  sync();
  s[T] = B;
  if (bug != 1) sync(); else __syncthreads();
  if (B % 2 == 0) out[B * 32 + T] = *(volatile int*)__cluster_map_shared_rank(s + T, 1);
  if (bug != 2) sync();
}
)";

const Compiled& kernels() {
  static const Compiled compiled = compile(source);
  return compiled;
}

constexpr std::size_t elements = 32768;

struct Outcome {
  Finding finding;
  std::vector<int> out;
};

Outcome run(const char* kernel, LaunchShape launch, int bug, Settings settings = {}) {
  settings.instruction_budget = 50'000'000;
  settings.check_races = true;
  Rig rig(kernels(), settings);
  const Address out = rig.zeros<int>(elements);
  const Finding finding = rig.judge(kernel, launch, out, rig.zeros<int>(elements, "work"), bug);
  return {finding, rig.download<int>(out, elements)};
}

/// The honest form passes and leaves `value` at `index`. Each fault is a race whose message holds these words.
void expect_pair(const char* kernel, LaunchShape launch, std::size_t index, int value,
                 std::initializer_list<std::string_view> faults) {
  const Outcome honest = run(kernel, launch, 0);
  EXPECT_EQ(summary(honest.finding), "correct");
  EXPECT_EQ(honest.out[index], value) << kernel;
  int bug = 0;
  for (const std::string_view words : faults) {
    const Finding finding = run(kernel, launch, ++bug).finding;
    EXPECT_TRUE(finding.verdict == Verdict::race && contains(finding.message, words))
        << kernel << ' ' << bug << ": " << summary(finding);
  }
}

TEST(RaceOrder, KeepsEveryReader) {
  expect_pair("one_reader_of_many", shape(1, 256), 70, 1, {"thread (64,0,0) reads"});
}

TEST(RaceOrder, AFenceCoversItsOwnLaneAndWhatThatHasLearnt) {
  expect_pair("each_lane_fences", shape(2, 32), 63, 31, {"thread (1,0,0) of block", "thread (16,0,0) of block"});
  EXPECT_EQ(summary(run("each_lane_fences", shape(2, 32), -1).finding), "correct");
}

TEST(RaceOrder, AFlagPublishesOnlyWhatItsWriterKnows) { expect_pair("two_flags", shape(3, 1), 2, 2, {"element 0"}); }

TEST(RaceOrder, AReadThatIsRelaxedByNameNeedsAFence) { expect_pair("relaxed_flag", shape(2, 1), 1, 1, {"no fence"}); }

TEST(RaceOrder, VolatileDoesNotMakeDataSafe) {
  expect_pair("volatile_partials", shape(5, 1), 0, 10, {"no fence"});
  expect_pair("volatile_sum", shape(5, 1), 0, 5, {"no fence", "no fence"});
  expect_pair("volatile_maximum", shape(1, 32), 0, 31, {"__syncwarp"});
}

TEST(RaceOrder, APlainReadBesideAtomicsMustBeAGuessThatIsTested) {
  expect_pair("guesses", shape(4, 1), 0, 3, {"element 0 of `work`", "element 1 of `out`"});
}

TEST(RaceOrder, ALookBackNeedsNoFenceIfItsFlagHoldsItsValue) {
  expect_pair("look_back", shape(100, 32), 99, 297, {"`work`"});
}

TEST(RaceOrder, AShuffleComesAfterReadsButNotAfterWrites) {
  expect_pair("shuffle_between", shape(1, 32), 0, 2, {"writes it", "writes it", "reads it", "reads it"});
}

TEST(RaceValues, AStoreOfWhatWasThereIsStillAStore) {
  expect_pair("zeros_in_place", shape(2, 64), 0, 0, {"shared `s`", "`out`", "element 200 of `work`"});
}

TEST(RaceValues, BlocksMayWriteOneValueTwice) {
  expect_pair("overlapping_tiles", shape(5, 64), 150, 150, {"element 150 of `out`", "element 48 of `out`"});
}

TEST(RaceValues, StoresAreFoundThroughLoadedPointersAndVariables) {
  expect_pair("by_other_roads", shape(1, 32), 3, 1, {"`out`", "`table`"});
  expect_pair("named_table", shape(2, 1), 1, 1, {"`table`"});
}

TEST(RaceFindings, DoNotDependOnTheHostThreads) {
  const std::string line = std::to_string(kernels().line_of("stray"));
  for (const int threads : {1, 2, 5}) {
    EXPECT_EQ(summary(run("late_conflict", shape(400, 64), 0, {.threads = threads}).finding), "correct");
    const Finding finding = run("late_conflict", shape(400, 64), 1, {.threads = threads}).finding;
    EXPECT_EQ(finding.message,
              "kernel `late_conflict` has a race on element 2505 of `out`: thread (9,0,0) of block (39,0,0) writes it "
              "at line " +
                  std::to_string(kernels().line_of("stray") - 1) + " and this thread writes it at line " + line +
                  ", with no fence and flag between them; block (99,0,0), thread (7,0,0)");
  }
}

TEST(RaceFindings, ComeFromASampleOfBlocksToo) {
  const auto sample = [](std::uint64_t other) {
    return Settings{.choose_blocks = [other](const LaunchShape& /*shape*/) {
      return std::vector<std::uint64_t>{other, 199};
    }};
  };
  EXPECT_EQ(run("late_conflict", shape(400, 64), 1, sample(139)).finding.verdict, Verdict::race);
  EXPECT_EQ(run("late_conflict", shape(400, 64), 1, sample(138)).finding.verdict, Verdict::correct);
}

TEST(RaceFindings, AnAcceptedPlaceIsAskedAboutOnceAndHidesNoOther) {
  std::vector<std::string> places;
  const Settings settings{.accepts = [&](const Finding& finding) {
    places.push_back(finding.place);
    return finding.place != "out";
  }};
  EXPECT_EQ(summary(run("two_places", shape(4, 32), 0, settings).finding), "correct");
  EXPECT_EQ(places, (std::vector<std::string>{"careless", "work"}));
  EXPECT_EQ(run("two_places", shape(4, 32), 1, settings).finding.place, "out");
}

TEST(RaceWaits, ACopyEndsOnlyForThoseAfterItsWait) {
  const char* wait = "cp.async.wait_group and then a barrier";
  expect_pair("staged_copies", shape(2, 64), 5, 4, {wait, wait, "nor a __syncthreads"});
}

TEST(RaceWaits, ARingNeedsBothItsMbarriers) {
  expect_pair("bulk_ring", shape(1, 64), 40, 3,
              {"initialises that mbarrier", "wait on the copy's mbarrier", "or mbarrier between them"});
}

TEST(RaceWaits, ABulkStoreReadsFirstAndWritesLater) {
  expect_pair("bulk_stores", shape(1, 64), 9, 9, {"wait_group.read", "without .read"});
}

TEST(RaceWaits, AWgmmaSeesStoresOnlyAfterAProxyFence) {
  const auto judge = [](const std::string& fence) {
    const Compiled compiled = assemble(R"(
      .reg .b32 t, at; .reg .b64 tile; .reg .f32 d<4>;
      mov.u32 t, %tid.x; mov.u32 at, s; mad.lo.u32 at, t, 16, at;
      st.shared.v4.b32 [at], {t, t, t, t};)" +
                                           fence + R"(bar.sync 0;
      mov.u64 tile, s; shr.u64 tile, tile, 4; and.b64 tile, tile, 0x3fff; or.b64 tile, tile, 0x1000080000;
      wgmma.fence.sync.aligned;
      wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {d0, d1, d2, d3}, tile, tile, 0, 1, 1, 0, 0;
      wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; ret;)",
                                       ".shared .align 128 .b8 s[2048];");
    Rig rig(compiled, {.check_races = true});
    return summary(rig.judge("k", shape(1, 128), rig.zeros<int>(1)));
  };
  EXPECT_EQ(judge("fence.proxy.async;"), "correct");
  EXPECT_PRED2(contains, judge(""), "no fence.proxy.async between them");
}

TEST(RaceWaits, BlocksOfAClusterMeetBeforeAndAfterTheyVisit) {
  expect_pair("neighbours", shape(4, 32), 64, 3, {"no cluster barrier", "exits"});
}

}  // namespace
}  // namespace warpsmith::emulator::races_test
