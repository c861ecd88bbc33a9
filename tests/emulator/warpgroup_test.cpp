#include <gmock/gmock.h>

#include "tests/emulator/matrices.hpp"
#include "tests/emulator/rig.hpp"

namespace warpsmith::emulator::warpgroup_test {
namespace {

using testing::HasSubstr;

const Settings checked{.instruction_budget = 1'000'000, .count = true, .check_races = true, .check_unwritten = true};

constexpr std::uint32_t shared_bytes = 48 * 1024;

/// A factor in shared memory, in one of the PTX manual's canonical layouts.
struct Tile {
  unsigned start = 0;
  unsigned width = 16;  ///< Of the swizzle; 16 for none.
  bool is_transposed = false;

  // Neither is the smallest that would do, so that one cannot stand in for the other.
  [[nodiscard]] unsigned leading() const { return is_transposed && width > 16 ? 16 * width + 1024 : 256; }
  [[nodiscard]] unsigned stride() const { return std::max(8 * width, is_transposed && width > 16 ? 0U : 512U); }

  [[nodiscard]] std::uint64_t descriptor() const {
    const std::uint64_t mode = width == 128 ? 1 : width == 64 ? 2 : width == 32 ? 3 : 0;
    return start / 16 | leading() / 16 << 16 | std::uint64_t{stride() / 16} << 32 | mode << 62;
  }

  [[nodiscard]] unsigned byte_of(unsigned line, unsigned k, unsigned size) const {
    unsigned at = start;
    if (!is_transposed) {
      at +=
          line / 8 * stride() + line % 8 * width + (width == 16 ? k * size / 16 * leading() + k * size % 16 : k * size);
    } else {
      const auto [next_lines, next_depth] =
          width == 16 ? std::pair{stride(), leading()} : std::pair{leading(), stride()};
      at += line * size / width * next_lines + line * size % width + k % 8 * width + k / 8 * next_depth;
    }
    return at ^ (at / 128 % (width / 16)) * 16;
  }
};

struct Wgmma {
  unsigned n;
  Format a;
  Format d;
  Format b = a;
  std::optional<Tile> left;  ///< Empty for A in registers.
  Tile right;
  bool adds = true;
  int sign_a = 1;
  int sign_b = 1;

  [[nodiscard]] unsigned k() const { return 256 / a.bits(); }

  [[nodiscard]] std::string instruction(const Registers& sums, const Registers& rows) const {
    std::string text = fmt::format(
        "wgmma.mma_async.sync.aligned.m64n{}k{}.{}.{}.{} {}, {}, {}, {}", n, k(), d.name, a.name, b.name, sums.vector(),
        left ? std::to_string(left->descriptor()) : rows.vector(), right.descriptor(), int{adds});
    if (d.name != "s32") text += fmt::format(", {}, {}", sign_a, sign_b);
    if (a.bits() == 16 && left) text += fmt::format(", {}", int{left->is_transposed});
    if (a.bits() == 16) text += fmt::format(", {}", int{right.is_transposed});
    return text;
  }

  [[nodiscard]] Words image(const Matrix& left_values, const Matrix& right_values) const {
    Words words(shared_bytes / 4);
    const unsigned size = a.bits() / 8;
    for (unsigned depth = 0; depth < k(); ++depth) {
      for (unsigned row = 0; row < 64 && left; ++row) {
        put(words, left->byte_of(row, depth, size) / size, a, left_values.at(row, depth));
      }
      for (unsigned column = 0; column < n; ++column) {
        put(words, right.byte_of(column, depth, size) / size, b, right_values.at(depth, column));
      }
    }
    return words;
  }

  [[nodiscard]] Counters expect(const Matrix& left_values, const Matrix& right_values, const Matrix& c,
                                const Matrix& expected) const {
    const Registers sums{'d', n * d.bits() / 64};
    const Registers rows{'a', 4};
    const std::string product = instruction(sums, rows);
    const std::string body = fmt::format(R"(
      .reg .b32 at, to, w<4>; .reg .b64 image, from; .reg .pred more;
      ld.param.u64 image, [p_b]; shl.b32 at, thread, 4;
      fill: mad.wide.u32 from, at, 1, image; ld.global.v4.b32 {{w0, w1, w2, w3}}, [from];
      mov.u32 to, tiles; add.u32 to, to, at; st.shared.v4.b32 [to], {{w0, w1, w2, w3}};
      add.u32 at, at, 2048; setp.lt.u32 more, at, {}; @more bra fill;
      fence.proxy.async; bar.sync 0; {} {}
      wgmma.fence.sync.aligned; {}; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; {})",
                                         shared_bytes, rows.load(), sums.load(), product, sums.store());
    const Compiled module{.code = {.ptx = matrix_kernel(90, body)}};
    Rig rig(module);
    const Address out = rig.upload(dealt_c(c, d, 128));
    const Counters total = rig.run("k", shape(1, 128, shared_bytes), rig.upload(dealt_a(left_values, a, 128)),
                                   rig.upload(image(left_values, right_values)), Address{}, out)
                               .total;
    EXPECT_TRUE(rig.download<std::uint32_t>(out, 128 * sums.count) == dealt_c(expected, d, 128)) << product;
    return total;
  }

