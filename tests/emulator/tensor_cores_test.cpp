#include <gmock/gmock.h>

#include <cmath>
#include <map>

#include "harness/emulator/observers/counting.hpp"
#include "tests/emulator/matrices.hpp"
#include "tests/emulator/rig.hpp"

namespace warpsmith::emulator::tensor_cores_test {
namespace {

using testing::HasSubstr;

const Settings checked{.instruction_budget = 1'000'000, .count = true, .check_races = true, .check_unwritten = true};

struct Mma {
  unsigned m;
  unsigned k;
  Format a;
  Format c;
  Format b = a;
  Format d = c;
  std::string more;
  std::string layouts = "row.col";
  int target = 90;

  [[nodiscard]] std::string spelling() const {
    return fmt::format("mma.sync.aligned.m{}n8k{}.{}.{}.{}.{}.{}{}", m, k, layouts, d.name, a.name, b.name, c.name,
                       more);
  }

  [[nodiscard]] Words run(const Words& left, const Words& right, const Words& sums, bool portable = false) const {
    const unsigned bytes = a.name == "f64" ? 8 : 4;
    const std::size_t result_words = sums.size() * d.bits() / c.bits();
    const auto registers = [&](char name, std::size_t words) { return Registers{name, words * 4 / bytes / 32, bytes}; };
    const std::array all{registers('d', result_words), registers('a', left.size()), registers('b', right.size()),
                         registers('c', sums.size())};
    std::string body;
    for (const Registers& each : all) body += each.load();
    body += fmt::format("{} {}, {}, {}, {};\n{}", spelling(), all[0].vector(), all[1].vector(), all[2].vector(),
                        all[3].vector(), all[0].store());
    const Compiled module{.code = {.ptx = matrix_kernel(target, body)}};
    Rig rig(module, {.portable = portable});
    const Address out = rig.upload(Words(result_words));
    rig.run("k", shape(1, 32), rig.upload(left), rig.upload(right), rig.upload(sums), out);
    return rig.download<std::uint32_t>(out, result_words);
  }

