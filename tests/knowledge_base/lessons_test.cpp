#include <set>

#include "harness/base/text.hpp"
#include "knowledge_base/diff.hpp"
#include "knowledge_base/sketch.hpp"
#include "knowledge_base/steering.hpp"
#include "tests/knowledge_base/store.hpp"

namespace warpsmith::lessons_test {
namespace {

using namespace store_fixture;
using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

const std::string row_sum = R"(__global__ void sum(const float* x, float* y, int cols) {
  float total = 0;
  for (int i = threadIdx.x; i < cols; i += blockDim.x) total += x[blockIdx.x * cols + i];
  for (int step = 16; step > 0; step /= 2) total += __shfl_down_sync(~0U, total, step);
  if (threadIdx.x == 0) y[blockIdx.x] = total;
}
)";

const std::string transpose = R"(__global__ void flip(const double* in, double* out, long n) {
  __shared__ double tile[32][33];
  tile[threadIdx.y][threadIdx.x] = in[(blockIdx.y * 32 + threadIdx.y) * n + threadIdx.x];
  __syncthreads();
  out[(blockIdx.x * 32 + threadIdx.y) * n + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
)";

Situation with_code(const std::string& code, Situation situation = here) {
  situation.sketch = sketch_of_code(code);
  return situation;
}

class Lessons : public testing::Test, public Store {};

TEST(Sketch, SeesThroughNamesNumbersAndLayout) {
  const std::string renamed = replace_all(replace_all(replace_all(row_sum, "total", "acc"), "16", "8"), "\n", "\r\n ");
  EXPECT_EQ(sketch_of_code("\xEF\xBB\xBF// Sums.\n" + renamed), sketch_of_code(row_sum));
  EXPECT_GT(similarity(sketch_of_code(replace_all(row_sum, "= total", "= total / cols")), sketch_of_code(row_sum)),
            0.7);
  EXPECT_LT(similarity(sketch_of_code(transpose), sketch_of_code(row_sum)), 0.25);
  EXPECT_EQ(sketch_of_code("int x;"), "");
}

TEST_F(Lessons, EachPartOfTheKeyKeepsThemApartAndCountsTowardsTheFit) {
  add_gain("trick", 2);
  for (const auto part : {&Situation::architecture, &Situation::category, &Situation::dtype, &Situation::bottleneck}) {
    Situation there = here;
    there.*part = "other";
    add_gain("trick", 2, there);
    EXPECT_EQ(recall(there, 1).at(0).situation.*part, "other");
    EXPECT_EQ(recall(here, 1).at(0).situation.*part, here.*part);
  }
  EXPECT_THAT(recall(), testing::AllOf(SizeIs(5), testing::Each(testing::Field(&Lesson::tries, 1))));
}

TEST_F(Lessons, AreRecalledByTheProfilesHotspots) {
  Situation conflicts = here;
  Situation strided = here;
  conflicts.signs = {"bank_conflicts"};
  strided.signs = {"uncoalesced"};
  add_gain("pad shared rows", 1.5, conflicts);
  add_gain("coalesced access", 1.5, strided);
  EXPECT_THAT(recall(conflicts, 1), ElementsAre(named("pad shared rows")));
  EXPECT_THAT(recall(strided, 1), ElementsAre(named("coalesced access")));
}

TEST_F(Lessons, SimilarCodeFindsOneThatNoKeyLeadsTo) {
  const Situation far{"sm_75", "lookup", "f16", "latency", "modelled"};
  add_gain("rare", 1.3, with_code(row_sum, far));
  // More than an index gives, and each worth more.
  for (int i = 0; i < 60; ++i) add_gain("common" + std::to_string(i), 1.4, with_code(transpose, far));
  EXPECT_THAT(recall(with_code(replace_all(row_sum, "total", "acc")), 1), ElementsAre(named("rare")));
  EXPECT_THAT(recall(here, 2), Not(Contains(named("rare"))));
  EXPECT_THAT(knowledge.lessons_near(sketch_of_code(row_sum)), ElementsAre(named("rare")));
}

TEST_F(Lessons, QuoteTheDiffThatWonOnTheMostSimilarCode) {
  add_gain("trick", 3, with_code(transpose), "+for a transpose\n");
  add_gain("trick", 1.5, with_code(row_sum), "+for a sum\n");
  EXPECT_EQ(recall(with_code(row_sum)).at(0).diff, "+for a sum\n");
  EXPECT_EQ(recall().at(0).diff, "+for a transpose\n");
}

TEST_F(Lessons, TheLastPlaceIsLeftToChance) {
  add_gain("first", 4);
  add_gain("second", 3);
  for (int i = 0; i < 4; ++i) add_gain("close" + std::to_string(i), 1.5 - 0.02 * i);
  std::set<std::string> last;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const std::vector<Lesson> lessons = recall(here, 3, LessonKind::speed, {.seed = seed});
    EXPECT_THAT(lessons, ElementsAre(named("first"), named("second"), testing::_));
    EXPECT_EQ(recall(here, 3, LessonKind::speed, {.seed = seed}).back().id, lessons.back().id);
    last.insert(lessons.back().technique);
  }
  EXPECT_GE(last.size(), 3U);
}

TEST_F(Lessons, OneThatStopsWinningSinksAndCanRiseAgain) {
  add_gain("modest", 1.3);
  for (int i = 0; i < 20; ++i) add_gain("star", 3);
  EXPECT_THAT(recall(here, 1), ElementsAre(named("star")));
  for (int i = 0; i < 5; ++i) add_gain("star", 0.95);
  EXPECT_THAT(recall(here, 2), ElementsAre(named("modest"), testing::Field(&Lesson::wins, 20)));
  for (int i = 0; i < 2; ++i) add_gain("star", 3);
  EXPECT_THAT(recall(here, 1), ElementsAre(named("star")));
}

