// What a file's text alone says: its launchers, and the sketch of each call.

#include <gmock/gmock.h>

#include "harness/base/text.hpp"
#include "harness/infer/calls/launchers.hpp"

namespace warpsmith::infer::reading_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

const std::string scale = R"(
__global__ void scale(float* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] *= 2;
}
)";

Sketch sketch(const std::string& source, const std::string& name = "", const std::vector<std::string>& flags = {}) {
  const SourceView view({"/nowhere/file.cu", source}, flags);
  return sketch_of(choose_launcher(view, launchers_of(view), name).at(0), view);
}

std::vector<std::string> choices(const std::string& source) {
  const SourceView view({"/nowhere/file.cu", source}, {});
  std::vector<std::string> names;
  for (const Launcher& launcher : launchers_of(view)) {
    if (!launcher.is_inner) names.push_back(launcher.name());
  }
  return names;
}

TEST(Constants, AreWorkedOutAsCppDoes) {
  const auto value = [](const std::string& text) {
    const auto lookup = [](const std::string& name) { return name == "n" ? std::optional(Number{7}) : std::nullopt; };
    return value_of(with_operators_joined(tokenize(text)), lookup).value_or(Number{-1}).value;
  };
  EXPECT_EQ(value("1 << 4 + 1"), 32);
  EXPECT_EQ(value("(n + 3) / 4 * sizeof(float)"), 8);
  EXPECT_EQ(value("(float)n / 2"), 3.5);
  EXPECT_EQ(value("n > 4 ? 0x40 >> 2 : 1'000u"), 16);
  EXPECT_EQ(value("static_cast<int>(2e3)"), 2000);
  for (const char* unknown : {"m + 1", "n / 0", "n % 0", "atoi(argv[1])", "(", "", "n +"})
    EXPECT_EQ(value(unknown), -1) << unknown;
}

TEST(Signatures, TypesFollowAliasesAndConditionals) {
  const std::string source = R"(
#if defined(USE_HALF) && USE_HALF > 0
typedef half real;
#else
using real = double;
#endif
#define INDEX unsigned long long
struct Point { float x, y, z; };
struct Options { int count; float gain; real* out; };
__global__ void k(real*) {}
void run(const real* __restrict__ a, INDEX* b, Point points[], float (*rows)[8], Options options, float eps = 1e-3f,
         cudaStream_t s = 0) { k<<<1, 1>>>(options.out); })";
  const Sketch wide = sketch(source);
  EXPECT_EQ(wide.call[0],
            "run(a, (INDEX*)b, (Point*)points, (float (*)[8])rows, Options{count, gain, out}, eps, stream)");
  EXPECT_EQ(wide.tensors[0].dtype, DType::f64);
  EXPECT_EQ(wide.tensors[1].dtype, DType::u64);
  EXPECT_EQ(wide.tensors[2].lanes, 3);
  EXPECT_EQ(wide.scalars[1].own, 1e-3);
  EXPECT_EQ(sketch(source, "", {"-DUSE_HALF"}).tensors[0].dtype, DType::f16);
}

TEST(Signatures, WhatCannotBeDrawnIsNamed) {
  const std::string source =
      scale + "struct Node { int next; float value; };\nvoid run(float* x, Node* nodes) { scale<<<1, 1>>>(x, 1); }";
  EXPECT_THAT([&] { sketch(source); }, ThrowsMessage<CannotTell>(HasSubstr("`nodes` points to structs")));
}

TEST(Signatures, ATemplateIsCalledAsItsFileOrItsUserSays) {
  const std::string source =
      "template <class T> __global__ void k(T*) {}\ntemplate <class T, int N> void run(T* x) { k<<<1, N>>>(x); }\n";
  EXPECT_EQ(sketch(source + "template void run<double, 64>(double*);").call[0], "run<double, 64>(x)");
  EXPECT_EQ(sketch(source, "run<half, 32>").tensors[0].dtype, DType::f16);
  EXPECT_THAT([&] { sketch(source); }, ThrowsMessage<CannotTell>(HasSubstr("--launcher 'run<...>'")));
}