  [[nodiscard]] Words run(const Matrix& left, const Matrix& right, const Matrix& sums) const {
    const unsigned run_length = std::max(32 / b.bits(), 1U);
    const Words columns = dealt(32, k / 4, b, [&](unsigned lane, unsigned i) {
      return right.at(lane % 4 * run_length + i % run_length + i / run_length * 4 * run_length, lane / 4);
    });
    return run(dealt_a(left, a), columns, dealt_c(sums, c));
  }
};

std::vector<Mma> dense_shapes() {
  std::vector<Mma> all;
  const auto add = [&](const char* a, const char* b, const char* sum, const std::string& more = "") {
    const unsigned k = 128 / Format{a}.bits();
    for (const unsigned depth : {k, 2 * k}) all.push_back({16, depth, {a}, {sum}, {b}, {sum}, more});
    if (sum[0] == 's') all.push_back({8, k, {a}, {sum}, {b}, {sum}, more});
  };
  for (const char* sum : {"f16", "f32"}) {
    add("f16", "f16", sum);
    add("e4m3", "e5m2", sum);
    add("e5m2", "e4m3", sum);
  }
  add("bf16", "bf16", "f32");
  add("tf32", "tf32", "f32");
  add("s8", "u8", "s32");
  add("u8", "s8", "s32", ".satfinite");
  add("s4", "u4", "s32");
  add("u4", "s4", "s32");
  add("b1", "b1", "s32", ".and.popc");
  for (const auto& [m, k] : {std::pair{8U, 4U}, {16U, 4U}, {16U, 8U}, {16U, 16U}})
    all.push_back({m, k, {"f64"}, {"f64"}});
  return all;
}

TEST(Mma, MultipliesInEveryDenseShapeAndType) {
  Random random(1);
  for (Mma mma : dense_shapes()) {
    const Matrix a = Matrix::drawn(mma.m, mma.k, mma.a, random);
    const Matrix b = Matrix::drawn(mma.k, 8, mma.b, random);
    const Matrix c = Matrix::drawn(mma.m, 8, mma.c, random);
    for (const int target : {89, 90}) {
      mma.target = target;
      EXPECT_EQ(mma.run(a, b, c), dealt_c(c.plus_product(a, b), mma.d)) << mma.spelling() << " on " << target;
    }
  }
}

TEST(Mma, GivesTheSameBitsWithoutVectorInstructions) {
  Random random(2);
  for (Mma mma : dense_shapes()) {
    if (mma.a.name == "f64") continue;
    // Any bits make nearly every sum special or huge, so the second round keeps the exponents moderate.
    for (const std::uint32_t mask : {0xffffffffU, 0xbfbfbfbfU}) {
      const auto draw = [&](unsigned elements, const Format& format) {
        Words words(elements * format.bits() / 32);
        for (std::uint32_t& word : words) word = static_cast<std::uint32_t>(random.bits()) & mask;
        return words;
      };
      const Words a = draw(mma.m * mma.k, mma.a);
      const Words b = draw(mma.k * 8, mma.b);
      const Words c = draw(mma.m * 8, mma.c);
      mma.target = random.pick(std::array{89, 90});
      EXPECT_EQ(mma.run(a, b, c, true), mma.run(a, b, c, false)) << mma.spelling();
    }
  }
}

/// Volta's shape is four products, each among eight lanes.
TEST(Mma, MultipliesByQuadPairs) {
  Random random(3);
  const Format half{"f16"};
  const Matrix a = Matrix::drawn(32, 4, half, random);
  const Matrix b = Matrix::drawn(16, 8, half, random);
  const auto upper = [](unsigned lane) { return lane < 16 ? 0U : 4U; };
  const auto a_at = [&](unsigned lane, unsigned row, unsigned k) { return a.at(lane / 4 % 4 * 8 + row, k); };
  const auto b_at = [&](unsigned lane, unsigned k, unsigned column) { return b.at(lane / 4 % 4 * 4 + k, column); };
  for (const bool is_row_col : {true, false}) {
    const Format sum{is_row_col ? "f32" : "f16"};
    const Words left = dealt(32, 4, half, [&](unsigned lane, unsigned i) {
      return is_row_col ? a_at(lane, lane % 4 + upper(lane), i) : a_at(lane, i + upper(lane), lane % 4);
    });
    const Words right = dealt(32, 4, half, [&](unsigned lane, unsigned i) {
      return is_row_col ? b_at(lane, i, lane % 4 + upper(lane)) : b_at(lane, lane % 4, i + upper(lane));
    });
    const Words expected = dealt(32, 8, sum, [&](unsigned lane, unsigned i) {
      const unsigned row = (is_row_col ? (lane & 1) + (i & 2) : lane % 4) + upper(lane);
      const unsigned column = is_row_col ? (i & 4) + (lane & 2) + (i & 1) : i;
      double total = i;
      for (unsigned k = 0; k < 4; ++k) total += a_at(lane, row, k) * b_at(lane, k, column);
      return total;
    });
    const Mma mma{.m = 8, .k = 4, .a = half, .c = sum, .layouts = is_row_col ? "row.col" : "col.row"};
    EXPECT_EQ(mma.run(left, right, dealt(32, 8, sum, [](unsigned, unsigned i) { return i; })), expected);
  }
}

using Terms = std::vector<std::pair<double, double>>;

Terms operator+(Terms left, const Terms& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

/// So many products that are each 2^exponent.
Terms powers(std::size_t count, int exponent) {
  return Terms(count, {std::ldexp(1, exponent / 2), std::ldexp(1, exponent - exponent / 2)});
}

void expect_dot(const char* type, const char* sum, int target, double c, const Terms& terms, double expected,
                const std::string& more = "") {
  const Format format{type};
  const Mma mma{.m = 16, .k = 256 / format.bits(), .a = format, .c = {sum}, .more = more, .target = target};
  Matrix a{16, mma.k};
  Matrix b{mma.k, 8};
  Matrix sums{16, 8};
  sums.at(0, 0) = c;
  for (unsigned k = 0; k < terms.size(); ++k) std::tie(a.at(0, k), b.at(k, 0)) = terms[k];
  const Words result = mma.run(a, b, sums);
  const std::uint64_t bits = (std::uint64_t{result[1]} << 32 | result[0]) << (64 - mma.d.bits()) >> (64 - mma.d.bits());
  EXPECT_EQ(fmt::format("{:x}", bits), fmt::format("{:x}", mma.d.encode(expected)))
      << mma.spelling() << " on " << target << ": " << c << " and " << terms.size() << " terms";
}

TEST(Mma, AccumulatesAsEachArchitectureDoes) {
  const double next = 1 + 0x1p-23;
  for (const char* type : {"f16", "bf16"}) {
    // Ampere keeps one bit below fp32's last while it adds, and Hopper two.
    expect_dot(type, "f32", 80, 1, powers(2, -24), next);
    expect_dot(type, "f32", 80, 1, powers(4, -25), 1);
    expect_dot(type, "f32", 90, 1, powers(4, -25), next);
    expect_dot(type, "f32", 90, 1, powers(8, -26), 1);
    // The total is cut off, not rounded, and so is each term, whatever its sign.
    expect_dot(type, "f32", 90, 1, powers(3, -25), 1);
    expect_dot(type, "f32", 90, -1, powers(1, -26), -1);
    // Ampere narrows after 8 products, and Hopper after 16.
    const Terms apart = powers(1, -24) + Terms(7) + powers(1, -24);
    expect_dot(type, "f32", 80, 1, apart, 1);
    expect_dot(type, "f32", 90, 1, apart, next);
    // A product is not normalised, so 1.5 * 1.5 leaves a bit more room than 2.25 * 1.
    expect_dot(type, "f32", 90, 0, Terms{{1.5, 1.5}} + powers(8, -25), 2.25 + 0x1p-22);
    expect_dot(type, "f32", 90, 0, Terms{{2.25, 1}} + powers(8, -25), 2.25);
  }
  expect_dot("tf32", "f32", 90, 0, {{1 + 0x1p-10 + 0x1.8p-11, 1}}, 1 + 0x1p-10);
  expect_dot("f16", "f16", 90, 1, powers(3, -12), 1 + 0x1p-10);
  expect_dot("f16", "f16", 90, 1, powers(2, -12), 1);
  // Ada keeps 13 bits of an fp8 sum. Hopper's mma goes by way of fp16, and rounds C in last.
  expect_dot("e5m2", "f32", 89, 1, powers(1, -13) + powers(4, -14), 1 + 0x1p-13);
  expect_dot("e5m2", "f32", 90, 1, powers(3, -25), next);
  expect_dot("f64", "f64", 90, 1, powers(4, -54), 1);
  expect_dot("f64", "f64", 90, 1, powers(4, -54), 1 + 0x1p-50, ".rp");
}

TEST(Mma, HandlesTheEndsOfEachRange) {
  const double nan = std::bit_cast<float>(0x7fffffff);
  expect_dot("f16", "f32", 90, 0, {{0x1p-24, 0x1p-24}}, 0x1p-48);
  expect_dot("bf16", "f32", 90, 0, {{0x1.cp-74, 0x1p-75}}, 0x1p-149);
  expect_dot("bf16", "f32", 90, 0, {{0x1p127, 4}, {-0x1p127, 3}}, 0x1p127);
  expect_dot("bf16", "f32", 90, 0, {{0x1p127, 2}}, HUGE_VAL);
  expect_dot("f16", "f16", 90, 0, {{-256, 256}}, -HUGE_VAL);
  expect_dot("f16", "f32", 90, 1, {{HUGE_VAL, -2}}, -HUGE_VAL);
  expect_dot("f16", "f32", 90, 1, {{HUGE_VAL, 0}}, nan);
  expect_dot("f16", "f32", 90, -HUGE_VAL, {{HUGE_VAL, 1}}, nan);
  expect_dot("e4m3", "f32", 89, 0, {{448, 0x1p-9}}, 0.875);
  expect_dot("e4m3", "f32", 89, 0, {{nan, 1}}, nan);
  expect_dot("s8", "s32", 90, 0x7ffffff0, {{-128, -128}}, 0x7fffffff, ".satfinite");
  expect_dot("s8", "s32", 90, 0x7ffffff0, {{-128, -128}}, 0x80003ff0);
  expect_dot("b1", "s32", 80, 5, {{1, 0}, {0, 1}, {1, 1}}, 7, ".xor.popc");
}

constexpr const char* source = R"cuda(
#include <cuda_bf16.h>
#include <mma.h>
using namespace nvcuda::wmma;
using experimental::precision::b1;
using experimental::precision::s4;

__device__ unsigned shared(const void* p) { return __cvta_generic_to_shared(p); }

// Element (row, column) of the tile holds 100 * row + column. Lane i names row i, `shift` halves in.
#define MATRIX_MOVER(name, count, modifiers, vector) \
  KERNEL name(unsigned* out, int pitch, int shift) { \
    __shared__ __align__(128) unsigned short tile[32 * 72]; \
    for (int i = 0; i < 16; ++i) tile[threadIdx.x * pitch + i] = 100 * threadIdx.x + i; \
    __syncwarp(); \
    unsigned r[4] = {}, at = threadIdx.x < 8 * count ? shared(tile + threadIdx.x * pitch + shift) : 1; \
    asm volatile("ldmatrix.sync.aligned.m8n8" modifiers ".shared.b16 " vector ", [%4];" \
                 : "+r"(r[0]), "+r"(r[1]), "+r"(r[2]), "+r"(r[3]) : "r"(at) : "memory"); \
    asm volatile("stmatrix.sync.aligned.m8n8" modifiers ".shared.b16 [%4+16], " vector ";" \
                 :: "r"(r[0] + 0x10001), "r"(r[1] + 0x10001), "r"(r[2] + 0x10001), "r"(r[3] + 0x10001), "r"(at) \
                 : "memory"); \
    __syncwarp(); \
    for (int i = 0; i < 4; ++i) out[32 * i + threadIdx.x] = r[i]; \
    for (int i = 0; i < 8; ++i) out[128 + 8 * threadIdx.x + i] = tile[threadIdx.x * pitch + 8 + i]; \
  }
MATRIX_MOVER(x1, 1, ".x1", "{%0}")
MATRIX_MOVER(x2, 2, ".x2", "{%0, %1}")
MATRIX_MOVER(x4, 4, ".x4", "{%0, %1, %2, %3}")
MATRIX_MOVER(x1_trans, 1, ".x1.trans", "{%0}")
MATRIX_MOVER(x2_trans, 2, ".x2.trans", "{%0, %1}")
MATRIX_MOVER(x4_trans, 4, ".x4.trans", "{%0, %1, %2, %3}")

KERNEL transpose(unsigned* out, int lanes, int others_wait) {
  unsigned word = 2 * threadIdx.x | (2 * threadIdx.x + 1) << 16;
  if (threadIdx.x < lanes) asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(word));  // partial
  if (others_wait) __syncthreads();
  out[threadIdx.x] = word;
}

// Every matrix has a stride of `ld`.
template <int m, int n, int k, class T, class Stored, class Sum, class LeftLayout, class RightLayout>
__device__ void product(const Stored* a, const Stored* b, Sum* c, int ld, layout_t layout) {
  fragment<matrix_a, m, n, k, T, LeftLayout> left;
  fragment<matrix_b, m, n, k, T, RightLayout> right;
  fragment<accumulator, m, n, k, Sum> sums;
  load_matrix_sync(left, a, ld);
  load_matrix_sync(right, b, ld);
  load_matrix_sync(sums, c, ld, layout);
  if constexpr (k == 128) bmma_sync(sums, left, right, sums, experimental::bmmaBitOpAND);
  else mma_sync(sums, left, right, sums);
  store_matrix_sync(c, sums, ld, layout);
}
#define ALONG(name, m, n, k, T, Stored, Sum) \
  KERNEL name##_m##m##_along(const Stored* a, const Stored* b, Sum* c, int ld) { \
    product<m, n, k, T, Stored, Sum, row_major, col_major>(a, b, c, ld, mem_row_major); }
#define BOTH(name, m, n, k, T, Stored, Sum) ALONG(name, m, n, k, T, Stored, Sum) \
  KERNEL name##_m##m##_across(const Stored* a, const Stored* b, Sum* c, int ld) { \
    product<m, n, k, T, Stored, Sum, col_major, row_major>(a, b, c, ld, mem_col_major); }