TEST_F(Lessons, SpellingsAndAliasesMerge) {
  for (const char* name : {"Vectorised loads", "use float4 loads", "128-bit loads", "vector_loads"}) add_gain(name, 2);
  add_gain("Juggle the rows", 2);
  add_gain("row juggling", 2);
  add_gain("remove the vector loads", 2);
  const auto tried = [](const char* name, int tries) {
    return testing::AllOf(named(name), testing::Field(&Lesson::tries, tries));
  };
  EXPECT_THAT(recall(), testing::UnorderedElementsAre(tried("vector loads", 4), tried("Juggle the rows", 2),
                                                      tried("remove the vector loads", 1)));
}

TEST_F(Lessons, OneChangeUnderTwoNamesMergesUnderThePlaybooks) {
  const std::string diff = unified_diff("", row_sum);
  add_gain("lane magic", 2, here, diff);
  add_gain("warp-shuffle reduction", 2, here, replace_all(diff, "total", "acc"));
  add_gain("butterfly", 2, here, diff);
  ASSERT_THAT(recall(), ElementsAre(named("warp-shuffle reduction")));
  EXPECT_EQ(recall().at(0).tries, 3);

  add_gain("warp per row", 2, here, diff);
  add_gain("something else", 2, here, unified_diff("", transpose));
  EXPECT_THAT(recall(), SizeIs(3));
}

TEST_F(Lessons, ATrialCountsOnceAndItsOwnRunIsNotShownIt) {
  Trial trial{.situation = here, .technique = "trick", .won = true, .gain = 2};
  trial.run = add(trial);
  knowledge.add_trial(trial);
  EXPECT_EQ(recall().at(0).tries, 1);
  EXPECT_THAT(knowledge.recall(trial.run, LessonKind::speed, here, 9), IsEmpty());
  EXPECT_THAT(knowledge.lessons_learned(trial.run), ElementsAre(named("trick")));
}

TEST_F(Lessons, TheRepairOfTheMostAlikeFindingComesFirst) {
  Situation unaligned = here;
  unaligned.bottleneck = "memory_error";
  Situation overrun = unaligned;
  unaligned.signs = {"misalign", "load"};
  overrun.signs = {"past", "end", "load"};
  add({.kind = LessonKind::repair, .situation = unaligned, .technique = "align", .won = true, .diff = "+peel\n"});
  add({.kind = LessonKind::repair, .situation = overrun, .technique = "guard", .won = true, .diff = "+if\n"});
  EXPECT_EQ(recall(unaligned, 1, LessonKind::repair).at(0).diff, "+peel\n");
  EXPECT_EQ(recall(overrun, 1, LessonKind::repair).at(0).diff, "+if\n");
  EXPECT_THAT(recall(overrun), IsEmpty());
}

class Steering : public Lessons {
 public:
  std::vector<std::string> ranking(std::uint64_t seed = 0) {
    std::vector<std::string> names;
    for (const RankedTechnique& one :
         rank_techniques(knowledge.playbook(), traits, knowledge.technique_records("new", here), seed)) {
      names.push_back(one.technique->name);
    }
    return names;
  }

  double mean_place(const std::string& name) {
    constexpr int seeds = 20;
    double sum = 0;
    for (int seed = 0; seed < seeds; ++seed) {
      const std::vector<std::string> names = ranking(seed);
      sum += static_cast<double>(std::ranges::find(names, name) - names.begin());
    }
    return sum / seeds;
  }

  KernelTraits traits{"sm_90a", {"f32"}, {"normalization"}, true, "memory"};
};

TEST_F(Steering, FollowsTheProfile) {
  EXPECT_GT(mean_place("pad shared rows"), 8);
  traits.hotspots = {{.kind = "bank_conflicts", .gain = 2}};
  EXPECT_LT(mean_place("pad shared rows"), 3);
}

TEST_F(Steering, FollowsTheRecordAndMovesOnFromWhatTheRunHasTried) {
  const std::string name = "more work per thread";
  const double untried = mean_place(name);
  for (int i = 0; i < 6; ++i) add_gain(name, 3);
  const double winning = mean_place(name);
  EXPECT_LT(winning, untried - 2);
  traits.tried = {name};
  EXPECT_GT(mean_place(name), untried);
  traits.tried.clear();
  for (int i = 0; i < 12; ++i) add_gain(name, 0.9);
  EXPECT_GT(mean_place(name), untried + 2);
}

TEST_F(Steering, AJoinedStepCountsForEachOfItsTechniques) {
  for (const char* name : {"warp per row with vector loads", "vector loads", "an idea"}) add_gain(name, 2);
  std::vector<std::pair<std::string, int>> wins;
  for (const TechniqueRecord& record : knowledge.technique_records("new", here)) {
    wins.emplace_back(record.sums.technique, record.sums.wins);
  }
  EXPECT_THAT(wins, ElementsAre(std::pair("vector loads", 2), std::pair("warp per row", 1)));
}

TEST_F(Steering, OffersOnlyWhatTheGpuAndTheTaskAllow) {
  traits.operators = {"gemm"};
  EXPECT_THAT(ranking(), Not(Contains("tensor cores")));
  traits.formats = {"f16"};
  EXPECT_THAT(ranking(), testing::IsSupersetOf({"tensor cores", "wgmma", "asynchronous copies"}));
  traits.architecture = "sm_120";
  EXPECT_THAT(ranking(), Not(Contains("wgmma")));
  traits.architecture = "sm_75";
  EXPECT_THAT(ranking(), testing::AllOf(Contains("tensor cores"), Not(Contains("asynchronous copies"))));
}

}  // namespace
}  // namespace warpsmith::lessons_test
