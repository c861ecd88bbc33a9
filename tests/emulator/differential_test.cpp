#include <fmt/core.h>
#include <gtest/gtest.h>

#include "harness/base/process.hpp"
#include "harness/base/random.hpp"
#include "harness/base/shared_library.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/toolkit.hpp"
#include "tests/emulator/random_program.hpp"
#include "tests/emulator/rig.hpp"

// The same functions go through NVRTC and the emulator, and through the host's compiler. They must agree bit for bit,
// but for which NaN they give.
namespace warpsmith::emulator::differential_test {
namespace {

using std::uint64_t;

constexpr const char* prelude = R"(
typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64; typedef float f32; typedef double f64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long long u64;
#define ANY template <class T> DEVICE
template <class T, class From> DEVICE T as(From from) { T value; memcpy(&value, &from, sizeof value); return value; }
ANY u64 bits(T value) { u64 word = 0; memcpy(&word, &value, sizeof value); return value != value ? 1 : word; }
ANY T lesser(T a, T b) { return a < b ? a : b; }
ANY T quotient(T a, T b) { return b == 0 || b == T(-1) ? a : a / b; }
ANY T rest(T a, T b) { return b == 0 || b == T(-1) ? a : a % b; }
ANY T rotated(T a, u32 by) { return a << by % (8 * sizeof a) | a >> -by % (8 * sizeof a); }
ANY NOT_INLINED T called(T a, T b) { return a > b ? b : a / 2; }
DEVICE inline u64 mixed(u64 sum, u64 more) { return rotated(sum, 7) * 0x9e3779b97f4a7c15 + more; }
template <class T, class From> DEVICE T to(From from) {
  const f64 half = f64(1ull << (8 * sizeof(T) - 1));
  return (T(-1) < 0 ? from > -half && from < half : from >= 0 && from < 2 * half) ? T(from) : T(3);
}
)";

// What a GPU's intrinsics mean, in plain C++.
constexpr const char* host_prelude = R"(
enum { rn = FE_TONEAREST, rz = FE_TOWARDZERO, rd = FE_DOWNWARD, ru = FE_UPWARD };
#define ROUNDED(mode, value) ({ fesetround(mode); volatile auto result = value; fesetround(rn); +result; })
template <class T> T saturated(long double x) {
  const long double top = ldexpl(1, 8 * sizeof(T) - (T(-1) < 0));
  return x >= top ? T(top - 1) : x <= (T(-1) < 0 ? -top : 0) ? T(T(-1) < 0 ? -top : 0) : T(x);
}
template <class T, class F> u32 each(u32 a, u32 b, F f, bool sums = false) {
  u32 all = 0;
  for (int at = 0; at < 32; at += 8 * sizeof(T)) {
    const u32 one = f(T(a >> at), T(b >> at));
    all += sums ? one : (one & ~0u >> (32 - 8 * sizeof(T))) << at;
  }
  return all;
}
#define EACH(T, value, ...) each<T>(a, b, [](int x, int y) { typedef T E; return value; } __VA_OPT__(,) __VA_ARGS__)
)";

/// A function's body for each side.
struct Twin {
  std::string device;
  std::string host = device;
};

/// Any bits, small numbers of either sign, and floats of each width that are special, tied or of moderate size.
uint64_t draw_argument(Random& random) {
  constexpr auto edges = std::to_array<std::uint32_t>({0, 1, 0x80000000, 0x7fffffff, 0xffffffff, 0x7f800000, 0xff800000,
                                                       0x7ff00000, 0x3f800000, 0x40200000, 0xbf000000, 0x4f000000,
                                                       0x477ff000, 0x7c00fc00, 0x80000001, 0x7f80ff80, 0x8000});
  const uint64_t bits = random.bits();
  const uint64_t kind = random.below(5);
  if (kind == 0) return static_cast<uint64_t>(static_cast<std::int64_t>(bits) >> random.below(64));
  if (kind == 1) return (bits & 0x83ffffff87ffffff) | (bits % 2 == 0 ? 0x4000000040000000 : 0x3c00000038000000);
  if (kind == 2) return uint64_t{edges.at(bits % edges.size())} << 32 | random.pick(edges);
  return kind == 3 ? bits : bits & 0xc1ff0000c3fff000;
}

SharedLibrary build_for_host(const std::string& source) {
  const TemporaryFolder folder;
  const Path library = folder.path() / "twins.so";
  Command command{{"c++", "-xc++", "-", "-std=gnu++20", "-w", "-shared", "-fPIC", "-ffp-contract=off",
                   "-frounding-math", "-o", library.string()}};
  for (const Path& include : toolkit().include_folders) command.arguments.push_back("-I" + include.string());
  const ProcessResult result = run_process(command, {.input = source, .time_limit = Seconds(600)});
  if (result.status != 0) throw std::logic_error(result.errors);
  return SharedLibrary(library);
}