#define SHAPES(name, T, Sum) \
  BOTH(name, 16, 16, 16, T, T, Sum) BOTH(name, 32, 8, 16, T, T, Sum) BOTH(name, 8, 32, 16, T, T, Sum)
SHAPES(f16_f16, half, half)
SHAPES(f16_f32, half, float)
SHAPES(bf16_f32, __nv_bfloat16, float)
SHAPES(s8_s32, signed char, int)
SHAPES(u8_s32, unsigned char, int)
BOTH(tf32_f32, 16, 16, 8, precision::tf32, float, float)
BOTH(f64_f64, 8, 8, 4, double, double, double)
ALONG(s4_s32, 8, 8, 32, s4, int, int)
ALONG(b1_s32, 8, 8, 128, b1, int, int)

KERNEL fragments(const half* in, float* out) {
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  fragment<matrix_b, 16, 16, 16, half, row_major> b;
  fragment<accumulator, 16, 16, 16, half> c;
  load_matrix_sync(a, in, 16);
  load_matrix_sync(b, in, 16);
  load_matrix_sync(c, in, 16, mem_row_major);
  for (int i = 0; i < 16; ++i) out[40 * threadIdx.x + i] = a.x[i], out[40 * threadIdx.x + 16 + i] = b.x[i];
  for (int i = 0; i < 8; ++i) out[40 * threadIdx.x + 32 + i] = c.x[i];
}