  void check() const {
    Random random(n);
    const Matrix left_values = Matrix::drawn(64, k(), a, random);
    const Matrix right_values = Matrix::drawn(k(), n, b, random);
    const Matrix c = Matrix::drawn(64, n, d, random);
    const Counters total = expect(left_values, right_values, c,
                                  (adds ? c : Matrix{64, n}).plus_product(left_values, right_values, sign_a * sign_b));
    EXPECT_EQ(total.tensor_instructions, 4);
    EXPECT_EQ(total.warpgroup_operations, 2 * 64 * n * k());
    // Filling the tiles, then 32 bytes for each line of A and B.
    const auto wavefronts = shared_bytes / 128 + (n + (left ? 64 : 0)) / 4;
    EXPECT_NEAR(total.shared_wavefronts, wavefronts, 3);
  }
};

TEST(Wgmma, ReadsEverySwizzleEitherWayRound) {
  for (const unsigned width : {16U, 32U, 64U, 128U}) {
    for (const bool is_transposed : {false, true}) {
      // A tile that is deeper than one instruction is entered in the middle of its rows.
      const unsigned inside = width > 32 && !is_transposed ? 32 : 0;
      Wgmma{.n = 80,
            .a = {"f16"},
            .d = {"f32"},
            .left = Tile{1024 + inside, width, is_transposed},
            .right = {16384 + inside, width, is_transposed}}
          .check();
    }
  }
}

TEST(Wgmma, MultipliesEveryTypeAndWidth) {
  const Tile left{0, 64};
  const Tile right{8192, 128};
  Wgmma{8, {"f16"}, {"f16"}, {"f16"}, left, right}.check();
  Wgmma{256, {"bf16"}, {"f32"}, {"bf16"}, {}, {8192, 128, true}}.check();
  Wgmma{24, {"tf32"}, {"f32"}, {"tf32"}, left, right}.check();
  Wgmma{40, {"tf32"}, {"f32"}, {"tf32"}, {}, right}.check();
  Wgmma{16, {"e4m3"}, {"f32"}, {"e5m2"}, left, right}.check();
  Wgmma{56, {"e5m2"}, {"f16"}, {"e4m3"}, {}, right}.check();
  Wgmma{32, {"s8"}, {"s32"}, {"u8"}, left, right}.check();
  Wgmma{48, {"u8"}, {"s32"}, {"s8"}, {}, right}.check();
}

TEST(Wgmma, NegatesAndDropsTheOldSums) {
  for (const auto& [sign_a, sign_b] : {std::pair{-1, 1}, {1, -1}, {-1, -1}}) {
    Wgmma{.n = 16, .a = {"bf16"}, .d = {"f32"}, .adds = sign_a != sign_b, .sign_a = sign_a, .sign_b = sign_b}.check();
  }
}

TEST(Wgmma, KeepsThirteenBitsOfAnFp8Sum) {
  Matrix a{64, 32};
  Matrix b{32, 8};
  Matrix c{64, 8};
  for (unsigned k = 0; k < 32; ++k) {
    a.at(0, k) = 0x1p-7;
    b.at(k, 0) = k == 0 ? 0x1p-6 : 0x1p-7;
  }
  c.at(0, 0) = 1;
  Matrix expected = c;
  expected.at(0, 0) += 0x1p-13;
  std::ignore = Wgmma{8, {"e5m2"}, {"f32"}}.expect(a, b, c, expected);
}

constexpr const char* source = R"cuda(
__device__ void fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ void commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int newest> __device__ void wait() { asm volatile("wgmma.wait_group.sync.aligned %0;" :: "n"(newest) : "memory"); }

// Adds the product of the tile, as 64 x 8 and as 8 x 8, to d.
__device__ void multiply(float (&d)[4], const float* tile, int adds = 1) {
  const unsigned long long descriptor = (__cvta_generic_to_shared(tile) & 0x3ffff) >> 4 | 8 << 16 | 16ull << 32;
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %5, 0;\n"
               "wgmma.mma_async.sync.aligned.m64n8k8.f32.tf32.tf32 {%0, %1, %2, %3}, %4, %4, p, 1, 1; }"
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "l"(descriptor), "r"(adds));
}