void expect_agreement(const std::vector<Twin>& twins, const std::string& includes, std::uint32_t threads) {
  std::string device = includes + "#define DEVICE __device__\n#define NOT_INLINED __noinline__\n" + prelude;
  std::string host = "#include <fenv.h>\n#include <math.h>\n#include <string.h>\n" + includes +
                     "#define DEVICE\n#define NOT_INLINED\n" + prelude + host_prelude;
  for (std::size_t i = 0; i < twins.size(); ++i) {
    host += fmt::format("extern \"C\" u64 twin{}(u64 a, u64 b, u64 c) {{ {} }}\n", i, twins[i].host);
    device += fmt::format(
        "KERNEL twin{}(const u64* in, u64* out) {{ in += 3 * threadIdx.x;\n"
        "out[threadIdx.x] = [](u64 a, u64 b, u64 c) -> u64 {{ {} }}(in[0], in[1], in[2]); }}\n",
        i, twins[i].device);
  }
  const SharedLibrary library = build_for_host(host);
  const Compiled compiled = compile(device, {"-fmad=false", "-device-int128"});
  // The checkers must stay silent.
  std::array rigs{Rig(compiled, {.check_races = true, .check_unwritten = true}), Rig(compiled, {.portable = true})};
  Random random(1);
  std::vector<uint64_t> in(std::size_t{3} * threads);
  for (uint64_t& argument : in) argument = draw_argument(random);
  for (Rig& rig : rigs) {
    const Address arguments = rig.upload(in);
    const Address out = rig.zeros<uint64_t>(threads);
    for (std::size_t i = 0; i < twins.size(); ++i) {
      const std::string name = fmt::format("twin{}", i);
      const auto truth = library.get<uint64_t(uint64_t, uint64_t, uint64_t)>(name.c_str());
      std::string outcome = summary(rig.judge(name, shape(1, threads), arguments, out));
      const std::vector<uint64_t> results = rig.download<uint64_t>(out, threads);
      for (std::size_t t = 0; t < threads && outcome == "correct"; ++t) {
        const uint64_t expected = truth(in[3 * t], in[3 * t + 1], in[3 * t + 2]);
        if (results[t] == expected) continue;
        outcome = fmt::format("{:#x}, {:#x}, {:#x} gives {:#x}, not {:#x}", in[3 * t], in[3 * t + 1], in[3 * t + 2],
                              results[t], expected);
      }
      EXPECT_TRUE(outcome == "correct") << name << ": " << outcome << "\n" << twins[i].device;
    }
  }
}

TEST(Differential, RandomProgramsAgreeWithTheHost) {
  constexpr int programs = 32;
  // `--gtest_shuffle --gtest_repeat=N` tries others.
  const int first = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() * programs : 0;
  std::vector<Twin> twins;
  for (int seed = first; seed < first + programs; ++seed) twins.push_back({random_program(seed)});
  expect_agreement(twins, "", 200);
}

class Intrinsics {
 public:
  /// For each word of `choices`, with `#` standing for it. x, y and z are the arguments as `type`.
  void add(const std::string& type, const std::string& choices, const std::string& device,
           const std::string& host = "") {
    for (std::size_t start = 0; start <= choices.size();) {
      const std::size_t end = std::min(choices.find(' ', start), choices.size());
      const auto body = [&](const std::string& value) {
        return fmt::format("typedef {} T; T x = as<T>(a), y = as<T>(b), z = as<T>(c); return bits({});", type,
                           replace_all(value, "#", choices.substr(start, end - start)));
      };
      twins.push_back({body(device), body(host.empty() ? device : host)});
      start = end + 1;
    }
  }

  std::vector<Twin> twins;
};

constexpr const char* modes = "rn rz rd ru";