// Two warps fill the first `rows` rows of A, and each multiplies by a B of ones. Only `kept` rows of D are stored.
KERNEL padded(float* out, int rows, int kept, int syncs) {
  __shared__ __align__(32) half tile[16 * 16];
  __shared__ __align__(32) float sums[2][16 * 16];
  for (int i = threadIdx.x; i < 16 * rows; i += 64) tile[i] = 1;
  if (syncs) __syncthreads();
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  fragment<matrix_b, 16, 16, 16, half, col_major> b;
  fragment<accumulator, 16, 16, 16, float> c;
  load_matrix_sync(a, tile, 16);
  fill_fragment(b, 1);
  fill_fragment(c, 0);
  mma_sync(c, a, b, c);
  store_matrix_sync(sums[threadIdx.x / 32], c, 16, mem_row_major);
  __syncthreads();
  for (int i = threadIdx.x; i < 16 * kept; i += 64) out[i] = sums[1][i];
}

KERNEL placed(const half* in, float* out, int first, int by_lane, int ld) {
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  load_matrix_sync(a, in + first + by_lane * threadIdx.x, ld);  // placed
  out[threadIdx.x] = a.x[7];
}
)cuda";

const Compiled& kernels() {
  static const Compiled compiled = compile(source);
  return compiled;
}

