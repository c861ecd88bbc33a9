#include <gtest/gtest.h>

#include <fmt/core.h>

#include "harness/base/text.hpp"
#include "tests/emulator/rig.hpp"

namespace warpsmith::emulator::unwritten_test {
namespace {

// Each PAIR runs as one warp, with `y` an output of 32 words and `s` scratch. It is innocent where `g` is 0. Where `g`
// is 1, the value that reaches the line marked "use NAME" was never written.
constexpr const char* pairs_source = R"(
#define PAIR(name) KERNEL name(unsigned* y, unsigned* s, int g)
#define T threadIdx.x
#define AS(type, p) ((type*)(p))
__device__ unsigned add_halves(unsigned a, unsigned b) {
  asm("add.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
}
__device__ unsigned pick(unsigned a, unsigned b, int first) {
  asm("{.reg .pred p; setp.ne.u32 p, %2, 0; selp.b32 %0, %0, %1, p;}" : "+r"(a) : "r"(b), "r"(first));
  return a;
}
PAIR(shared_sum) {
  __shared__ float tile[32];
  if (T < 32 - g) tile[T] = T;
  __syncthreads();
  float next = tile[(T + 1) % 32];  // load shared_sum
  AS(float, y)[T] = next * 2 + 1;  // use shared_sum
}
PAIR(dynamic) {
  extern __shared__ unsigned pool[];
  pool[T] = T;
  y[T] = AS(volatile unsigned, pool)[T + g];  // use dynamic
}
PAIR(local_array) {
  unsigned own[8];
  own[T % 4] = 1;
  y[T] = own[T % 4 + g];  // use local_array
}
PAIR(unset_register) {
  unsigned x;
  asm("{.reg .pred p; setp.eq.u32 p, %1, 0; @p add.u32 %0, %1, 1;}" : "=r"(x) : "r"(g));
  y[T] = x;  // use unset_register
}
PAIR(selected) {
  y[T] = pick(s[T], 7, g);  // use selected
}
PAIR(selecting) {
  y[T] = pick(7, 7 + g, s[T]);  // use selecting
}
PAIR(masked) {
  y[T] = (s[T] << 3 | 5) & (7 + 8 * g);  // use masked
}
PAIR(bit_field) {
  volatile unsigned* v = s;
  v[T] = (v[T] & ~6u) | 2;
  if ((v[T] & (6 + g)) == 2) y[T] = 1;  // use bit_field
}
PAIR(half_of_a_pair) {
  AS(volatile short, s)[2 * T] = 0x3c00;
  y[T] = add_halves(AS(volatile unsigned, s)[T], 0x3c003c00) >> (16 * g) & 0xffff;  // use half_of_a_pair
}
PAIR(part_of_a_vector) {
  AS(uint2, s)[2 * T] = {1, 2};
  __syncthreads();
  uint4 v;
  asm volatile("ld.global.v4.u32 {%0,%1,%2,%3}, [%4];" : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w) : "l"(s + 4 * T));
  y[T] = v.x + pick(v.z, v.y, g);  // use part_of_a_vector
}
struct alignas(8) Padded { char tag; unsigned value; };
__device__ __noinline__ Padded bump(Padded p) { ++p.value; return p; }
__device__ __noinline__ unsigned long long through(unsigned long long bits, int depth) {
  return depth == 0 ? bits : through(bits, depth - 1) ^ depth;
}
PAIR(padding) {
  __shared__ Padded from[32], to[32];
  from[T].tag = 1, from[T].value = T;
  __syncthreads();
  AS(unsigned long long, to)[T] = through(AS(unsigned long long, from)[31 - T], 3);
  __syncthreads();
  y[T] = bump(to[31 - T]).value + AS(char, to + T)[g];  // use padding
}
PAIR(times_zero) {
  if (!g) s[T] = 0;
  AS(float, y)[T] = AS(volatile float, s)[T] * (float)(g / 2);  // use times_zero
}
PAIR(hidden_by_max) {
  if (!g) s[T] = 0;
  y[T] = fmaxf(AS(volatile float, s)[T], 1.f);  // use hidden_by_max
}
PAIR(rare_equality) {
  if (!g) s[T] = 0;
  if (AS(volatile unsigned, s)[T] == 123457) y[T] = 1;  // use rare_equality
}
PAIR(decided_comparison) {
  AS(volatile short, s)[2 * T + 1] = 1;
  if (AS(volatile unsigned, s)[T] > 0xffff + 99 * g) y[T] = 1;  // use decided_comparison
}
PAIR(shift_amount) {
  if (!g) s[T] = 0;
  y[T] = (1u << AS(volatile unsigned, s)[T]) & 0x200;  // use shift_amount
}
PAIR(address) {
  y[T] = y[32 + (s[T] & g)];  // use address
}
PAIR(endless_loop) {
  if (!g) s[T] = 3;
  for (int i = 0; i < AS(volatile int, s)[T]; ++i) AS(volatile int, y)[T] = i;  // use endless_loop
}
PAIR(barrier_vote) {
  y[T] = __syncthreads_count(s[T] & g);  // use barrier_vote
}
PAIR(ballot) {
  if (T < 16) s[T] = T;
  y[T] = __ballot_sync(~0u, AS(volatile int, s)[T] > 3) & (0xffff + g * 0x10000);  // use ballot
}
PAIR(shuffled) {
  if (T < 16) s[T] = T;
  y[T] = __shfl_sync(~0u, AS(volatile int, s)[T], T % 16 + g);  // use shuffled
}
PAIR(absent_lane) {
  if (T >= 16) return;
  unsigned next = __shfl_down_sync(0xffff, T, 1);
  if (T < 15 + g) y[T] = next;  // use absent_lane
}
PAIR(shuffled_from_two_places) {
  if (T < 16) s[T] = T;
  int own = AS(volatile int, s)[T], other;
  if (T < 16) asm volatile("shfl.sync.bfly.b32 %0, %1, 16, 31, -1;" : "=r"(other) : "r"(T + 1));
  else asm volatile("shfl.sync.bfly.b32 %0, %1, 16, 31, 0xffffffff;" : "=r"(other) : "r"(own));
  y[T] = pick(other, 0, T >= 16 || g);  // use shuffled_from_two_places
}
PAIR(accumulated) {
  if (!g) AS(volatile unsigned, y)[T] = 0;
  AS(volatile unsigned, y)[T] += T;  // use accumulated
}
PAIR(atomic_sum) {
  if (!g && T == 0) atomicExch(y, 0);
  __syncthreads();
  atomicAdd(AS(float, y), 1.f);  // use atomic_sum
}
PAIR(atomic_bits) {
  if (T % 2) atomicOr(y, 1u << T); else atomicAnd(y, ~((1u - g) << T));  // use atomic_bits
}
PAIR(atomic_ticket) {
  if (!g && T == 0) *s = 0;
  __syncthreads();
  if (atomicInc(s, 99) == 31) *y = 1;  // use atomic_ticket
}
PAIR(overwritten) {
  AS(volatile unsigned, y)[T] = s[T];  // use overwritten
  if (!g) AS(volatile unsigned, y)[T] = 1;
}
PAIR(printed) {
  y[T] = pick(s[T], printf("%d", s[T]), g);  // use printed
}
PAIR(wide) {
  AS(volatile unsigned, s)[2 * T] = T;
  y[T] = (AS(volatile unsigned long long, s)[T] + 5) >> (32 * g);  // use wide
}
PAIR(library_branch) {
  float curved = tanhf(AS(float, s)[T]) + AS(long long, s)[T] / (long long)(T + 3);
  y[T] = pick(__float_as_uint(curved), 0, g);  // use library_branch
}
PAIR(way_not_taken) {
  unsigned x = T, fresh = T;
  asm volatile("{.reg .pred p; setp.eq.u32 p, %1, 5; @p add.u32 %0, %0, 1;}" : "+r"(x) : "r"(s[T]));
  asm volatile("add.u32 %0, %0, 1;" : "+r"(fresh));
  y[T] = pick(x, fresh, g);  // use way_not_taken
}
PAIR(way_taken) {
  unsigned x = T;
  for (int i = 0; i < 2 - g; ++i) {
    asm volatile("{.reg .pred p; setp.ne.u32 p, %1, 5; @p add.u32 %0, %2, 1;}" : "+r"(x) : "r"(s[T]), "r"(T));
    s[T] = 0;
  }
  y[T] = x;  // use way_taken
}
#define SHARED(p) (unsigned)__cvta_generic_to_shared(p)
PAIR(copied_asynchronously) {
  __shared__ unsigned tile[32];
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2; cp.async.wait_all;"
               :: "r"(SHARED(tile + T)), "l"(s + T), "r"(4 * g) : "memory");
  y[T] = tile[T];  // use copied_asynchronously
}
PAIR(copied_in_bulk) {
  __shared__ alignas(16) unsigned tile[32];
  if (T != 9 * g - 1) tile[T] = T;
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  if (T > 0) return;
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 128;" :: "l"(y), "r"(SHARED(tile)));  // use copied_in_bulk
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
}
PAIR(matrix_rows) {
  __shared__ alignas(16) unsigned tile[16][8];
  for (int i = T; i < 64; i += 32) tile[i / 8][i % 8] = 0x3c003c00;
  __syncthreads();
  unsigned a[4];
  float d[4] = {};
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3]) : "r"(SHARED(&tile[T % 16][T / 16 * 4])));
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%8}, {%0,%1,%2,%3};"
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(0));
  y[T] = pick(__float_as_uint(d[2]), __float_as_uint(d[1]), g);  // use matrix_rows
}

