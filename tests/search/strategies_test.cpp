#include <gmock/gmock.h>

#include <cmath>

#include "agents/strategies/strategy.hpp"
#include "harness/base/error.hpp"
#include "tests/search/fixture.hpp"

namespace warpsmith::strategies_test {
namespace {

using namespace search_fixture;
using agents::Member;
using agents::Move;
using agents::Population;

/// Each of its own niche and a child of the baseline, which is added last.
Population siblings(const std::vector<double>& speedups) {
  Population population{.next_plan_number = static_cast<int>(speedups.size()) + 1};
  for (const double speedup : speedups) {
    const int number = static_cast<int>(population.members.size()) + 1;
    population.members.push_back({.number = number,
                                  .speedup = speedup,
                                  .niche = {.registers = number},
                                  .parent = speedups.size(),
                                  .plan_number = number});
  }
  population.members.push_back({.plans = static_cast<int>(speedups.size())});
  return population;
}

class Strategies : public Search {
 protected:
  /// The share of moves for which `counts` holds.
  double share(const char* name, const Population& population, const std::function<bool(const Move&)>& counts) {
    constexpr int draws = 2000;
    Random random(1);
    int counted = 0;
    for (int i = 0; i < draws; ++i)
      counted += counts(agents::strategy_named(name)(population, settings, random)) ? 1 : 0;
    return static_cast<double>(counted) / draws;
  }

  double share_of(const char* name, const Population& population, std::size_t parent) {
    return share(name, population, [&](const Move& move) { return move.parent == parent; });
  }
};

TEST_F(Strategies, ThePlainOnesPickAsTheySay) {
  Population population = siblings({3, 2.9, 2.8});
  population.members[0].plans = 1;
  EXPECT_EQ(share_of("refine", population, 0), 1);
  EXPECT_EQ(share_of("Beam", population, 1), 1);
  population.members[1].plans = 1;
  EXPECT_EQ(share_of("beam", population, 0), 1);
  EXPECT_EQ(share_of("sample", population, 3), 1);
  EXPECT_THAT([] { (void)agents::strategy_named("evolv"); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("did you mean `evolve`")));
}

TEST_F(Strategies, EvolveFavoursTheFastAndTheUntriedAndKeepsOneOfANiche) {
  Population population = siblings({3, 2.7, 1.5});
  EXPECT_NEAR(share_of("evolve", population, 1), 0.32, 0.04);
  EXPECT_LT(share_of("evolve", population, 2), 0.02);
  population.members[0].plans = 9;
  EXPECT_GT(share_of("evolve", population, 1), 0.75);
  population.members[1].niche = population.members[0].niche;
  EXPECT_EQ(share_of("evolve", population, 1), 0);
}

TEST_F(Strategies, AnIslandSeesAnothersBestOnlyAfterAMigration) {
  settings.islands = 2;
  Population population = siblings({3, 1.5});
  population.next_plan_number = 4;
  EXPECT_EQ(share_of("evolve", population, 0), 0);
  population.next_plan_number = 10;
  EXPECT_GT(share_of("evolve", population, 0), 0.9);
}

TEST_F(Strategies, StrangersAreCrossedNowAndThenAndWinnersOfOtherShapesAtOnce) {
  const auto crosses = [](const Move& move) { return move.mate.has_value(); };
  Population population = siblings({3, 2.9});
  EXPECT_NEAR(share("evolve", population, crosses), 0.2, 0.04);
  population.members[0].parent = 1;
  EXPECT_EQ(share("evolve", population, crosses), 0);
  population.members[0].workload_speedups = {4.5, 2};
  population.members[1].workload_speedups = {2, 4.2};
  EXPECT_GT(share("evolve", population, crosses), 0.99);
  population.members[1].mates = {0};
  EXPECT_EQ(share("evolve", population, crosses), 0);
}

TEST_F(Strategies, TheTreeFollowsItsBestBranchUntilThatStalls) {
  Population population = siblings({3, 2.5, 1.1});
  EXPECT_EQ(share_of("tree", population, 0), 1);
  population.members[0].plans = 6;
  EXPECT_EQ(share_of("tree", population, 1), 1);
  population.members[1].plans = 6;
  EXPECT_EQ(share_of("tree", population, 3), 0);
  population.members[3].waiting_gain = 100;
  EXPECT_GT(share_of("tree", population, 3), 0.3);
}

/// The first idea is the faster by itself, and leads nowhere. Only the second can be built on.
TEST_F(Strategies, AllButRefineLeaveADeadEnd) {
  settings.plateau = 0;
  settings.max_candidates = 16;
  settings.repairs = 0;
  evaluator.judge = [](const Job& job, Stop) {
    Evaluation evaluation = FakeEvaluator::by_words(job);
    evaluation.workloads[0].kernels = {{.shared_bytes = contains(job.source, "tiles") ? 16384 : 0}};
    return evaluation;
  };
  provider.answer = [](const llm::Prompt& prompt, std::size_t turn, Stop) {
    if (prompt.role != "coder") return llm::Reply{.text = "Technique: a step"};
    if (turn < 2) return llm::Reply{.text = offer(turn == 0 ? kernel(2) : kernel(1.9, "tiles();"))};
    const bool has_tiles = contains(prompt.user.substr(0, prompt.user.find("# Its profile")), "tiles();");
    return llm::Reply{.text = offer(has_tiles ? kernel(5, "tiles();") : kernel(0.5, fmt::format("f({});", turn)))};
  };
  for (const std::string name : {"refine", "beam", "evolve", "tree"}) {
    settings.strategy = name;
    settings.starting_points = settings.lessons = 0;
    provider.prompts.clear();
    EXPECT_EQ(search().speedup.ratio, name == "refine" ? 2 : 5) << name;
  }
}

}  // namespace
}  // namespace warpsmith::strategies_test