TEST(MatrixTransfers, MoveEachCountOfMatricesBothWays) {
  Rig rig(kernels(), checked);
  for (const unsigned count : {1U, 2U, 4U}) {
    for (const bool transposes : {false, true}) {
      const Address out = rig.zeros<std::uint32_t>(384);
      rig.run(fmt::format("x{}{}", count, transposes ? "_trans" : ""), shape(1, 32), out, 16, 0);
      Words expected;
      for (unsigned i = 0; i < 128; ++i) {
        const auto [matrix, line, place] = std::array{i / 32, i % 32 / 4, i % 4 * 2};
        const unsigned low = 800 * matrix + (transposes ? 100 * place + line : 100 * line + place);
        expected.push_back(matrix < count ? low | (low + (transposes ? 100 : 1)) << 16 : 0);
      }
      for (unsigned i = 0; i < 256; ++i) expected.push_back(i / 8 * 100 + i % 8 + (i / 64 < count ? 1 : 8));
      EXPECT_EQ(rig.download<std::uint32_t>(out, 384), expected) << count << transposes;
    }
  }
}

TEST(MatrixTransfers, MeetBankConflictsAMatrixAtATime) {
  for (const unsigned count : {1U, 2U, 4U}) {
    const std::string load =
        fmt::format("ldmatrix.sync.aligned.m8n8.x{}.shared.b16 {}, [at]", count, Registers{'r', count}.vector());
    for (const auto& [pitch, ways] : {std::pair{16U, 1U}, {32U, 2U}, {128U, 8U}, {144U, 1U}}) {
      const Compiled module =
          assemble(fmt::format(".shared .align 128 .b8 tile[4608]; .reg .b32 r<4>, at; mov.u32 at, tile;"
                               "mad.lo.u32 at, %laneid, {}, at; {};",
                               pitch, load));
      Rig rig(module);
      const Counters total = rig.run("k", shape(1, 32), Address{}).total;
      EXPECT_EQ(total.shared_requests, 1);
      EXPECT_EQ(total.shared_wavefronts, count * ways);
      EXPECT_EQ(total.shared_bank_conflicts, count * (ways - 1));
    }
  }
}

TEST(MatrixTransfers, NeedAlignedRowsInBounds) {
  Rig rig(kernels(), checked);
  const Address out = rig.zeros<std::uint32_t>(384);
  for (const char* kernel : {"x1", "x2", "x4"}) {
    EXPECT_THAT(summary(rig.judge(kernel, shape(1, 32), out, 16, 4)),
                testing::ContainsRegex("memory_error.*misaligned"));
    EXPECT_THAT(summary(rig.judge(kernel, shape(1, 32), out, 16, 32 * 72)), HasSubstr("past the end of shared `tile`"));
  }
}