TEST(Launchers, OnlyTheOutermostAreOffered) {
  const std::string inner = scale + "void inner(float* x, int n) { scale<<<n, 1>>>(x, n); }\n";
  EXPECT_THAT(choices(scale), ElementsAre("scale"));
  EXPECT_THAT(choices(inner + "void outer(float* x) { inner(x, 4); }\nint main() { outer(0); }"), ElementsAre("outer"));
  EXPECT_THAT(choices(inner + "#define MAKE(N) void by_##N(float* x) { scale<< <N, 1>> >(x, N); }\nMAKE(2)\n"),
              ElementsAre("inner", "by_2"));
  EXPECT_THAT(choices("int main() {}"), IsEmpty());
  EXPECT_THAT([&] { sketch(inner, "iner"); }, ThrowsMessage<InputError>(HasSubstr("did you mean `inner`")));
}

TEST(Launchers, HostPointersAreToldFromDevicePointers) {
  const Sketch found = sketch(scale + R"(
void run(const float* from, float* on_device, int n) {
  cudaMemcpy(on_device, from, n * 4, cudaMemcpyHostToDevice);
  scale<<<n, 1>>>(on_device, n);
})");
  EXPECT_TRUE(found.tensors[0].is_on_host);
  EXPECT_FALSE(found.tensors[1].is_on_host);
}

TEST(Lifting, KeepsTheGeometryAndTheNamesOfItsConstants) {
  const Sketch found = sketch(scale + R"(
#define BLOCK 128
int main(int argc, char** argv) {
  const int rows = 1 << 10;
  size_t cols = atoi(argv[1]);
  int n = rows * cols, unused = rand();
  float* d_x;
  cudaMalloc((void**)&d_x, n * sizeof(float));
  dim3 grid;
  grid.x = n / BLOCK;
  if (n % BLOCK) grid.x++;
  for (int i = 0; i < 10; ++i) scale<<<grid, BLOCK>>>(d_x, n);
})");
  EXPECT_THAT(found.call, ElementsAre("int n = rows * (size_t)cols;", "dim3 grid;", "grid.x = n / BLOCK;",
                                      "if (n % BLOCK) grid.x++;", "scale<<<grid, BLOCK>>>(d_x, n);"));
  ASSERT_EQ(found.sizes.size(), 2);
  EXPECT_EQ(found.sizes[0].own, 1024);
  EXPECT_FALSE(found.sizes[1].own);
  EXPECT_EQ(found.tensors[0].allocated, "n * sizeof(float)");
}

TEST(Lifting, ASizeThatTheKernelKnowsStaysFixed) {
  const std::string host = "int main() { float* x; cudaMalloc(&x, N * 4); k<<<N / 32, 32>>>(x); }";
  EXPECT_THAT(sketch("#define N 640\n__global__ void k(float* x) { x[N - 1] = 0; }\n" + host).sizes, IsEmpty());
  EXPECT_EQ(sketch("#define N 640\n__global__ void k(float* x) { x[0] = 0; }\n" + host).sizes.at(0).own, 640);
}

TEST(Lifting, KeepsAnEarlierValueThatAnotherWasWorkedOutFrom) {
  const Sketch found = sketch(scale + R"(
void test(int n) {
  float* x;
  int blocks = n / 64;
  int side = blocks + 1;
  blocks = side * 2;
  scale<<<blocks, 64>>>(x, n);
})");
  EXPECT_THAT(found.call,
              ElementsAre("int blocks = n / 64;", "int side = blocks + 1;", "blocks = side * 2;", HasSubstr("<<<")));
}

TEST(Lifting, FollowsTheCallerThatTiesTheGridToTheSize) {
  const Sketch found = sketch(scale + R"(
void step(int n, int blocks) { float* x; scale<<<blocks, 64>>>(x, n); }
int main(int argc, char** argv) { int size = atoi(argv[1]); step(size, (size + 63) / 64); })");
  ASSERT_EQ(found.sizes.size(), 1);
  EXPECT_THAT(join(found.call, " "), HasSubstr("(size + 63) / 64"));
}

TEST(Lifting, ALargeNumberThatTheKernelIsGivenIsASize) {
  const Sketch found = sketch(scale + "#define COUNT (1 << 26)\nint main() { float* x; scale<<<8, 64>>>(x, COUNT); }");
  EXPECT_EQ(found.sizes.at(0).own, 1 << 26);
}

TEST(Signatures, AConstantStructIsFilledFieldByField) {
  const Sketch found = sketch(R"(
struct Setup { int count; float gain; };
__constant__ Setup setup;
void set(Setup* from) { cudaMemcpyToSymbol(setup, from, sizeof setup); }
__global__ void k(float* x) { if (threadIdx.x < setup.count) x[threadIdx.x] *= setup.gain; }
void run(float* x) { k<<<1, 64>>>(x); })");
  EXPECT_THAT(found.call.at(0), testing::AllOf(HasSubstr("Setup{count, gain}"), HasSubstr("ToSymbol(::setup")));
}

