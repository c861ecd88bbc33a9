#include <gmock/gmock.h>

#include "agents/tuner/constants.hpp"
#include "agents/tuner/find_knobs.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::agents::knobs_test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

std::string constants_in(std::string_view source, const std::vector<std::string>& flags = {}) {
  std::vector<std::string> found;
  for (const Constant& constant : find_constants(source, flags)) {
    found.push_back(constant.name + "=" + std::to_string(constant.value));
  }
  return join(found, " ");
}

TEST(Constants, AreFoundInEveryForm) {
  EXPECT_EQ(constants_in("#define A 1\r\n#  define B ((2u)) // two\n#ifndef C\n#define C \\\n 0x10\n#endif\n"
                         "static constexpr std::size_t D{4}, E = f(1, 2), F = 6UL;\n"
                         "namespace n { struct S { public: static const unsigned int G = (7); }; }\n"
                         "void k() { int const H = 1'024; constexpr auto I(9);\n#pragma unroll I\n"
                         "  use(A, B, C, D, E, F, n::S::G, H); }"),
            "A=1 B=2 C=16 D=4 F=6 G=7 H=1024 I=9");
}

TEST(Constants, ThatCannotBeTunedAreLeftOut) {
  EXPECT_EQ(constants_in("#define DERIVED (A * 2)\n#define CALL(x) 4\n#define MASK 0xffffffff\n#define WARP_SIZE 32\n"
                         "#ifndef UNUSED\n#define UNUSED 3\n#endif\n#define DEBUG 0\n#if DEBUG\n#endif\n"
                         "// #define COMMENT 5\nconstexpr float EPS = 1; const int SUM = (1) + (2), MINUS = -1;\n"
                         "void f(const int given = 4, const int more = 5) { int free = 3; const int local = 2;\n"
                         "  use(DERIVED, CALL(1), MASK, WARP_SIZE, COMMENT, EPS, SUM, MINUS, given, more, free); }\n"
                         "void g(int local) { use(local); }"),
            "");
  const std::string source = "#ifndef A\n#define A 8\n#endif\n#define AB 4\nint x[A][AB];";
  EXPECT_EQ(constants_in(source, {"-DA=16"}), "AB=4");
  EXPECT_EQ(constants_in(source, {"-D", "AB"}), "A=8");
}

TEST(Constants, GetSensibleValues) {
  EXPECT_THAT(sensible_values("BLOCK_SIZE", 256), ElementsAre(32, 64, 128, 256, 512, 1024));
  EXPECT_THAT(sensible_values("THREADS", 100), ElementsAre(32, 64, 100, 128, 256, 512, 1024));
  EXPECT_THAT(sensible_values("PAD", 0), ElementsAre(0, 1, 2, 4, 8));
  EXPECT_THAT(sensible_values("ITEMS", 1), ElementsAre(1, 2, 4, 8, 16, 32));
}

std::string knobs_in(const std::string& source, const KnobContext& context = {}) {
  std::vector<std::string> names;
  for (const Knob& knob : find_knobs(source, context).list) names.push_back(knob.name + "=" + value_text(knob.value));
  return join(names, " ");
}

std::string with(const std::string& source, const std::map<std::string, std::int64_t>& settings,
                 const KnobContext& context = {}) {
  const Knobs knobs = find_knobs(source, context);
  Knobs::Values values = knobs.own_values();
  for (const auto& [name, value] : settings) {
    values.at(std::ranges::find(knobs.list, name, &Knob::name) - knobs.list.begin()) = value;
  }
  return knobs.source_with(values);
}

/// Kernel `k` has 128 threads a block, and so many registers that an SM holds four.
KnobContext short_of_registers() {
  KernelProfile kernel{.name = "k", .registers = 128, .occupancy = 0.25, .occupancy_limit = "registers", .share = 1};
  kernel.shape.block.x = 128;
  return {.profile = {{.kernels = {kernel}}}};
}

TEST(Knobs, ChangeOnlyTheDigitsOfEveryCopyOfAConstant) {
  EXPECT_EQ(with("#define A (0x10u) // 16\r\nvoid k() { const int T = 8; f(T, A); }\n"
                 "void run() { const int T = 8; g(T); }",
                 {{"A", 32}, {"T", 128}}),
            "#define A (0x20u) // 16\r\nvoid k() { const int T = 128; f(T, A); }\n"
            "void run() { const int T = 128; g(T); }");
}

TEST(Knobs, TemplateArgumentsAndDefaultsAreFound) {
  const std::string source =
      "template <class T, int THREADS, int ITEMS = 4> __global__ void k(T* x) { x[threadIdx.x] = THREADS * ITEMS; }\n"
      "void run(float* x, int n) { k<float, 256><<<(n + 255) / 256, 256>>>(x); }\n";
  EXPECT_EQ(knobs_in(source), "THREADS=256 ITEMS=4");
  EXPECT_THAT(with(source, {{"THREADS", 64}, {"ITEMS", 2}}),
              AllOf(HasSubstr("int ITEMS = 2>"), HasSubstr("k<float, 64><<<(n + 63) / 64, 64>>>")));
}

const std::string reduction = R"(__global__ void __launch_bounds__(256) k(float* x, int n) {
  __shared__ float part[256];
  part[threadIdx.x] = x[blockIdx.x * 256 + threadIdx.x];
  for (int s = 128; s > 0; s >>= 1) { __syncthreads(); add(part, s); }
}
void run(float* x, int n) {
  int threads = 256;
  k<<<(n + 255) / 256, threads>>>(x, n);
}
)";