TEST(MatrixTransfers, NeedTheWholeWarp) {
  Rig rig(kernels(), checked);
  const Address out = rig.zeros<std::uint32_t>(64);
  rig.run("transpose", shape(1, 64), out, 32, 1);
  EXPECT_EQ(rig.download<std::uint32_t>(out, 32)[6], 33 | 41 << 16);  // Lane 6 holds (1, 4) and (1, 5).
  for (const int others_wait : {0, 1}) {
    const Finding finding = rig.judge("transpose", shape(1, 64), out, 48, others_wait);
    EXPECT_EQ(finding.verdict, Verdict::sync_error) << finding.message;
    EXPECT_EQ(finding.line, kernels().line_of("partial"));
  }
  EXPECT_THAT(summary(rig.judge("transpose", shape(1, 16), out, 32, 0)), HasSubstr("lane 16 lies beyond the block"));
}

void expect_wmma(Rig& rig, const Format& type, const Format& sum, std::array<unsigned, 3> extents, bool along) {
  const auto [m, n, k] = extents;
  const unsigned stride = std::max(48U, 2 * k);
  Random random(m + k);
  const Matrix a = Matrix::drawn(m, k, type, random);
  const Matrix b = Matrix::drawn(k, n, type, random);
  const Matrix c = Matrix::drawn(m, n, sum, random);
  const auto laid_out = [&](const Matrix& matrix, const Format& format, bool by_rows) {
    Words words;
    for (unsigned i = 0; i < matrix.values.size(); ++i) {
      const auto [row, column] = std::pair{i / matrix.columns, i % matrix.columns};
      put(words, by_rows ? row * stride + column : column * stride + row, format, matrix.values[i]);
    }
    return words;
  };
  const std::string kernel = fmt::format("{}_{}_m{}_{}", type.name, sum.name, m, along ? "along" : "across");
  const Words expected = laid_out(c.plus_product(a, b), sum, along);
  const Address out = rig.upload(laid_out(c, sum, along));
  const Counters total = rig.run(kernel, shape(1, 32), rig.upload(laid_out(a, type, along)),
                                 rig.upload(laid_out(b, type, !along)), out, stride)
                             .total;
  EXPECT_EQ(rig.download<std::uint32_t>(out, expected.size()), expected) << kernel;
  EXPECT_EQ(total.tensor_instructions, 1);
  EXPECT_EQ(total.flops, sum.name == "s32" ? 0 : 2 * m * n * k) << kernel;
  const std::map<std::string, std::uint64_t> by_type{
      {"tf32", total.tensor_tf32_flops},    {"f64", total.tensor_fp64_flops},     {"s8", total.tensor_int8_operations},
      {"u8", total.tensor_int8_operations}, {"s4", total.tensor_int4_operations}, {"b1", total.tensor_bit_operations},
      {"f16", total.tensor_fp16_flops},     {"bf16", total.tensor_fp16_flops}};
  EXPECT_EQ(by_type.at(type.name), 2 * m * n * k) << kernel;
}

TEST(Wmma, MultipliesInEveryShapeLayoutAndType) {
  Rig rig(kernels(), checked);
  for (const bool along : {true, false}) {
    for (const auto& [type, sum] :
         {std::pair{"f16", "f16"}, {"f16", "f32"}, {"bf16", "f32"}, {"s8", "s32"}, {"u8", "s32"}}) {
      for (const unsigned m : {8U, 16U, 32U}) expect_wmma(rig, {type}, {sum}, {m, 256 / m, 16}, along);
    }
    expect_wmma(rig, {"tf32"}, {"f32"}, {16, 16, 8}, along);
    expect_wmma(rig, {"f64"}, {"f64"}, {8, 8, 4}, along);
  }
  expect_wmma(rig, {"s4"}, {"s32"}, {8, 8, 32}, true);
  expect_wmma(rig, {"b1"}, {"s32"}, {8, 8, 128}, true);
}