void add_rounding(Intrinsics& all) {
  for (const auto& [type, letter, name] : {std::array{"f32", "f", "float"}, {"f64", "d", "double"}}) {
    for (const auto& [call, meaning] : {std::pair{"add_#(x, y)", "x + y"},
                                        {"sub_#(x, y)", "x - y"},
                                        {"mul_#(x, y)", "x * y"},
                                        {"div_#(x, y)", "x / y"},
                                        {"rcp_#(x)", "1 / x"},
                                        {"sqrt_#(x)", "sqrt(x)"}}) {
      all.add(type, modes, fmt::format("__{}{}", letter, call), fmt::format("ROUNDED(#, {})", meaning));
    }
    for (const auto& [integer, word] : {std::pair{"i32", "int"}, {"u32", "uint"}, {"i64", "ll"}, {"u64", "ull"}}) {
      all.add(type, modes, fmt::format("x != x ? 0 : __{}2{}_#(x)", name, word),
              fmt::format("x != x ? 0 : saturated<{}>(ROUNDED(#, nearbyint(x)))", integer));
      const bool is_exact = *letter == 'd' && integer[1] == '3';
      all.add(integer, is_exact ? "rn" : modes, fmt::format("__{}2{}_#(x)", word, name),
              fmt::format("ROUNDED(#, {}(x))", type));
    }
  }
  all.add("f32", modes, "__fmaf_#(x, y, z)", "ROUNDED(#, fmaf(x, y, z))");
  all.add("f64", modes, "__fma_#(x, y, z)", "ROUNDED(#, fma(x, y, z))");
  all.add("f64", modes, "__double2float_#(x)", "ROUNDED(#, f32(x))");
  all.add("f32", "", "__frsqrt_rn(x)", "f32(1 / sqrtl(x))");
  all.add("f32", "", "__saturatef(x)", "x > 1 ? 1 : x > 0 ? x : 0");
}

/// Most of these have a second implementation for hosts in NVIDIA's headers.
void add_small_floats(Intrinsics& all) {
  for (const std::string name : {"half", "bfloat16"}) {
    const std::string type = name == "half" ? "__half" : "__nv_bfloat16";
    all.add("f32", modes, fmt::format("__float2{}_#(x)", name));
    all.add("f64", "", fmt::format("__double2{}(x)", name));
    all.add("i32", "int short uint ushort", fmt::format("__#2{}_rn(x)", name));
    all.add("i64", "ll ull", fmt::format("__#2{}_rn(x)", name));
    all.add(type, "int short uint ushort ll ull char uchar", fmt::format("__{}2#_rz(x)", name));
    all.add(type, "add sub mul add_sat sub_sat mul_sat max min eq ne lt le gt ge equ neu ltu leu gtu geu",
            "__h#(x, y)");
    all.add(type, "max min", "__h#_nan(x, y)", "x != x || y != y ? x + y : __h#(x, y)");
    all.add(type, "neg abs", "f32(__h#(x))");
    all.add(type, "trunc floor ceil rint", "h#(x)", "T(#(f32(x)))");
    all.add(type, "", "__hfma(x, y, z)", "T(f64(fmal(f32(x), f32(y), f32(z))))");
    all.add(type, "", "f32(__hfma_relu(x, y, z)) + 0.f",
            "f32(__hmax_nan(T(f64(fmal(f32(x), f32(y), f32(z)))), T(0))) + 0.f");
    all.add(type + "2", "add2 sub2 mul2 add2_sat max2 min2 eq2 ltu2 ge2",
            "bits(__h#(x, y).x) << 16 | bits(__h#(x, y).y)");
    all.add(type + "2", "eq2_mask gtu2_mask", "__h#(x, y)");
    all.add("f32", "x y", fmt::format("__floats2{}2_rn(x, y).#", name));
  }
  for (const char* format : {"__NV_E4M3", "__NV_E5M2"}) {
    all.add("f32", format, "x != x || y != y ? 0 : __nv_cvt_float2_to_fp8x2(float2{x, y}, __NV_SATFINITE, #)");
    all.add("f64", format, "x != x ? 0 : __nv_cvt_double_to_fp8(x, __NV_NOSAT, #)");
    all.add("__half", format, "x != x ? 0 : __nv_cvt_halfraw_to_fp8(x, __NV_SATFINITE, #)");
    all.add("__nv_bfloat16", format, "x != x ? 0 : __nv_cvt_bfloat16raw_to_fp8(x, __NV_SATFINITE, #)");
    all.add("u16", format, "__half2(__nv_cvt_fp8x2_to_halfraw2(x, #)).y");
  }
}

