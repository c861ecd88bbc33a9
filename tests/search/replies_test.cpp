#include "agents/roles/replies.hpp"

#include <gmock/gmock.h>

#include "agents/roles/edits.hpp"
#include "agents/roles/plans.hpp"
#include "harness/base/random.hpp"
#include "harness/base/text.hpp"
#include "knowledge_base/diff.hpp"

namespace warpsmith::agents::replies_test {
namespace {

using testing::HasSubstr;

const std::string file = "__global__ void k() {}\nvoid run(int n) { k<<<n, 1>>>(); }\n";
const std::string old_file = "__global__ void old() {}\nvoid run(int n) { old<<<n, 1>>>(); }\n";
const ReplyReader reader("lib::run(n)");

std::string fenced(const std::string& code, const std::string& tag = "cuda") {
  return "```" + tag + "\n" + code + "```\n";
}

std::optional<std::string> file_in(const std::string& reply, const std::string& shown, bool truncated) {
  return reader.offer_in(reply, shown, truncated).file;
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
    EXPECT_EQ(file_in(reply, old_file, false), file) << reply;
  }
  EXPECT_EQ(file_in(fenced("// ```\n" + file), old_file, false), "// ```\n" + file);
}

TEST(Replies, ProseAndCutFilesGiveNone) {
  EXPECT_FALSE(file_in("I would use __global__ void run(int n) { with care.", old_file, false));
  EXPECT_FALSE(file_in(fenced("x += 1;\n"), old_file, false));
  EXPECT_FALSE(file_in("", old_file, false));
  EXPECT_FALSE(file_in("```cuda\n" + file, old_file, true));
  EXPECT_EQ(file_in(fenced(file) + "This is fas", old_file, true), file);
}

const std::string before = R"(__global__ void k(float* x) {
  int i = threadIdx.x;

  x[i] += 1;
  __syncthreads();
  x[i] *= 2;
  __syncthreads();
}
void run(int n) { k<<<n, 1>>>(0); }
)";

std::string replacement(const std::string& from, const std::string& to) {
  return "<<<<<<< SEARCH\n" + from + "=======\n" + to + ">>>>>>> REPLACE\n";
}

TEST(Replies, EditsAreMadeHoweverTheyAreWritten) {
  const std::string hunk = "-  x[i] += 1;\n+  x[i] += 3;\n";
  const std::string block = replacement("  x[i] += 1;\n", "  x[i] += 3;\n");
  for (const std::string& reply : {
           block,
           "k.cu\n" + fenced(block),
           replace_all(fenced(block), "\n", "\r\n"),
           "It is now:\n" + fenced(before) + block,
           replacement("\tx[i]+=1; \n", "  x[i] += 3;\n"),
           replacement("+= 1\n", "+= 3\n"),
           fenced(replacement(before, replace_all(before, "+= 1", "+= 3"))),
           fenced("--- a/k.cu\n+++ b/k.cu\n@@ -90,7 +90,2 @@ void k\n   int i = threadIdx.x;\n" + hunk, "diff"),
           fenced("@@ ... @@\nint i = threadIdx.x;\n\n" + hunk + "__syncthreads();\n", ""),
           fenced("@@\n // made up\n" + hunk + "   __syncthreads();\n   x[i] *= 2.0f;\n", "diff"),
           fenced(hunk, "diff"),
           fenced(" " + replace_all(replace_all(before, "\n", "\n "), "   x[i] += 1;\n", hunk) + "\n", "diff"),
           "Changes:\n- add more\n*** Begin Patch\n*** Update File: k.cu\n@@\n" + hunk + "*** End Patch\n",
       }) {
    EXPECT_EQ(file_in(reply, before, false), replace_all(before, "+= 1", "+= 3")) << reply;
  }
}

