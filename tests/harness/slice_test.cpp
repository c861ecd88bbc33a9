#include "harness/compile/slice.hpp"

#include <gmock/gmock.h>

#include "harness/base/random.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/split.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith {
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

TEST(Slice, DamagedSourceNeverCrashesOrLosesLines) {
  Random random(7);
  const std::vector<std::string> pieces{
      "{",          "}",        "(",    ")",    "<",     "<<<",       ">>>",
      ";",          "\"",       "/*",   "\n#",  "=",     "template ", "__global__ ",
      "namespace ", "operator", "\\\n", "R\"(", "enum ", "[",         "\n#pragma unroll\n"};
  for (int round = 0; round < 3000; ++round) {
    std::string source = with_main;
    for (int edit = 0; edit < 4; ++edit)
      source.replace(random.below(source.size()), random.below(9), random.pick(pieces));
    source.resize(source.size() - random.below(2) * random.below(source.size()));
    const Slice slice(source, "launch(y)");
    ASSERT_EQ(slice.splice(slice.text()), source);
    ASSERT_GE(slice.splice(slice.text() + "\n").size(), source.size());
    const Outline outline(source);
    ASSERT_EQ(std::ranges::count(device_view(source, outline, "kernel"), '\n'), std::ranges::count(source, '\n'));
    if (const auto host = host_view(source, outline, "launch(y)")) {
      ASSERT_GE(std::ranges::count(host->source, '\n'), std::ranges::count(source, '\n'));
    }
  }
}

}  // namespace
}  // namespace warpsmith