#define CLUSTER_SYNC asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory")
extern "C" __global__ void __cluster_dims__(2) neighbour(unsigned* y, int written) {
  __shared__ unsigned tile[32];
  CLUSTER_SYNC;
  if (T < written) *AS(unsigned, __cluster_map_shared_rank(tile + T, 1 - blockIdx.x)) = T;
  CLUSTER_SYNC;
  y[32 * blockIdx.x + T] = tile[T] + *AS(unsigned, __cluster_map_shared_rank(tile, 1 - blockIdx.x));
  CLUSTER_SYNC;
}
KERNEL produce(unsigned* s, int count) { if (T < count) s[T] = T; }
KERNEL copy(unsigned* to, const unsigned* from, int count) {
  int i = blockIdx.x * blockDim.x + T;
  if (i < count) to[i] = from[i] + 1;  // copy
}
KERNEL no_barrier(unsigned* y) {
  __shared__ unsigned index[64];
  index[T] = T;
  y[index[63 - T]] = 1;
}
KERNEL tail(unsigned* y, const uint4* x, int count) {
  uint4 v = x[T];  // tail
  y[T] = v.x + pick(v.w, 0, 4 * T + 3 < count);
}
KERNEL poke(char* y, char* s, long long at) { s[at] = 1; *y = AS(volatile char, s)[at + T]; }
)";