__device__ void fill(float* tile, float value, int threads = 128) {
  for (int i = threadIdx.x % threads; i < 512; i += threads) tile[i] = value;
  asm volatile("fence.proxy.async;" ::: "memory");
}

enum Flaw { none, no_fence, no_commit, no_wait, short_wait, one_warp, no_barrier, past_the_end };

// The waits lag one group behind, and the last comes after the loop.
KERNEL pipeline(float* out, int steps, int flaw) {
  __shared__ __align__(128) float tiles[3][512];
  float d[4] = {};
  if (flaw == one_warp && threadIdx.x >= 32) return;
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    fill(tiles[step % 3], step + 1);
    if (flaw != no_barrier) __syncthreads();
    if (flaw != no_fence) fence();
    multiply(d, tiles[step % 3] + (flaw == past_the_end ? 1056 : 0));
    if (flaw != no_commit) commit();
    if (flaw != no_wait) wait<1>();
  }
  if (flaw != no_wait && flaw != short_wait) wait<0>();
  out[threadIdx.x] = d[0];  // use
}

// Where a loop may not run, the compiler likes to move arithmetic on its results to the loop's end.
KERNEL scaled(float* out, int steps) {
  __shared__ __align__(128) float tile[512];
  float d[4] = {};
  fill(tile, 1);
  __syncthreads();
  for (int step = 0; step < steps; ++step) {
    fence();
    multiply(d, tile);
    commit();
  }
  wait<0>();
  out[threadIdx.x] = d[0] * 3 + (int)d[1] + max(d[2], 1.f) - (d[3] > 0);
}

// A GPU's shared addresses are small, so a descriptor needs no mask. Row 0 of the tile holds 1, and then 2.
template <class Encode> __device__ void encoded(float* out, int leading, Encode encode) {
  __shared__ __align__(128) float tile[1024];
  for (int i = threadIdx.x; i < 1024; i += 128) tile[i] = i < 4 ? 1 : i / 4 == leading ? 2 : 0;
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  const unsigned long long descriptor = encode((unsigned)__cvta_generic_to_shared(tile)) | leading << 16 | 32ull << 32;
  float d[4];
  fence();
  asm volatile("wgmma.mma_async.sync.aligned.m64n8k8.f32.tf32.tf32 {%0, %1, %2, %3}, %4, %4, 0, 1, 1;"
               : "=f"(d[0]), "=f"(d[1]), "=f"(d[2]), "=f"(d[3]) : "l"(descriptor));
  commit();
  wait<0>();
  out[threadIdx.x] = d[0];
}
KERNEL masked_before(float* out, int leading) { encoded(out, leading, [](unsigned at) { return (at & 0x3ffff) >> 4; }); }
KERNEL masked_after(float* out, int leading) { encoded(out, leading, [](unsigned at) { return at / 16 % 0x4000; }); }
KERNEL unmasked(float* out, int leading) { encoded(out, leading, [](unsigned at) { return at >> 4; }); }

// A run-time index keeps the sums in local memory.
KERNEL spilled(float* out, int steps) {
  __shared__ __align__(128) float tile[512];
  float d[4][4] = {};
  fill(tile, 1);
  __syncthreads();
  fence();
#pragma unroll 1
  for (int step = 0; step < steps; ++step) multiply(d[step], tile);
  commit();
  wait<0>();
  out[threadIdx.x] = d[threadIdx.x % steps][0];
}

// Two accumulators take turns, and the older is read while the newer runs.
KERNEL alternate(float* out, int reads_newer) {
  __shared__ __align__(128) float tile[512];
  float older[4], newer[4];
  fill(tile, 1);
  __syncthreads();
  fence();
  multiply(older, tile, 0);
  commit();
  multiply(newer, tile, 0);
  commit();
  wait<1>();
  float sum = out[threadIdx.x];
  if (reads_newer) asm volatile("add.f32 %0, %0, %1;" : "+f"(sum) : "f"(newer[0]));  // newer
  sum += older[0];
  wait<0>();
  out[threadIdx.x] = sum;
}