TEST(Knobs, ABlockSizeTakesItsKernelAndItsGridAlong) {
  EXPECT_EQ(knobs_in(reduction), "block(k)=256");
  EXPECT_EQ(with(reduction, {{"block(k)", 1024}}),
            replace_all(replace_all(replace_all(reduction, "256", "1024"), "255", "1023"), "128", "512"));
}

TEST(Knobs, ASizeOfTheProblemStaysThoughItEqualsTheBlocks) {
  const std::string source =
      "__global__ void k() { __shared__ int bins[256]; for (int i = threadIdx.x; i < 256; i += blockDim.x) bins[i] = "
      "0; }\n"
      "void run() { k<<<1, 256>>>(); }\n";
  EXPECT_EQ(with(source, {{"block(k)", 512}}), replace_all(source, "1, 256", "1, 512"));
}

TEST(Knobs, EachAxisOfABlockIsItsOwnUnlessTheTileIsSquare) {
  const std::string launcher =
      "void run(int w, int h) { dim3 b(16, 16), g((w + 15) / 16, (h + 15) / 16); k<<<g, b>>>(); }\n";
  const std::string plain = "__global__ void k() { f(threadIdx.x, threadIdx.y); }\n" + launcher;
  EXPECT_THAT(with(plain, {{"block.x(k)", 32}, {"block.y(k)", 4}}),
              HasSubstr("b(32, 4), g((w + 31) / 32, (h + 3) / 4)"));
  EXPECT_FALSE(find_knobs(plain, {}).are_plausible({64, 32}));
  EXPECT_TRUE(find_knobs(plain, {}).are_plausible({32, 32}));

  const std::string tiled = "__global__ void k() { __shared__ float t[16][17]; f(t, threadIdx.x); }\n" + launcher;
  EXPECT_THAT(with(tiled, {{"block.x(k)", 32}}),
              AllOf(HasSubstr("t[32][33]"), HasSubstr("b(32, 32), g((w + 31) / 32, (h + 31) / 32)")));
}

TEST(Knobs, AGridIsFreeOnlyIfItsKernelStrides) {
  const std::string launcher = "void run(int n) { k<<<std::min(n, 120), 1>>>(n); }\n";
  EXPECT_EQ(knobs_in("__global__ void k(int n) { f(gridDim.x); }\n" + launcher), "grid(k)=120");
  EXPECT_EQ(knobs_in("__global__ void k(int n) { f(blockIdx.x); }\n" + launcher), "");
}

TEST(Knobs, AConstantThatIsTheGridIsRaisedToFillTheDevice) {
  const std::string kernel = "__global__ void k() { f(gridDim.x); }\n";
  const std::string constant = "constexpr int BLOCKS = 2;\n";
  const KnobContext context{
      .profile = {{.kernels = {{.name = "k", .shape = {{2, 1, 1}, {256, 1, 1}}, .occupancy_limit = "grid size"}}}}};
  for (const std::string& launcher : {constant + "void run() {", "void run() {" + constant}) {
    const Knob knob = find_knobs(kernel + launcher + " k<<<BLOCKS, 256>>>(); }\n", context).list.at(0);
    EXPECT_EQ(knob.name, "BLOCKS");
    EXPECT_EQ(knob.lean, 1);
    EXPECT_GE(knob.values.back(), 4096);
  }
}

const std::string loops = R"(__global__ void k(int n) {
  for (int i = 0; i < n; ++i) f(i);
  #pragma unroll
  for (int j = 0; j < 8; ++j) f(j);
  #pragma unroll 2
  for (int m = 0; m < n; ++m) f(m, threadIdx.x);
}
void run(int n) { for (int pass = 0; pass < n; ++pass) k<<<1, 128>>>(n); }
)";

TEST(Knobs, UnrollingIsChangedOrAddedInDeviceCode) {
  EXPECT_EQ(knobs_in(loops), "block(k)=128 unroll(k:i)=none unroll(k:j)=full unroll(k:m)=2");
  EXPECT_THAT(with(loops, {{"unroll(k:i)", 8}, {"unroll(k:j)", 4}, {"unroll(k:m)", 1}}),
              AllOf(HasSubstr("{\n  #pragma unroll 8\n  for (int i"), HasSubstr("unroll 4\n  for (int j"),
                    HasSubstr("unroll 1\n  for (int m")));
}

TEST(Knobs, LaunchBoundsFollowTheBlockAndTheProfile) {
  const KnobContext context = short_of_registers();
  EXPECT_THAT(find_knobs(loops, context).list.at(1).values, ElementsAre(1, Knob::none, 5, 6, 8));
  EXPECT_THAT(with(loops, {{"min_blocks(k)", 6}, {"block(k)", 64}}, context),
              HasSubstr("__global__ void __launch_bounds__(64, 6) k("));
  EXPECT_THAT(with(reduction, {{"min_blocks(k)", 5}}, context), HasSubstr("__launch_bounds__(256, 5) k("));
}

TEST(Knobs, AKernelThatTheRestOfTheFileLaunchesKeepsItsSizes) {
  KnobContext context = short_of_registers();
  context.names_used_outside = {"k"};
  EXPECT_EQ(knobs_in(reduction, context), "block(k)=256");
  EXPECT_THAT(with(reduction, {{"block(k)", 64}}, context), AllOf(HasSubstr("part[256]"), HasSubstr("bounds__(256)")));
}

TEST(Knobs, LeaveASourceThatIsCutAnywhereAsItIs) {
  const std::string source =
      "#define A (4)\ntemplate <int N = 2> __device__ void f() { constexpr int B{2}; g(A, B, N); }\n" + reduction +
      loops;
  for (std::size_t size = 0; size <= source.size(); ++size) {
    EXPECT_EQ(with(source.substr(0, size), {}, short_of_registers()), source.substr(0, size));
  }
}

}  // namespace
}  // namespace warpsmith::agents::knobs_test
