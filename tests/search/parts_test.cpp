#include <gmock/gmock.h>

#include "agents/tuner/constants.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::agents::parts_test {
namespace {

using testing::ElementsAre;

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

TEST(Constants, SurviveASourceThatIsCutAnywhere) {
  const std::string source = "#define A (4)\nvoid f() { constexpr int B{2}, C = (3); g(A, B, C); }";
  for (std::size_t size = 0; size < source.size(); ++size) {
    EXPECT_LE(find_constants(source.substr(0, size), {}).size(), 3U);
  }
}

TEST(Constants, EditsChangeOnlyTheDigitsOfEveryCopy) {
  const std::string source =
      "#define A (0x10u) // 16\r\nvoid k() { const int T = 8; f(T, A); }\n"
      "void run() { const int T = 8; g(T); }";
  EXPECT_EQ(with_values(source, find_constants(source, {}), std::vector<std::int64_t>{32, 128}),
            "#define A (0x20u) // 16\r\nvoid k() { const int T = 128; f(T, A); }\n"
            "void run() { const int T = 128; g(T); }");
}

TEST(Constants, GetSensibleValues) {
  EXPECT_THAT(sensible_values({"BLOCK_SIZE", 256}), ElementsAre(32, 64, 128, 256, 512, 1024));
  EXPECT_THAT(sensible_values({"THREADS", 100}), ElementsAre(32, 64, 100, 128, 256, 512, 1024));
  EXPECT_THAT(sensible_values({"PAD", 0}), ElementsAre(0, 1, 2, 4, 8));
  EXPECT_THAT(sensible_values({"ITEMS", 1}), ElementsAre(1, 2, 4, 8, 16, 32));
}

}  // namespace
}  // namespace warpsmith::agents::parts_test
