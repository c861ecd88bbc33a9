#include <gmock/gmock.h>

#include "agents/roles/replies.hpp"
#include "agents/search/settings.hpp"
#include "agents/search/strategy.hpp"
#include "agents/tuner/constants.hpp"
#include "harness/base/error.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::agents::parts_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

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

const std::string file = "__global__ void k() {}\nvoid run(int n) { k<<<n, 1>>>(); }\n";
const std::string old_file = "__global__ void old() {}\nvoid run(int n) { old<<<n, 1>>>(); }\n";
const ReplyReader reader("lib::run(n)");

std::string fenced(const std::string& code, const std::string& tag = "cuda") {
  return "```" + tag + "\n" + code + "```\n";
}

TEST(Replies, TheWholeFileIsAlwaysFound) {
  for (const std::string& reply : {
           fenced(file, ""),
           "Here:\n" + fenced(file, "C++ title=\"k.cu\"") + "Done.",
           fenced(file, "diff"),
           replace_all("Text\n" + fenced(file), "\n", "\r\n"),
           fenced("float4 v;\n") + fenced(file) + fenced("nvcc -O3 " + std::string(500, 'x') + "\n", "sh"),
           fenced(file) + fenced("__global__ void k() { /* " + std::string(500, 'x') + " */ }\n") + fenced("run(4);\n"),
           fenced(old_file) + fenced(file),
           fenced(file) + "It was:\n" + fenced(old_file),
           fenced(file) + fenced("@@ -1 +1 @@\n" + old_file + file, "diff"),
           "Use ```inline``` marks. The file: ```cpp\n" + file + "```",
           "~~~cuda\n" + file + "~~~",
           "````cuda\n" + file + "````",
           "```cuda\n" + std::string(trim(file)) + "```",
           "```cuda\n" + file,
           "<think>" + fenced(file + "// draft\n") + "</think>" + fenced(file),
           file,
       }) {
    EXPECT_EQ(reader.file_in(reply, old_file, false), file) << reply;
  }
  EXPECT_EQ(reader.file_in(fenced("// ```\n" + file), old_file, false), "// ```\n" + file);
}

TEST(Replies, ProseAndCutFilesGiveNone) {
  EXPECT_FALSE(reader.file_in("I would use __global__ void run(int n) { with care.", old_file, false));
  EXPECT_FALSE(reader.file_in(fenced("x += 1;\n"), old_file, false));
  EXPECT_FALSE(reader.file_in("", old_file, false));
  EXPECT_FALSE(reader.file_in("```cuda\n" + file, old_file, true));
  EXPECT_EQ(reader.file_in(fenced(file) + "This is fas", old_file, true), file);
}

TEST(Replies, APlanIsNamedWhateverItsForm) {
  const std::vector<Technique> playbook{{.name = "vector loads"}};
  EXPECT_EQ(reader.plan_in("# Plan\n**Technique:** `Vector Loads`.\nWhy...", playbook).technique, "vector loads");
  EXPECT_EQ(reader.plan_in("Use one warp a row. It saves barriers.", playbook).technique, "Use one warp a row");
  EXPECT_EQ(reader.plan_in(fenced(file), playbook).technique, "rewrite");
  EXPECT_EQ(reader.plan_in("Faster:\n" + fenced(file), playbook).text, "Faster:");
  EXPECT_EQ(shortened("aéb", 2), "a…");
}

TEST(Strategy, EvolveFavoursTheFastAndTheChildless) {
  const std::vector<Member> population{{3, 9}, {2.9, 0}, {1.2, 0}, {1, 0}};
  Random random(1);
  std::array<int, 4> chosen{};
  const auto evolve = make_strategy("evolve");
  for (int i = 0; i < 1100; ++i) ++chosen.at(evolve->choose(population, random));
  EXPECT_NEAR(chosen[0], 100, 30);
  EXPECT_NEAR(chosen[1], 1000, 30);
  EXPECT_EQ(evolve->choose(std::vector<Member>(1), random), 0U);
  EXPECT_EQ(make_strategy("refine")->choose(population, random), 0U);
  EXPECT_THAT([] { (void)make_strategy("evolv"); }, ThrowsMessage<InputError>(HasSubstr("did you mean `evolve`")));
}

TEST(Settings, AreReadBackAndChecked) {
  SearchSettings settings = default_search_settings();
  const auto read = [&](const std::string& text) { read_search_settings(TomlValue::parse(text, "my.toml"), settings); };
  read("max_time = '1m30s'\nmax_cost = 2.5\nmax_tunings = 3");
  const std::string stored = to_toml(settings);
  settings = {};
  read(stored);
  EXPECT_EQ(settings.max_time, Seconds(90));
  EXPECT_EQ(settings.max_cost_usd, 2.5);
  EXPECT_EQ(to_toml(settings), stored);
  EXPECT_THAT([&] { read("\npopulation = 0"); }, ThrowsMessage<InputError>(HasSubstr("my.toml:2")));

  EXPECT_EQ(parse_duration("45"), Seconds(45));
  EXPECT_EQ(parse_duration("1.5 H"), Seconds(5400));
  for (const char* bad : {"", "soon", "-5s", "5x", "1m30", "inf", "s"}) {
    EXPECT_THROW((void)parse_duration(bad), InputError) << bad;
  }
}

}  // namespace
}  // namespace warpsmith::agents::parts_test