// One thread of the warpgroup tells a producer warp that the tile is free.
KERNEL hand_back(float* out, int waits_first) {
  __shared__ __align__(128) float tile[512];
  if (threadIdx.x >= 128) fill(tile, 1, 32);
  __syncthreads();
  if (threadIdx.x >= 128) {
    asm volatile("bar.sync 1, 64;" ::: "memory");
    return fill(tile, 2, 32);
  }
  float d[4] = {};
  fence();
  multiply(d, tile);
  commit();
  if (waits_first) wait<0>();
  if (threadIdx.x < 32) asm volatile("bar.sync 1, 64;" ::: "memory");
  wait<0>();
  out[threadIdx.x] = d[0];
}
)cuda";

const Compiled& kernels() {
  static const Compiled compiled = compile(source, {"-arch=compute_90a"});
  return compiled;
}

enum Flaw : int { none, no_fence, no_commit, no_wait, short_wait, one_warp, no_barrier, past_the_end };

TEST(Wgmma, RunsAPipelineAndFindsEachFlawInIt) {
  Rig rig(kernels(), checked);
  const Address out = rig.zeros<float>(256);
  const auto judge = [&](Flaw flaw, int steps = 3, std::uint32_t threads = 128) {
    return rig.judge("pipeline", shape(1, threads), out, steps, flaw);
  };
  EXPECT_EQ(summary(judge(none, 5)), "correct");
  EXPECT_EQ(rig.download<float>(out, 128), std::vector<float>(128, 8 * 55));
  for (const Flaw flaw : {no_commit, no_wait, short_wait}) {
    EXPECT_THAT(summary(judge(flaw)), HasSubstr("race: kernel `pipeline` uses the result of a wgmma that may still"));
    EXPECT_EQ(judge(flaw).line, kernels().line_of("use"));
  }
  EXPECT_THAT(judge(no_commit).message, HasSubstr("needs a wgmma.commit_group"));
  EXPECT_THAT(summary(judge(no_fence)), HasSubstr("before any wgmma.fence"));
  EXPECT_THAT(summary(judge(one_warp)), HasSubstr("sync_error: kernel `pipeline` waits for a wgmma that warp 1 never"));
  EXPECT_THAT(summary(judge(none, 3, 96)), HasSubstr("without a whole warpgroup"));
  EXPECT_THAT(summary(judge(past_the_end)), HasSubstr("memory_error: kernel `pipeline` reads outside shared `tiles`"));
  EXPECT_EQ(judge(no_barrier).verdict, Verdict::race);
}

TEST(Wgmma, TellsFinishedResultsFromRunningOnes) {
  Rig rig(kernels(), checked);
  const Address out = rig.zeros<float>(256);
  EXPECT_EQ(summary(rig.judge("scaled", shape(1, 128), out, 5)), "correct");
  EXPECT_EQ(rig.download<float>(out, 128), std::vector<float>(128, 199));
  EXPECT_EQ(summary(rig.judge("spilled", shape(1, 128), out, 3)), "correct");
  EXPECT_EQ(rig.download<float>(out, 128), std::vector<float>(128, 8));
  EXPECT_EQ(summary(rig.judge("alternate", shape(1, 128), out, 0)), "correct");
  EXPECT_EQ(rig.download<float>(out, 128), std::vector<float>(128, 16));
  EXPECT_EQ(rig.judge("alternate", shape(1, 128), out, 1).line, kernels().line_of("newer"));
}

TEST(Wgmma, TakesADescriptorWhoseAddressIsNotMasked) {
  Rig rig(kernels(), checked);
  for (const auto& [kernel, leading] : {std::pair{"masked_before", 10}, {"masked_after", 10}, {"unmasked", 8}}) {
    const Address out = rig.zeros<float>(128);
    EXPECT_EQ(summary(rig.judge(kernel, shape(1, 128), out, leading)), "correct");
    EXPECT_EQ(rig.download<float>(out, 1)[0], 4 * 1 + 4 * 4) << kernel;
  }
}

TEST(Wgmma, ReadsSharedMemoryUntilAnyWarpsWait) {
  Rig rig(kernels(), checked);
  const Address out = rig.zeros<float>(128);
  EXPECT_EQ(summary(rig.judge("hand_back", shape(1, 160), out, 1)), "correct");
  EXPECT_EQ(rig.download<float>(out, 128), std::vector<float>(128, 8));
  EXPECT_EQ(rig.judge("hand_back", shape(1, 160), out, 0).verdict, Verdict::race);
}

}  // namespace
}  // namespace warpsmith::emulator::warpgroup_test
