#include "harness/compile/slice.hpp"

#include <gmock/gmock.h>

#include "harness/base/text.hpp"
#include "harness/compile/globals.hpp"
#include "harness/compile/legacy.hpp"
#include "harness/compile/macros.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::slice_test {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string with_main = R"cu(#include <cstdio>
#define CHECK(x) report(x)
static void report(int code) { printf("} %d", code); }

// Only for main, caf)cu"
                              "\xE9"
                              R"cu(.
void on_the_host(float* y) { y[0] = '}'; }  // trailing

template <int N> __global__ void kernel(float* y) { y[0] = N; }
void launch(float* y) { kernel<2><<<1, 1>>>(y); CHECK(0); }

int main() {
  launch(nullptr);
  on_the_host(nullptr);
}
)cu";

TEST(Slice, KeepsOnlyWhatTheCallReaches) {
  const Slice slice(with_main, "launch(y)");
  EXPECT_THAT(slice.text(), testing::AllOf(HasSubstr("void report"), HasSubstr("void kernel"), HasSubstr("<cstdio>")));
  EXPECT_THAT(slice.text(), testing::AllOf(Not(HasSubstr("main")), Not(HasSubstr("on_the_host"))));
  EXPECT_THAT(slice.names_used_outside(), testing::ElementsAre("launch"));
}

TEST(Slice, SplicingLeavesTheRestByteForByte) {
  for (const std::string& file : {with_main, "\xEF\xBB\xBF" + replace_all(with_main, "\n", "\r\n")}) {
    const Slice slice(file, "launch(y)");
    EXPECT_EQ(slice.splice(edited(slice.text(), "kernel<2>", "kernel<4>")), edited(file, "kernel<2>", "kernel<4>"));
  }
}

TEST(Slice, WhatWasSetAsideSurvivesAWholeRewrite) {
  const std::string whole = Slice(with_main, "launch(y)").splice("void launch(float*) {}");
  EXPECT_THAT(whole, HasSubstr("\nvoid launch(float*) {}\n"));
  EXPECT_LT(whole.find("void on_the_host"), whole.find("int main"));
  EXPECT_THAT(whole, testing::EndsWith("on_the_host(nullptr);\n}\n"));
}

TEST(Slice, EveryLineOutsideTheChangeKeepsItsPlaceAndItsBytes) {
  const std::string file =
      "static void first() {};\r\r\n// Tiles.\n#define TILE 16\r\n"
      "namespace ops {\n"
      "constexpr int A = 1; /* one */\n\n"
      "void idle() { int a[TILE]; }\r\n"
      "constexpr int B = 1;\n"
      "__global__ void kernel() { use(A, B); }\n"
      "}\n"
      "void before_undef() { int a[TILE]; }\n#undef TILE\n"
      "void launch(float*) { ops::kernel<<<1, 1>>>(); }\n"
      "#ifndef TESTING\nvoid maybe() {}\n#endif\n"
      "int main() { ops::idle(); }\r";
  const Slice slice(file, "launch(y)");
  EXPECT_THAT(slice.text(), testing::AllOf(Not(HasSubstr("idle")), Not(HasSubstr("first")), HasSubstr("maybe")));
  EXPECT_EQ(slice.splice(edited(slice.text(), "= 1;", "= 22;")), edited(file, "= 1;", "= 22;"));
  EXPECT_THAT(slice.splice("void launch(float*) {}"), HasSubstr("namespace ops {\n\nvoid idle()"));
}

TEST(Slice, LaunchersThatAMacroMakesAreToldApart) {
  const std::string file = R"(__global__ void add_f32_kernel() {}
__global__ void add_f16_kernel() {}
#define BIND(type) void add_##type() { add_##type##_kernel<<<1, 1>>>(); }
BIND(f32)
BIND(f16)
PYBIND11_MODULE(name, m) { m.def("a", &add_f32); m.def("b", &add_f16); }
)";
  const Slice slice(file, "add_f32()");
  EXPECT_THAT(slice.text(), testing::AllOf(HasSubstr("add_f32_kernel"), HasSubstr("BIND(f32)"), Not(HasSubstr("f16"))));
  EXPECT_EQ(slice.splice(edited(slice.text(), "f32_kernel() {}", "f32_kernel() { ; }")),
            edited(file, "f32_kernel() {}", "f32_kernel() { ; }"));
  EXPECT_THAT(with_macro_calls_expanded(file), HasSubstr("void add_f16() { add_f16_kernel<<<1, 1>>>(); }"));
}

std::string unset(const std::string& source, const std::string& call = "run()") {
  std::vector<std::string> found;
  for (const auto& [name, setter, is_zero] : unset_globals(source, call))
    found.push_back(name + (is_zero ? " is zero without " : " may differ by ") + setter);
  return join(found, "; ");
}

TEST(Globals, ThoseThatOnlyOtherCodeSetsAreFound) {
  const std::string sets_n = "void run() { use(n); }\nvoid init() { n = 4; }";
  EXPECT_EQ(unset("int n;" + sets_n), "n is zero without init");
  EXPECT_EQ(unset("static int a = 1, n = 0;" + sets_n), "n is zero without init");
  EXPECT_EQ(unset("int n = 8;" + sets_n), "n may differ by init");
  EXPECT_EQ(unset("bool n;" + sets_n), "n may differ by init");
  EXPECT_EQ(unset("extern int n; void run() { use(n); }"), "n is zero without ");
  EXPECT_EQ(unset("float* p; void run() { p[0] = 1; } int main() { cudaMalloc((void**)&p, 4); }"),
            "p is zero without main");
  const std::string taps =
      "__constant__ float taps[4]; __global__ void k() { use(taps); } void run() { k<<<1, 1>>>(); }"
      "void load(float* h) { cudaMemcpyToSymbol(taps, h, 16); }";
  EXPECT_EQ(unset(taps), "taps is zero without load");

  EXPECT_EQ(unset("int n; void run() { check(cublasSscal(n)); } void init() { n = 4; }"), "");
  EXPECT_EQ(unset(taps, "load(h); run()"), "");
  EXPECT_EQ(unset("int n;" + sets_n, "n = rows; run()"), "");
  EXPECT_EQ(unset("int n; void run(int n) { use(n, size.n); } void init() { n = 4; }"), "");
  EXPECT_EQ(unset("int n = 8; const int m = 0; void run() { use(n, m); }"), "");
  EXPECT_EQ(unset("float* p; void run() { if (!p) cudaMalloc(&p, 4); use(p); }"), "");
  EXPECT_EQ(unset("__device__ int n; __global__ void k() { use(n, atomicAdd(&n, 1)); } void run() { k<<<1, 1>>>(); }"),
            "");
}

TEST(Legacy, OnlyWhatTheFileUsesAndTheToolkitLacksIsGiven) {
  const Outline file("void f() { cudaThreadSynchronize(); use(p.clockRate, computeMode, __shfl(1, 2), cub::Max()); }");
  EXPECT_THAT(legacy_names(file, 13000).names,
              testing::ElementsAre("cudaThreadSynchronize", "clockRate", "cub::Max", "__shfl"));
  EXPECT_THAT(legacy_names(file, 12060).names, testing::ElementsAre("__shfl"));
}

}  // namespace
}  // namespace warpsmith::slice_test
