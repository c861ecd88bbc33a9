#include "harness/compile/slice.hpp"

#include <gmock/gmock.h>

#include "harness/base/text.hpp"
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
  EXPECT_THAT(whole, testing::StartsWith("void launch(float*) {}\n"));
  EXPECT_LT(whole.find("void on_the_host"), whole.find("int main"));
  EXPECT_THAT(whole, testing::EndsWith("on_the_host(nullptr);\n}\n"));
}

}  // namespace
}  // namespace warpsmith::slice_test