const Compiled& kernels() {
  static const Compiled compiled = compile(pairs_source);
  return compiled;
}

class Unwritten : public testing::Test {
 protected:
  Unwritten() { prepare(); }

  Address spoiled(std::size_t words, const std::string& name) {
    const Address address = rig_.zeros<unsigned>(words, name);
    rig_.device().spoil({{address, words * 4}, std::byte{0x7f}});
    return address;
  }

  void prepare() {
    y_ = spoiled(64, "y");
    s_ = spoiled(128, "s");
    rig_.device().fill({{y_ + 128, 128}});
    settings().outputs = {y_};
  }

  /// The finding of a whole call.
  Finding call(const std::function<void()>& steps) {
    return Rig::finding_of([&] {
      rig_.device().begin_call();
      steps();
      rig_.device().end_call();
    });
  }

  Finding run_pair(const std::string& name, int is_guilty) {
    prepare();
    return call([&] { rig_.run(name, shape(1, 32, 256), y_, s_, is_guilty); });
  }

  Settings& settings() { return rig_.device().settings(); }

  Rig rig_{kernels(), {.instruction_budget = 50'000'000, .check_unwritten = true}};
  Address y_ = 0;
  Address s_ = 0;
};

TEST_F(Unwritten, EachGuiltyKernelIsFoundAtItsUseAndItsTwinPasses) {
  const std::string& source = kernels().source;
  int pairs = 0;
  for (std::size_t at = source.find("\nPAIR("); at != std::string::npos; at = source.find("\nPAIR(", at + 1), ++pairs) {
    const std::string name = source.substr(at + 6, source.find(')', at) - at - 6);
    EXPECT_EQ(summary(run_pair(name, 0)), "correct") << name;
    const Finding finding = run_pair(name, 1);
    EXPECT_EQ(finding.verdict, Verdict::uninitialized_read) << name << ": " << summary(finding);
    EXPECT_EQ(finding.line, kernels().line_of("use " + name)) << name;
  }
  EXPECT_GT(pairs, 25);
}

