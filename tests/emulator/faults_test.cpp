#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "harness/base/random.hpp"
#include "harness/base/text.hpp"
#include "tests/emulator/rig.hpp"

namespace warpsmith::emulator::faults_test {
namespace {

const Compiled& kernels() {
  static const Compiled compiled = compile(R"(
__device__ float fetch(const float* x, long long i) {
  return __ldg(x + i);  // fetch
}
KERNEL read_at(const float* x, float* y, long long i) { y[threadIdx.x] = fetch(x, i + threadIdx.x); }
KERNEL write_at(float* x, int i) { x[i] = 1; }
KERNEL add_at(float* x, int i) { atomicAdd(x + i, 1); }
KERNEL vector_at(float* x, int i) { *(float4*)(x + i) = *(float4*)x; }
KERNEL either(const float* a, const float* b, float* y) { y[threadIdx.x] = (threadIdx.x % 2 ? a : b)[threadIdx.x]; }
KERNEL far_apart(char* x, long long step) { x[threadIdx.x * step] = threadIdx.x + 1; }
KERNEL shared_at(float* y, int i) {
  __shared__ float first[32], second[32];
  second[threadIdx.x] = 1;
  first[i + (int)threadIdx.x] = 2;  // shared
  __syncthreads();
  *y = first[1] + second[1];
}
KERNEL dynamic_at(float* y) {
  extern __shared__ float pool[];
  *y = pool[threadIdx.x];
}
KERNEL local_at(float* y, int i, int j) {
  float own[8];
  own[i] = 1;
  *y = own[j];
}
__device__ __noinline__ float item(const float* items, int i, int depth) {
  float own[2] = {1, 2};
  return depth == 0 ? items[i] : item(items, i, depth - 1) + item(own, depth % 2, 0);
}
KERNEL neighbours(float* y, int i, int j, int k) {
  float first[4] = {}, second[4] = {}, third[4] = {};
  first[i] = second[j] = 1;
  *y = first[j & 3] + item(second, k, 2) + item(third, 0, 0);
}
__device__ float totals[4], counts[4];
KERNEL variable_at(int i) { totals[i] = counts[i & 3]; }
KERNEL formats(int i) { printf("%hhx|%-4hd|%5p|%.*f|%llu|%c%%|%3s", i, i, (void*)16, 2, 0.5, ~0ULL, 'a', "b"); }
__constant__ float weights[4];
KERNEL constant_at(float* y, int i) { *y = weights[i]; }
struct List { int items[4]; };
KERNEL parameter_at(float* y, int i, const __grid_constant__ List list) { *y = list.items[i]; }
__device__ __noinline__ int dive(int n) { return n == 0 ? 1 : dive(n - 1) * 3 + dive(n / 100000); }
KERNEL recurse(int* y, int n) { *y = dive(n); }
KERNEL call_at(void (*function)()) { function(); }
KERNEL count_to(unsigned* y, unsigned step) {
  for (unsigned i = 0; i != 1000; i += step) y[blockIdx.x] ^= i;  // loop
}
KERNEL slow_then_wrong(unsigned* y, int rounds) {
  for (int i = 0; i < (blockIdx.x == 20 ? 50 * rounds : rounds); ++i) y[blockIdx.x] = y[blockIdx.x] * 3 + y[i % 2 + 18];
}
KERNEL textured(float* y, cudaTextureObject_t texture) {
  *y = tex1Dfetch<float>(texture, 0);  // texture
}
)");
  return compiled;
}

testing::AssertionResult says(const Finding& finding, std::string_view part) {
  return contains(summary(finding), part) ? testing::AssertionSuccess()
                                          : testing::AssertionFailure() << summary(finding);
}

class Bounds : public testing::Test {
 protected:
  Rig rig_{kernels()};
  Address x_ = rig_.zeros<float>(300, "x");
  Address y_ = rig_.zeros<float>(300, "y");
};

TEST_F(Bounds, AReadPastTheEndNamesTensorElementThreadAndLine) {
  EXPECT_TRUE(says(rig_.judge("read_at", shape(1, 128), x_, y_, 172LL), "correct"));
  const Finding finding = rig_.judge("read_at", shape(1, 128), x_, y_, 200LL);
  EXPECT_EQ(summary(finding),
            "memory_error: kernel `read_at` reads past the end of `x`: element 300; valid range is 0..299; "
            "block (0,0,0), thread (100,0,0)");
  EXPECT_EQ(finding.line, kernels().line_of("fetch"));
}

TEST_F(Bounds, GlobalMemory) {
  EXPECT_TRUE(says(rig_.judge("read_at", shape(1, 32), x_, y_, -1LL), "reads before the start of `x`: element -1;"));
  EXPECT_TRUE(says(rig_.judge("read_at", shape(1, 32), x_, y_, 1LL << 30), "of `x`: element 1073741824;"));
  EXPECT_TRUE(says(rig_.judge("write_at", shape(1, 1), x_, -2147483647), "writes before the start of `x`"));
  EXPECT_TRUE(says(rig_.judge("add_at", shape(1, 1), x_, 300), "atomically updates past the end of `x`"));
  EXPECT_TRUE(says(rig_.judge("write_at", shape(1, 1), Address{0}, 1), "null or near it"));
  EXPECT_TRUE(says(rig_.judge("write_at", shape(1, 1), rig_.zeros<float>(0), 0), "has a size of 0"));
  EXPECT_TRUE(says(rig_.judge("either", shape(1, 32), x_, y_ + 4, y_), "correct"));
  EXPECT_TRUE(says(rig_.judge("either", shape(1, 32), x_, rig_.zeros<float>(30, "b"), y_), "`b`: element 30;"));
  rig_.device().release(x_);
  EXPECT_TRUE(says(rig_.judge("write_at", shape(1, 1), x_, 0), "writes `x` after it was freed"));
}

TEST_F(Bounds, VectorsMustBeAlignedAndWhollyInside) {
  EXPECT_TRUE(says(rig_.judge("vector_at", shape(1, 32), x_, 296), "correct"));
  EXPECT_TRUE(says(rig_.judge("vector_at", shape(1, 32), x_, 2), "writes `x` at a misaligned address"));
  EXPECT_TRUE(says(rig_.judge("vector_at", shape(1, 1), x_, 2), "misaligned"));
  EXPECT_TRUE(says(rig_.judge("vector_at", shape(1, 32), rig_.zeros<float>(7), 4), "element 7; valid range is 0..6"));
}

TEST_F(Bounds, SharedMemoryIsCheckedByVariable) {
  EXPECT_TRUE(says(rig_.judge("shared_at", shape(1, 32), y_, 0), "correct"));
  const Finding finding = rig_.judge("shared_at", shape(1, 32), y_, 1);
  EXPECT_TRUE(says(finding, "writes past the end of shared `first`: element 32; valid range is 0..31"));
  EXPECT_EQ(finding.line, kernels().line_of("shared"));
  EXPECT_TRUE(says(rig_.judge("shared_at", shape(1, 32), y_, -2), "before the start of shared `first`: element -2"));
  EXPECT_TRUE(says(rig_.judge("dynamic_at", shape(1, 32, 128), y_), "correct"));
  EXPECT_TRUE(says(rig_.judge("dynamic_at", shape(1, 32, 32), y_), "dynamic shared memory: element 8;"));
  EXPECT_TRUE(says(rig_.judge("dynamic_at", shape(1, 32), y_), "dynamic shared memory, which has a size of 0"));
}

TEST_F(Bounds, LocalConstantAndParameterMemory) {
  EXPECT_TRUE(says(rig_.judge("local_at", shape(1, 32), y_, 7, 7), "correct"));
  EXPECT_TRUE(says(rig_.judge("local_at", shape(1, 32), y_, 8, 7), "writes past the end of a local array: element 8;"));
  EXPECT_TRUE(says(rig_.judge("constant_at", shape(1, 32), y_, 3), "correct"));
  EXPECT_TRUE(says(rig_.judge("constant_at", shape(1, 32), y_, 4), "reads past the end of `weights`"));
  EXPECT_TRUE(
      says(rig_.judge("write_at", shape(1, 1), rig_.module().variable("weights")->address, 0), "does not allow"));
  EXPECT_TRUE(says(rig_.judge("parameter_at", shape(1, 32), y_, 3, std::array<int, 4>{}), "correct"));
  EXPECT_TRUE(says(rig_.judge("parameter_at", shape(1, 32), y_, 4, std::array<int, 4>{}), "of its parameter number 3"));
}

TEST_F(Bounds, AnArrayIsNotExcusedByItsNeighbour) {
  const auto neighbours = [&](int i, int j, int k) { return rig_.judge("neighbours", shape(1, 32), y_, i, j, k); };
  EXPECT_TRUE(says(neighbours(3, 3, 3), "correct"));
  EXPECT_TRUE(says(neighbours(4, 0, 0), "writes past the end of a local array: element 4; valid range is 0..3"));
  EXPECT_TRUE(says(neighbours(0, -1, 0), "writes before the start of a local array: element -1"));
  EXPECT_TRUE(says(neighbours(0, 0, 4), "reads past the end of a local array"));
  EXPECT_TRUE(says(rig_.judge("parameter_at", shape(1, 1), y_, -1, std::array<int, 4>{}), "before the start of its"));
  EXPECT_TRUE(says(rig_.judge("variable_at", shape(1, 1), 3), "correct"));
  EXPECT_TRUE(says(rig_.judge("variable_at", shape(1, 1), 4), "writes past the end of `totals`"));
}

TEST_F(Bounds, PrintfTakesTheUsualFormats) {
  rig_.run("formats", shape(1, 1), 0x101ff);
  EXPECT_EQ(rig_.device().take_printed(), "ff|511 | 0x10|0.50|18446744073709551615|a%|  b");
}

TEST_F(Bounds, Calls) {
  EXPECT_TRUE(says(rig_.judge("recurse", shape(1, 2), y_, 100), "correct"));
  EXPECT_TRUE(says(rig_.judge("recurse", shape(1, 2), y_, 50000), "overflows its call stack"));
  EXPECT_TRUE(says(rig_.judge("call_at", shape(1, 2), y_), "a pointer that is not a function's"));
}

TEST_F(Bounds, UnwrittenSharedLocalAndRegistersHoldNaN) {
  rig_.run("dynamic_at", shape(1, 1, 4), y_);
  rig_.run("local_at", shape(1, 1), y_ + 4, 0, 1);
  for (const float value : rig_.download<float>(y_, 2)) EXPECT_TRUE(std::isnan(value));

  const Compiled unset = assemble(".reg .b64 a; .reg .f64 v; ld.param.u64 a, [p]; st.global.f64 [a], v;");
  Rig rig(unset);
  const Address out = rig.zeros<double>(1);
  rig.run("k", shape(1, 1), out);
  EXPECT_TRUE(std::isnan(rig.download<double>(out, 1)[0]));
}

TEST_F(Bounds, AHugeAllocationIsUsableFromEndToEnd) {
  constexpr long long step = 1LL << 30;
  const Address huge = rig_.zeros<char>(31 * step + 1, "huge");
  rig_.run("far_apart", shape(1, 32), huge, step);
  for (int lane = 0; lane < 32; ++lane) EXPECT_EQ(rig_.download<char>(huge + lane * step, 1)[0], lane + 1);
  EXPECT_TRUE(says(rig_.judge("far_apart", shape(1, 32), huge + 1, step), "byte 33285996545;"));
}

TEST_F(Bounds, AddressesAreAlignedAndNotReused) {
  std::set<Address> seen;
  for (int i = 0; i < 5000; ++i) {
    const Address address = rig_.zeros<char>(i);
    ASSERT_EQ(address % 256, 0);
    ASSERT_TRUE(seen.insert(address).second);
    rig_.device().release(address);
  }
  EXPECT_TRUE(says(Rig::finding_of([&] { std::ignore = rig_.download<float>(x_, 301); }), "not inside `x`"));
}

TEST(Budget, StopsAnEndlessLoopAtItsLine) {
  Rig rig(kernels(), {.instruction_budget = 100000});
  const Address y = rig.zeros<unsigned>(1);
  const std::uint64_t used = rig.run("count_to", shape(1, 1), y, 2U).total.warp_instructions;
  EXPECT_EQ(rig.device().settings().instruction_budget, 100000 - used);
  const Finding finding = rig.judge("count_to", shape(1, 1), y, 16U);
  EXPECT_EQ(finding.verdict, Verdict::timeout);
  EXPECT_EQ(finding.line, kernels().line_of("loop"));
}

TEST(Budget, IsExactAndTheFindingIsTheSameForAnyThreads) {
  const auto finding = [](int threads, std::uint64_t budget, std::size_t elements) {
    Rig rig(kernels(), {.threads = threads, .instruction_budget = budget});
    return summary(rig.judge("slow_then_wrong", shape(64, 32), rig.zeros<unsigned>(elements), 200));
  };
  Rig rig(kernels());
  const std::uint64_t needed =
      rig.run("slow_then_wrong", shape(64, 32), rig.zeros<unsigned>(64), 200).total.warp_instructions;
  for (const int threads : {1, 4}) {
    EXPECT_EQ(finding(threads, needed, 64), "correct");
    EXPECT_TRUE(finding(threads, needed - 1, 64).starts_with("timeout"));
    EXPECT_TRUE(contains(finding(threads, needed, 21), "block (21,0,0)"));
    EXPECT_EQ(finding(threads, needed / 2, 21), finding(1, needed / 2, 21));
    EXPECT_EQ(finding(threads, needed / 3, 21), finding(1, needed / 3, 21));
  }
}

Finding finding_for(const Compiled& module) {
  return Rig::finding_of([&] {
    Rig rig(module, {.instruction_budget = 20000, .count = true, .check_races = true});
    rig.run("k", shape(2, 40, 64), rig.zeros<int>(256));
  });
}

TEST(Unsupported, IsNamedWithItsLineAndCostsOnlyItsKernel) {
  Rig rig(kernels());
  const Finding finding = rig.judge("textured", shape(1, 1), Address{0}, Address{0});
  EXPECT_TRUE(says(finding, "unsupported: the emulator does not support the instruction `tex.1d.v4.f32.s32`"));
  EXPECT_EQ(finding.line, kernels().line_of("texture"));
}

TEST(Unsupported, NothingIsIgnored) {
  const auto finding = [](const std::string& code) {
    return finding_for(assemble(".reg .b32 a; .reg .b64 b; " + code));
  };
  EXPECT_TRUE(says(finding("add.fancy.s32 a, a, 1;"), "`add.fancy.s32`: the modifier `.fancy` is unknown"));
  EXPECT_TRUE(says(finding("add.rn.rz.f32 a, a, a;"), "the modifier `.rz` is unknown"));
  EXPECT_TRUE(says(finding("mov.u32 a, %pm0;"), "the register `%pm0` is unknown"));
  EXPECT_TRUE(says(finding("add.s32 a, a, 1, 2;"), "too many operands"));
  EXPECT_TRUE(says(finding("add.s32 a, a;"), "too few operands"));
  EXPECT_TRUE(says(finding("add.s64 b, a, 1;"), "`a` has the wrong size"));
  EXPECT_TRUE(says(finding("mov.u32 %tid.x, 1;"), "does not go to a register"));
  EXPECT_TRUE(says(finding("bra nowhere;"), "the label `nowhere` is unknown"));
  EXPECT_TRUE(says(finding_for(assemble("call malloc, ();", ".extern .func malloc();")), "no code for `malloc`"));
}

TEST(Unsupported, ASyntaxErrorHasALineAndACaret) {
  EXPECT_EQ(summary(finding_for(assemble("\tadd.s32 a, b c;"))),
            "unsupported: cannot read the PTX at line 7: expected `;`\n   add.s32 a, b c;\n                ^");
}

std::string repeated(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

TEST(Limits, HugeOrDeepPtxIsRefused) {
  const auto finding = [](const std::string& body) { return finding_for(assemble(body)); };
  EXPECT_TRUE(says(finding(std::string(65 << 20, ' ')), "unsupported: the PTX is over 64 MiB"));
  EXPECT_TRUE(says(finding(repeated("ret;", 500'001)), "over 500000 statements"));
  EXPECT_TRUE(says(finding("ret" + repeated(".a", 4'000'001)), "over 4000000 operands"));
  EXPECT_TRUE(says(finding(std::string(100'000, '{')), "nested over 256 deep"));

  std::string loops;
  for (int i = 0; i < 5000; ++i) loops += fmt::format("L{}: not.pred q, q; ", i);
  for (int i = 5000; i-- > 0;) loops += fmt::format("@q bra L{}; ", i);
  EXPECT_TRUE(says(finding(".reg .pred q; " + loops), "loops are nested too deeply"));
}

TEST(Limits, AbsurdLaunchesAreRefused) {
  const auto finding = [](const char* body, const LaunchShape& launch) {
    const Compiled module = assemble(body);
    return Rig(module, {.instruction_budget = std::uint64_t{1} << 40}).judge("k", launch, Address{0});
  };
  const LaunchShape vast{{1U << 30, 65535}, {32}};
  EXPECT_TRUE(says(finding("ret;", vast), "with its 70367670435840 blocks"));
  EXPECT_EQ(finding(".reg .b64 a; mov.b64 a, 0; st.global.u64 [a], a; ret;", vast).verdict, Verdict::memory_error);
  EXPECT_TRUE(says(finding(".local .b8 big[500000]; ret;", {{8}, {1024}, 0, {8}}), "need over 2 GiB of registers"));
}

TEST(Robustness, MangledPtxGivesAFindingOrRuns) {
  const Compiled sound = compile(R"(
__device__ __noinline__ double deep(double x, int n) { return n < 1 ? x : deep(x * n, n - 1) + 1; }
__device__ int table[3] = {1, 2, 3};
KERNEL k(int* p) {
  __shared__ int4 s[64];
  extern __shared__ short pool[];
  int t = threadIdx.x, own[4] = {t, 1, 2, 3};
  s[t] = ((int4*)p)[t];
  if (t < 32) pool[t] = __shfl_xor_sync(~0u, t, 1);
  own[t % 4] = __syncthreads_count(t % 3);
  for (int i = 0; i < t % 4; ++i) own[i] += s[i].y / table[i] + pool[i];
  atomicAdd(p + 200, own[t % 3] + deep(t, t % 3));
  if (t == 0) printf("%d %s", t, "!");
})");
  ASSERT_EQ(summary(finding_for(sound)), "correct");
  const std::string& text = sound.code.ptx;
  const auto word_at = [&](std::size_t at) {
    const std::size_t start = text.find_last_of(" \t\n.,[]{};", at) + 1;
    return std::pair(start, text.find_first_of(" \t\n.,[]{};", start) - start);
  };
  Random random(3);
  std::set<Verdict> verdicts;
  for (int round = 0; round < 1500; ++round) {
    Compiled mangled = sound;
    const auto [start, length] = word_at(random.below(text.size() - 2));
    const auto [other, other_length] = word_at(random.below(text.size() - 2));
    mangled.code.ptx.replace(start, length, text, other, other_length);
    verdicts.insert(finding_for(mangled).verdict);
  }
  EXPECT_TRUE(verdicts.contains(Verdict::correct) && verdicts.contains(Verdict::unsupported));
}

}  // namespace
}  // namespace warpsmith::emulator::faults_test