TEST(Signatures, AGeometryIsFlatWhereNoKernelLooks) {
  EXPECT_THAT(sketch(scale + "void run(dim3 grid, float* x, int n) { scale<<<grid, 64>>>(x, n); }").call,
              ElementsAre(HasSubstr("grid_x, 1, 1}")));
}

TEST(Lifting, TheConditionsAroundALaunchHold) {
  const Sketch found = sketch(R"(
template <int T> __global__ void k(float* x) {}
void test(int tile) {
  float* x;
  if (tile == 16) k<16><<<1, tile>>>(x); else if (tile == 32) k<32><<<1, tile>>>(x);
})",
                              "k<32>");
  EXPECT_THAT(found.call, ElementsAre("k<32><<<1, 32>>>(x);"));
}

TEST(WrittenLaunches, CoverWhatTheKernelGuards) {
  EXPECT_EQ(sketch(scale).call[0], "scale<<<(n + 255) / 256, 256>>>(x, n);");
  EXPECT_EQ(sketch(R"(
__global__ void k(float* x, int rows, int cols) {
  const int warp = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
  if (warp >= rows) return;
})")
                .call[0],
            "k<<<(rows + 7) / 8, 256>>>(x, rows, cols);");
  EXPECT_EQ(sketch(R"(
constexpr int width = 64;
__global__ void k(float* x, int rows, int cols) {
  __shared__ float sums[width];
  for (int col = threadIdx.x; col < cols; col += blockDim.x) sums[threadIdx.x] += x[blockIdx.x * cols + col];
})")
                .call[0],
            "k<<<rows, width>>>(x, rows, cols);");
}

TEST(TorchLaunchers, GetRanksAndDtypesFromTheirUses) {
  const Sketch found = sketch(R"(
#define CHECK_SHAPE(T, A, B) if (((T).size(0) != (A)) || ((T).size(1) != (B))) throw 1;
__global__ void k(half*, int*, double*) {}
torch::Tensor run(torch::Tensor a, const at::Tensor& b) {
  TORCH_CHECK(a.scalar_type() == torch::kHalf);
  const int M = a.size(0), K = a.size(1);
  CHECK_SHAPE(b, K, 4)
  auto c = torch::empty({M}, torch::kDouble);
  k<<<M, K>>>((half*)a.data_ptr(), b.data_ptr<int>(), c.data_ptr<double>());
  return c;
})");
  EXPECT_THAT(found.call, ElementsAre("c = run(a, b)"));
  EXPECT_THAT(found.tensors[0].dims, ElementsAre("M", "K"));
  EXPECT_THAT(found.tensors[1].dims, ElementsAre("K", "4"));
  EXPECT_EQ(found.tensors[0].dtype, DType::f16);
  EXPECT_EQ(found.tensors[1].dtype, DType::i32);
  EXPECT_EQ(found.tensors[2].dtype, DType::f64);
}

TEST(Reading, AFileCutAnywhereGivesASketchOrARefusal) {
  const std::string source = scale + R"(
struct P { int n; float* x; };
template <class T> torch::Tensor f(torch::Tensor a, P p) { scale<<<a.size(0), 1>>>(a.data_ptr<T>(), p.n); return a; }
int main() { P p; switch (p.n) { case 1: for (int i = 0;;) if (i == 0) scale<<<p.n, i>>>((float*)p.x, 3); } })";
  int sketches = 0;
  for (std::size_t cut = 0; cut < source.size(); ++cut) {
    for (const std::string& text :
         {source.substr(0, cut), source.substr(0, cut) + source.substr(std::min(cut + 3, source.size()))}) {
      const SourceView view({"/nowhere/file.cu", text}, {});
      for (const Launcher& launcher : launchers_of(view)) {
        try {
          sketches += sketch_of(launcher, view).call.empty() ? 0 : 1;
        } catch (const CannotTell& refusal) {
          EXPECT_THAT(refusal.what(), HasSubstr("help: "));
        }
      }
    }
  }
  EXPECT_GT(sketches, 500);
}

}  // namespace
}  // namespace warpsmith::infer::reading_test