TEST_F(Unwritten, AFindingNamesBothLinesTheThreadAndThePlace) {
  const Finding finding = run_pair("shared_sum", 1);
  EXPECT_EQ(finding.message,
            fmt::format("kernel `shared_sum` leaves in element 30 of `y` a value that was never written: it comes from "
                        "byte 124 of shared `tile`, read at line {}; block (0,0,0), thread (30,0,0)",
                        kernels().line_of("load shared_sum")));
  EXPECT_EQ(finding.place, "tile");
  EXPECT_TRUE(contains(run_pair("address", 1).message, "computes an address from a value that was never written"));
  EXPECT_TRUE(contains(run_pair("rare_equality", 1).message, "branches on a value that was never written"));
  EXPECT_TRUE(contains(run_pair("shuffled", 1).message, "element 16 of `s`"));
  EXPECT_TRUE(contains(run_pair("absent_lane", 1).message, "a lane that takes no part in a shuffle"));
}

TEST_F(Unwritten, AnOutputThatIsNeverTouchedIsLeftToTheComparison) {
  EXPECT_EQ(summary(call([&] { rig_.run("produce", shape(1, 32), y_, 5); })), "correct");
}

TEST_F(Unwritten, FlowsThroughLaunchesAndDeviceCopies) {
  const auto chain = [&](int produced) {
    prepare();
    const Address second = spoiled(32, "second");
    const Address third = spoiled(32, "third");
    return call([&] {
      rig_.run("produce", shape(1, 32), s_, produced);
      rig_.run("copy", shape(1, 32), second, s_, 32);
      rig_.device().copy({{third, 128}, second});
      rig_.run("copy", shape(1, 32), y_, third, 20);
    });
  };
  EXPECT_EQ(summary(chain(20)), "correct");
  EXPECT_TRUE(
      contains(chain(19).message, "element 19 of `y` a value that was never written: it comes from element 19 of `s`"));

  prepare();
  EXPECT_EQ(summary(call([&] {
              rig_.device().copy({{y_, 8}, s_ + 8});
            })),
            "uninitialized_read: the launcher leaves in element 0 of `y` a value that was never written: it comes from "
            "element 2 of `s`, copied by the launcher");
  EXPECT_EQ(summary(call([&] { rig_.device().fill({{y_, 8}}); })), "correct");
}