TEST(Wmma, KeepsElementsWhereTheHardwareDoes) {
  Rig rig(kernels(), checked);
  const Address out = rig.zeros<float>(32 * 40);
  rig.run("fragments", shape(1, 32), rig.upload(dealt(1, 256, {"f16"}, [](unsigned, unsigned i) { return i; })), out);
  // Lane 6 starts at row 1, column 4 of A and C, and at row 4, column 1 of B.
  const std::vector<float> a{20, 21, 148, 149, 28, 29, 156, 157};
  const std::vector<float> b{65, 81, 193, 209, 73, 89, 201, 217};
  std::vector<float> expected;
  for (const auto* part : {&a, &a, &b, &b, &a}) expected.insert(expected.end(), part->begin(), part->end());
  EXPECT_EQ(rig.download<float>(out + 6 * 40 * sizeof(float), 40), expected);
}

TEST(Wmma, IsWatchedByTheCheckers) {
  Rig rig(kernels(), checked);
  const Address out = rig.zeros<float>(256);
  EXPECT_EQ(summary(rig.judge("padded", shape(1, 64), out, 5, 5, 1)), "correct");
  EXPECT_EQ(rig.download<float>(out, 80), std::vector<float>(80, 16));
  EXPECT_EQ(rig.judge("padded", shape(1, 64), out, 16, 16, 0).verdict, Verdict::race);
}

TEST(Wmma, LetsUnwrittenRowsSpoilOnlyTheirOwnSums) {
  for (const int kept : {5, 6}) {
    Rig rig(kernels(), checked);
    const Address out = rig.zeros<float>(256);
    rig.device().settings().outputs = {out};
    const Finding finding = Rig::finding_of([&] {
      rig.run("padded", shape(1, 64), out, 5, kept, 1);
      rig.device().end_call();
    });
    EXPECT_EQ(finding.verdict, kept == 5 ? Verdict::correct : Verdict::uninitialized_read) << finding.message;
  }
}

TEST(Wmma, NeedsOneAlignedMatrixForTheWarp) {
  Rig rig(kernels(), checked);
  const Address in = rig.upload(Words(512));
  const auto judge = [&](int first, int by_lane, int stride) {
    return rig.judge("placed", shape(1, 32), in, rig.zeros<float>(32), first, by_lane, stride);
  };
  EXPECT_EQ(summary(judge(16, 0, 24)), "correct");
  EXPECT_EQ(summary(judge(1008, 0, 0)), "correct");
  EXPECT_THAT(summary(judge(4, 0, 24)), HasSubstr("memory_error: kernel `placed` gives wmma a misaligned matrix"));
  EXPECT_THAT(summary(judge(0, 0, 20)), HasSubstr("stride of 20 elements is not a multiple of 8"));
  EXPECT_THAT(summary(judge(784, 0, 16)), HasSubstr("past the end of `in`"));
  EXPECT_EQ(judge(0, 16, 16).verdict, Verdict::sync_error);
  EXPECT_EQ(judge(0, 16, 16).line, kernels().line_of("placed"));
}

TEST(Mma, UsesUpTheBudgetAsItsMultiplyAddsWould) {
  const Compiled module = assemble(
      ".reg .b32 r; mov.b32 r, 0;"
      "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {r, r}, {r, r, r, r}, {r, r}, {r, r};");
  Rig rig(module, {.instruction_budget = 1000});
  const LaunchCounters counted = rig.run("k", shape(1, 32), Address{});
  EXPECT_EQ(work_of(counted.total), 2 + 16 * 8 * 16 / 32);
  EXPECT_EQ(rig.device().settings().instruction_budget, 1000 - work_of(counted.total));
  EXPECT_EQ(counted.longest_float_chain, 16);
}

TEST(Mma, NamesWhatItLacks) {
  const auto refusal = [](const char* spelling) {
    const Compiled module = assemble(fmt::format(".reg .b32 r; {} {{r}}, {{r}}, {{r}}, {{r}};", spelling));
    return summary(Rig(module).judge("k", shape(1, 32), Address{}));
  };
  EXPECT_THAT(refusal("mma.sp.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32"), HasSubstr("sparse"));
  EXPECT_THAT(refusal("mma.sync.aligned.m16n8k64.row.col.f32.f16.f16.f32"), HasSubstr("no such shape"));
  EXPECT_THAT(refusal("mma.sync.aligned.m16n8k16.row.col.f32.f16.bf16.f32"), HasSubstr("do not go together"));
  EXPECT_THAT(refusal("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"), HasSubstr("unsupported"));
}

}  // namespace
}  // namespace warpsmith::emulator::tensor_cores_test
