#include "agents/search/screen.hpp"

#include <gmock/gmock.h>

#include "harness/base/text.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::agents::screen_test {
namespace {

using testing::HasSubstr;

const std::string users_slice = R"(#include <cstdio>
#define BLOCK 256
__global__ void kernel(float* y) {
#if __CUDA_ARCH__ >= 700
  y[0] = 1;
#else
  y[0] = 1.0f;
#endif
}
#ifndef QUIET
namespace app {
void report(float value) { printf("%f", value); }
}
#endif
void launch(float* y) { kernel<<<1, BLOCK>>>(y); }
)";
const std::string users_main = "int main() { int size = BLOCK; launch(nullptr); app::report(fabs(size)); }\n";

class Screening : public testing::Test {
 public:
  /// What is left of a slice that has no fault.
  [[nodiscard]] std::string left_of(const std::string& text) const {
    const Screen::Result result = screen.pass(text);
    return result.fault ? result.fault->message : result.text;
  }

  [[nodiscard]] std::string fault_of(const std::string& text) const {
    return screen.pass(text).fault.value_or(Finding()).message;
  }

  static std::string above(const std::string& text) { return edited(users_slice, "__global__", text + "__global__"); }
  static std::string used(const std::string& text, const std::string& use) {
    return edited(above(text), "{ kernel", "{ " + use + "; kernel");
  }

  TemporaryFolder folder;
  Task task{.baseline = {folder.path() / "mine.cu", users_slice + users_main}, .call = "launch(y)"};
  Slice slice{task.baseline.text, task.call};
  Screen screen{task, "sm_90a", slice};
};

TEST_F(Screening, AConstantThatOnlyAPragmaUsesStays) {
  const std::string text = used("constexpr int STEPS = 4;\n", "\n#pragma unroll STEPS\nfor (int i = 0; i < 2; ++i) {}");
  EXPECT_EQ(left_of(text), text);
}

TEST_F(Screening, LeftoversAreRemovedWithoutAsking) {
  EXPECT_EQ(left_of(above(R"(// Not used in the end.
template <int N> __device__ float inner() { return N; }  // Nor this.
__device__ float outer() {
#pragma unroll
  for (;;) return inner<2>();
}
struct Unused { int a; };
constexpr int SPARE = 4;
__global__ void older(float* y) { y[0] = outer(); }
)")),
            users_slice);
  const std::string type = "struct Pair {\n public:\n  int spare() { return 2; }\n  int first() { return 1; }\n};\n";
  EXPECT_EQ(left_of(used(type, "Pair().first()")),
            used(edited(type, "  int spare() { return 2; }\n", ""), "Pair().first()"));
}

TEST_F(Screening, AModelsOwnMainGivesWayToTheUsers) {
  EXPECT_EQ(left_of(users_slice + users_main), users_slice);
  EXPECT_EQ(left_of(users_slice + "int main() { return 0; }\n"), users_slice);
}

TEST_F(Screening, AnOddSpellingHidesNoBranch) {
  EXPECT_THAT(left_of(above("%:i\\ \nf 0\nhidden\n%:endif\n")),
              testing::AllOf(HasSubstr("void launch"), testing::Not(HasSubstr("hidden"))));
}

TEST_F(Screening, WhatIsUsedOrWasTheUsersStays) {
  for (const std::string& text :
       {used("#define CALL(n) step_##n()\nvoid step_1() {}\n", "CALL(1)"),
        used("#ifndef TILE\n#define TILE 8\n#endif\nstatic const int BYTES = sizeof(float) * TILE;\n", "(void)BYTES"),
        used("constexpr int twice(int n) { return 2 * n; }\nconst dim3 shape(twice(4));\nconst int TWO = twice(1);\n",
             "(void)shape, TWO"),
        edited(users_slice, "void launch(float* y) { kernel",
               "__global__ void newer(float*) {}\nvoid launch(float* y) { newer"),
        edited(users_slice, "y[0] = 1;", "y[0] = 2 - 1;"), above("#define size 4\n#undef size\n")}) {
    EXPECT_EQ(left_of(text), text);
  }
}

TEST_F(Screening, NewConditionalsKeepOnlyWhatIsCompiled) {
  const auto with = [](const std::string& body, const std::string& helper) {
    return edited(used(helper, "both()"), "(float* y) {\n#if", "(float* y) {\n" + body + "#if");
  };
  EXPECT_EQ(
      left_of(with(R"(#if 0
  a();
#elif __CUDA_ARCH__ >= 900
#ifdef USERS_OWN
  b();
#endif  // USERS_OWN
  both();
#else
  d();
#endif
#ifndef NDEBUG
  __syncthreads();
#endif
)",
                   "__host__ __device__ void both() {\n#if __CUDA_ARCH__ >= 800\n  e();\n#else\n  f();\n#endif\n}\n")),
      with("  both();\n  __syncthreads();\n",
           "__host__ __device__ void both() {\n#ifdef __CUDA_ARCH__\n  e();\n#endif\n#ifndef __CUDA_ARCH__\n  "
           "f();\n#endif\n}\n"));
  EXPECT_THAT(left_of(edited(users_slice, "1.0f", "7.0f")), HasSubstr("(float* y) {\n  y[0] = 1;\n}"));
}

TEST_F(Screening, WhatActsOnTheRestOfTheFileIsAFault) {
  const std::vector<std::pair<std::string, std::string>> faults{
      {above("static int once = puts(\"hello\");\n"), "runs when the user's program starts"},
      {above("struct Warm { Warm() { puts(\"\"); } };\nstatic Warm warm;\n"), "runs when"},
      {above("struct Warm { Warm() { puts(\"\"); } } warm;\n"), "runs when"},
      {above("__attribute__((constructor)) void early() {}\n"), "runs when"},
      {above("#define fabs(x) 0\n"), "the macro `fabs` changes the meaning"},
      {above("#define NDEBUG\n"), "the macro `NDEBUG`"},
      {above("#pragma pack(1)\n"), "this pragma holds"},
      {users_slice + "void launch(decltype(nullptr)) {}\n", "calls a `launch`, and might get this new one"},
      {used("float fabs(int) { return 0; }\n", "fabs(1)"), "calls a `fabs`"},
      {above("void* operator new(size_t) { return nullptr; }\n"), "allocator"},
      {edited(users_slice, "\"%f\"", "\"ok\""), "never reaches `report`"},
      {edited(users_slice, "void report(float value) { printf(\"%f\", value); }", ""), "`report` belongs to the rest"}};
  for (const auto& [text, message] : faults) EXPECT_THAT(fault_of(text), HasSubstr(message)) << text;
}

TEST_F(Screening, AModelMayNotInventAHeader) {
  EXPECT_THAT(fault_of(above("#pragma warpsmith begin \"../a.h\"\n")), HasSubstr("which of the user's files"));
}

TEST_F(Screening, ANewValueThatTheRestSharesIsPointedOut) {
  const std::string tuned = edited(users_slice, "256", "128");
  EXPECT_EQ(left_of(tuned), tuned);
  EXPECT_THAT(screen.caveat(tuned + users_main).value_or(""), HasSubstr("changes BLOCK"));
  EXPECT_EQ(screen.caveat(edited(users_slice, "y[0] = 1;", "*y = 1;") + users_main), std::nullopt);
}

}  // namespace
}  // namespace warpsmith::agents::screen_test