TEST_F(Unwritten, FollowsWritesToAnotherBlocksSharedMemory) {
  const auto run = [&](int written) { return call([&] { rig_.run("neighbour", shape(2, 32), y_, written); }); };
  EXPECT_EQ(summary(run(32)), "correct");
  EXPECT_TRUE(contains(run(31).message, "byte 124 of shared `tile`"));
}

TEST_F(Unwritten, CanBeAcceptedByPlace) {
  settings().accepts = [](const Finding& finding) { return finding.place == "s"; };
  EXPECT_EQ(summary(run_pair("rare_equality", 1)), "correct");
  EXPECT_EQ(summary(run_pair("selected", 1)), "correct");
  EXPECT_EQ(run_pair("shared_sum", 1).place, "tile");
}

TEST_F(Unwritten, AMissingBarrierIsARaceFirst) {
  settings().check_races = true;
  EXPECT_EQ(call([&] { rig_.run("no_barrier", shape(1, 64), y_); }).verdict, Verdict::race);
  EXPECT_EQ(run_pair("endless_loop", 1).verdict, Verdict::uninitialized_read);
  EXPECT_EQ(run_pair("address", 1).verdict, Verdict::uninitialized_read);
}

TEST_F(Unwritten, ASampleOfBlocksRaisesNoAlarm) {
  const Address x = rig_.zeros<unsigned>(128, "x");
  settings().max_blocks = 2;
  EXPECT_EQ(summary(call([&] {
              rig_.run("copy", shape(8, 16), s_, x, 128);
              rig_.run("copy", shape(1, 64), y_, s_, 64);
            })),
            "correct");
}

TEST_F(Unwritten, TheFindingIsTheSameForAnyThreads) {
  const auto finding = [&](int threads) {
    constexpr int count = 200'000;
    settings().threads = threads;
    const Address from = spoiled(count, "from");
    const Address to = spoiled(count, "to");
    settings().outputs = {to};
    rig_.device().fill({{from, 4 * 150'001}});
    return summary(call([&] { rig_.run("copy", shape(count / 33 + 1, 33), to, from, count); }));
  };
  EXPECT_TRUE(contains(finding(1), "element 150001 of `to`"));
  EXPECT_EQ(finding(4), finding(1));
}

TEST_F(Unwritten, AnAcceptedReadOutOfBoundsGivesAnUnwrittenValue) {
  const Address x = rig_.upload(std::vector<unsigned>(6, 3), "x");
  const auto tail = [&](int count) { return call([&] { rig_.run("tail", shape(1, 2), y_, x, count); }); };
  EXPECT_EQ(tail(6).verdict, Verdict::memory_error);
  EXPECT_EQ(tail(6).place, "x");
  settings().accepts = [](const Finding& finding) { return finding.verdict == Verdict::memory_error; };
  EXPECT_EQ(summary(tail(6)), "correct");
  EXPECT_EQ(rig_.download<unsigned>(y_, 2), (std::vector<unsigned>{6, 3}));
  EXPECT_TRUE(contains(tail(8).message, "it comes from beyond the bounds of `x`"));
  EXPECT_EQ(rig_.judge("produce", shape(1, 32), x, 7).verdict, Verdict::memory_error);
}

TEST_F(Unwritten, AHugeBufferCostsNothingUntilTouched) {
  constexpr long long bytes = 1LL << 37;
  const Address huge = spoiled(bytes / 4, "huge");
  EXPECT_EQ(rig_.download<char>(huge + bytes / 2, 1)[0], 0x7f);
  EXPECT_EQ(summary(call([&] { rig_.run("poke", shape(1, 1), y_, huge, bytes - 1); })), "correct");
  EXPECT_TRUE(contains(call([&] { rig_.run("poke", shape(1, 2), y_, huge, 1LL << 36); }).message,
                       "element 17179869184 of `huge`"));
}

}  // namespace
}  // namespace warpsmith::emulator::unwritten_test