void add_simd(Intrinsics& all) {
  const auto add = [&](const char* name, bool is_signed, const std::string& meaning, const char* arguments = "x, y") {
    for (const int count : {2, 4}) {
      all.add("u32", "", fmt::format("__v{}{}({})", name, count, arguments),
              fmt::format("EACH({}{}, {})", is_signed ? "i" : "u", 32 / count, meaning));
    }
  };
  for (const bool is_signed : {true, false}) {
    const auto add_either = [&](const std::string& name, const std::string& meaning) {
      add(replace_all(name, "#", is_signed ? "s" : "u").c_str(), is_signed, meaning);
    };
    add_either("add#s", "saturated<E>(x + y)");
    add_either("sub#s", "saturated<E>(x - y)");
    add_either("absdiff#", "abs(x - y)");
    add_either("avg#", "lround((x + y) / 2.0)");
    add_either("max#", "x > y ? x : y");
    add_either("min#", "lesser(x, y)");
    add_either("cmplt#", "-(x < y)");
    add_either("cmpge#", "-(x >= y)");
    add_either("setgt#", "x > y");
    add_either("setle#", "x <= y");
    add_either("sad#", "abs(x - y), true");
  }
  add("add", false, "x + y");
  add("sub", false, "x - y");
  add("haddu", false, "(x + y) / 2");
  add("cmpeq", false, "-(x == y)");
  add("setne", false, "x != y");
  add("abs", true, "abs(x)", "x");
  add("absss", true, "saturated<E>(abs(x))", "x");
  add("neg", true, "-x", "x");
  add("negss", true, "saturated<E>(-x)", "x");
  all.add("i32", "", "__vimin3_s32_relu(x, y, z)", "i32(fmax(fmin(fmin(x, y), z), 0))");
  all.add("u32", "", "__vimax_s16x2_relu(x, y)", "EACH(i16, fmax(fmax(x, y), 0))");
  all.add("u32", "", "__viaddmin_u16x2(x, y, z)", "(a = EACH(u16, x + y), b = z, EACH(u16, lesser(x, y)))");
}

void add_integers(Intrinsics& all) {
  all.add("i32", "", "__dp4a(x, y, z)", "EACH(i8, x * y, true) + z");
  all.add("u32", "", "__dp4a(x, y, z)", "EACH(u8, x * y, true) + z");
  all.add("i32", "", "__dp2a_hi(x, y, z)", "u32(i16(x) * i8(y >> 16) + (x >> 16) * (y >> 24)) + z");
  all.add("u32", "", "__dp2a_lo(x, y, z)", "u16(x) * u8(y) + (x >> 16) * u8(y >> 8) + z");
  all.add("u32", "", "__byte_perm(x, y, z)",
          "({ u32 r = 0; for (int i = 0; i < 4; ++i) r |= u32(u8((u64(y) << 32 | x) >> 8 * (z >> 4 * i & 7))) << 8 * "
          "i; r; })");
  all.add("u32", "", "__funnelshift_l(x, y, z)", "u32((u64(y) << 32 | x) << z % 32 >> 32)");
  all.add("u32", "", "__funnelshift_rc(x, y, z % 64)", "u32((u64(y) << 32 | x) >> lesser(z % 64, 32u))");
  all.add("u64", "", "__popcll(x) + 99 * __popc(y)", "__builtin_popcountll(x) + 99 * __builtin_popcount(y)");
  all.add("u64", "", "__ffsll(x) + 99 * __ffs(y)", "__builtin_ffsll(x) + 99 * __builtin_ffs(y)");
  all.add("u64", "", "__clzll(x) + 99 * __clz(y)",
          "(x ? __builtin_clzll(x) : 64) + 99 * (u32(y) ? __builtin_clz(y) : 32)");
  all.add("u64", "", "__brevll(x)", "({ u64 r = 0; for (int i = 0; i < 64; ++i) r = r << 1 | x >> i & 1; r; })");
  all.add("i64", "", "__mul64hi(x, y)", "i64(__int128(x) * y >> 64)");
  all.add("u64", "", "__umul64hi(x, y)", "u64((unsigned __int128)x * y >> 64)");
  all.add("i32", "", "__mulhi(x, y)", "i32(i64(x) * y >> 32)");
  all.add("i32", "", "__mul24(x, y)", "i32(i64(x << 8 >> 8) * (y << 8 >> 8))");
  all.add("i32", "", "__rhadd(x, y)", "i32(i64(x) + y + 1 >> 1)");
  all.add("i32", "", "__sad(x, y, z)", "u32(llabs(i64(x) - y) + z)");
  all.add("u64", "/ % * +", "u64(((unsigned __int128)x << 64 | y) # ((unsigned __int128)z << 9 | 1) >> 37)");
}

TEST(Differential, IntrinsicsAgreeWithTheHost) {
  Intrinsics all;
  add_rounding(all);
  add_small_floats(all);
  add_simd(all);
  add_integers(all);
  expect_agreement(all.twins, "#include <cuda_bf16.h>\n#include <cuda_fp16.h>\n#include <cuda_fp8.h>\n", 1024);
}

}  // namespace
}  // namespace warpsmith::emulator::differential_test