TEST(Replies, AnEditWithNoSurePlaceIsSentBack) {
  const auto complaint = [](const std::string& reply, bool truncated = false) {
    const Offer offer = reader.offer_in(reply, before, truncated);
    return offer.file ? "made" : offer.complaint;
  };
  const std::string good = replacement("  x[i] += 1;\n", "");
  EXPECT_THAT(complaint(replacement("  __syncthreads();\n", "")), HasSubstr("fits 2 places"));
  EXPECT_THAT(complaint(good + replacement("  y = 0;\n", "")),
              HasSubstr("edit 2 of 2 could not be made, so none was: the file has no line `y = 0;`"));
  EXPECT_THAT(complaint(replacement("", "int a;\n")), HasSubstr("quotes no line"));
  EXPECT_THAT(complaint(good, true), HasSubstr("output limit"));
  EXPECT_THAT(file_in(fenced("@@ -7 +7 @@\n-  __syncthreads();\n", "diff"), before, false).value(), HasSubstr("2;\n}"));
}

TEST(Replies, AnyTrueDiffGivesItsFile) {
  Random random(7);
  const auto line = [&] { return random.below(5) == 0 ? "\n" : "f(" + std::to_string(random.below(40)) + ");\n"; };
  for (int round = 0; round < 300; ++round) {
    std::string from = "start;\n";
    std::string to = from;
    for (int i = 0; i < 40; ++i) {
      const std::string next = line() + "g" + std::to_string(i) + ";\n";
      from += next;
      to += (random.below(9) == 0 ? line() : "") + (random.below(9) == 0 ? "" : next);
    }
    ASSERT_EQ(apply_edits(from, hunks_in(unified_diff(from, to))).text, to) << unified_diff(from, to);
  }
}

TEST(Replies, APlanIsNamedWhateverItsForm) {
  const auto plan = [](const std::string& reply) { return plans_in(reader.prose_in(reply)).at(0); };
  EXPECT_EQ(plan("# Plan\n**Technique:** `Vector Loads`.\nWhy...").technique, "Vector Loads");
  EXPECT_EQ(plan("Use one warp a row. It saves barriers.").technique, "Use one warp a row");
  EXPECT_EQ(plan(fenced(file)).technique, "rewrite");
  EXPECT_EQ(plan("Faster:\n" + fenced(file)).text, "Faster:");
  EXPECT_EQ(plan(fenced("Technique: tiles\nGain: 2\n", "text")).technique, "tiles");
  EXPECT_EQ(shortened("aéb", 2), "a…");
}

TEST(Replies, SeveralPlansEachStandAlone) {
  const std::vector<Plan> plans = plans_in(
      "DRAM is idle.\n1. Technique: tiles\nGain: about 1.5x (50%)\nUse tiles.\n"
      "### Plan 2 - **Technique:** fusion\n**Expected gain:** 20%\nFuse, by the same technique: as above.\n");
  ASSERT_EQ(plans.size(), 2U);
  EXPECT_EQ(plans[0].expected_gain, 1.5);
  EXPECT_EQ(plans[1].technique, "fusion");
  EXPECT_DOUBLE_EQ(plans[1].expected_gain, 1.2);
  EXPECT_THAT(plans[1].text, testing::AllOf(HasSubstr("DRAM is idle"), testing::Not(HasSubstr("Use tiles"))));
}

TEST(Replies, OneThatRepeatsItselfWithoutEndCostsLittle) {
  const auto repeated = [](const std::string& text) { return replace_all(std::string(1000, 'x'), "x", text); };
  EXPECT_EQ(plans_in(repeated("Technique: tiles\n")).size(), 16U);
  EXPECT_THAT(reader.offer_in(repeated("@@\n-a\n+a\n"), "a\n", false).complaint, HasSubstr("over 200 edits"));
}

TEST(Replies, AByteOrderMarkDoesNotHideReasoning) {
  EXPECT_EQ(reader.prose_in("\xEF\xBB\xBF<think>\r\nhm\r\n</think>\r\nTile it.\r\n"), "Tile it.");
}

}  // namespace
}  // namespace warpsmith::agents::replies_test
