#include "agents/search/search.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cmath>
#include <latch>
#include <thread>

#include "harness/base/error.hpp"
#include "harness/base/hash.hpp"
#include "tests/search/fixture.hpp"

namespace warpsmith::search_test {
namespace {

using namespace search_fixture;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const std::vector<std::string> rough_road{"I would use wider loads.", offer(kernel(9, "broken")),
                                          offer(kernel(9, "wrong();")), offer(kernel(2))};

TEST_F(Search, ALeftoverCostsNoCallAndASideEffectIsSentBack) {
  script({offer(kernel(9, "", "int early = puts(\"\");\n")), offer(kernel(2, "", "__device__ void spare() {}\n"))});
  EXPECT_EQ(search().source, kernel(2));
  EXPECT_THAT(events, ElementsAre(HasSubstr("#1 rejected: rule_violation"), HasSubstr("best")));
  EXPECT_THAT(provider.asked("coder").at(1).user, HasSubstr("runs when the user's program starts"));
}

TEST_F(Search, AMachineThatCannotConfineRunsAModelsCodeOnlyIfTold) {
  setenv("WARPSMITH_TEST_WITHOUT", "landlock namespaces", 1);
  EXPECT_NO_THROW(search());
  script({offer(kernel(2))});
  EXPECT_THAT([&] { search(); }, testing::ThrowsMessage<EnvironmentError>(HasSubstr("--allow-unconfined")));
  EXPECT_THAT(provider.prompts, testing::IsEmpty());
  SearchRequest request{task, evaluator, knowledge, settings, 1, {seat_of(provider)}};
  request.allow_unconfined = true;
  EXPECT_TRUE(run_search(request).found_faster());
  unsetenv("WARPSMITH_TEST_WITHOUT");
}

TEST_F(Search, RepairsItsWayToTheRightFile) {
  task.baseline.text = replace_all(kernel(1) + main_function, "\n", "\r\n");
  script(rough_road);
  const SearchResult result = search();

  EXPECT_EQ(result.source, replace_all(kernel(2) + main_function, "\n", "\r\n"));
  EXPECT_TRUE(result.had_finish);
  EXPECT_EQ(result.stopped_by, StopReason::candidates);
  EXPECT_EQ(result.basis, "modelled");
  EXPECT_FALSE(result.cost_usd);
  EXPECT_THAT(result.changes, ElementsAre("vector loads"));
  EXPECT_EQ(describe(result.counts), "1 timed, 2 rejected, 1 unusable");
  EXPECT_THAT(events, ElementsAre(HasSubstr("#1 the reply held no"), "#2 rejected: compile_error",
                                  "#3 rejected: wrong_result, line 3", "#4 2.00× (modelled) best"));

  const std::vector<llm::Prompt> coder = provider.asked("coder");
  EXPECT_THAT(coder.at(0).user, HasSubstr("Load 16 bytes at once."));
  EXPECT_THAT(coder.at(0).user, HasSubstr("k<<<1, 1>>>"));
  EXPECT_THAT(coder.at(0).system, HasSubstr("Fake H100"));
  EXPECT_THAT(coder.at(0).system, HasSubstr("tcgen05"));
  EXPECT_THAT(coder.at(1).user, HasSubstr("could not be used"));
  EXPECT_THAT(coder.at(2).user, HasSubstr("expected a semicolon"));
  EXPECT_THAT(coder.at(3).user, HasSubstr("3 | wrong();"));
  EXPECT_THAT(coder.at(3).user, HasSubstr("The verifier's words."));
  for (const llm::Prompt& prompt : provider.prompts) EXPECT_THAT(prompt.user, Not(HasSubstr("secret_of_main")));
  EXPECT_EQ(knowledge.model_calls(result.run).size(), provider.prompts.size());
  EXPECT_EQ(knowledge.run(result.run).result->best, 4);
}

TEST_F(Search, CopesWithAModelThatIgnoresRoles) {
  provider.counts_all_roles = true;
  for (const int slots : {1, 2}) {
    for (const bool fails_at_the_end : {false, true}) {
      provider.prompts.clear();
      evaluator.slot_count = slots;
      provider.answer = [&](const llm::Prompt&, std::size_t turn, Stop) {
        if (turn >= rough_road.size() && fails_at_the_end) throw EnvironmentError("down");
        return llm::Reply{.text = turn < rough_road.size() ? rough_road[turn] : "Nothing more."};
      };
      EXPECT_EQ(search().source, kernel(2));
    }
  }
}

TEST_F(Search, CountsRepeatsWithoutJudgingThem) {
  script({offer(kernel(2)), offer("// Again.\n" + kernel(2)), offer(kernel(1))});
  EXPECT_EQ(describe(search().counts), "1 timed, 2 repeated");
  EXPECT_EQ(evaluator.jobs.size(), 3U);  // The baseline, one candidate and Finish.
}

TEST_F(Search, GivesUpAPlanAfterItsWindow) {
  settings.repairs = 1;
  script({offer(kernel(2, "broken")), offer(kernel(3, "broken")), offer(kernel(4))});
  const SearchResult result = search();
  EXPECT_THAT(provider.asked("planner").at(1).user, HasSubstr("vector loads, on #0: #2, rejected: compile_error"));
  EXPECT_EQ(knowledge.candidates(result.run).at(3).parent, 0);
}

TEST_F(Search, AsksAgainAfterATruncatedReply) {
  settings.max_candidates = 2;
  provider.answer = [](const llm::Prompt& prompt, std::size_t turn, Stop) {
    if (prompt.role != "coder") return llm::Reply{};
    return turn == 0 ? llm::Reply{llm::Outcome::truncated, "```\n" + kernel(9)} : llm::Reply{.text = offer(kernel(2))};
  };
  EXPECT_EQ(search().source, kernel(2));
  EXPECT_THAT(provider.asked("coder").at(1).user, HasSubstr("output limit"));
}

TEST_F(Search, ASecondRunIsToldWhatTheFirstLearned) {
  script({offer(kernel(9, "wrong();")), offer(kernel(2, "the_trick();"))}, "");
  (void)search();
  EXPECT_THAT(provider.asked("planner").at(0).user, Not(HasSubstr("Lessons")));

  provider.prompts.clear();
  task.name = "another";
  script({offer(kernel(7, "wrong();")), offer(kernel(3))});
  (void)search();
  EXPECT_THAT(provider.asked("planner").at(0).user, HasSubstr("vector loads: won 1 of 1 try, mean 2.00× (modelled)"));
  EXPECT_THAT(provider.asked("planner").at(0).user, HasSubstr("+  the_trick();"));
  EXPECT_THAT(provider.asked("coder").at(0).user, HasSubstr("+  the_trick();"));
  EXPECT_THAT(provider.asked("coder").at(1).user, HasSubstr("wrong_result after vector loads: mended 1 of 1"));
}

TEST_F(Search, ThePlannerCanEndTheAskingAndATieIsNoParent) {
  settings.parallel_calls = 1;
  settings.strategy = "refine";
  std::vector<std::string> shown;
  provider.answer = [&](const llm::Prompt& prompt, std::size_t turn, Stop) {
    if (prompt.role != "planner")
      return llm::Reply{.text = prompt.role == "coder" ? offer(kernel(turn == 0 ? 2 : 2.001)) : ""};
    shown.push_back(prompt.user.substr(prompt.user.find(": #") + 2, 2));
    return llm::Reply{.text =
                          turn < 2 ? "Technique: vector loads" : "**Technique:** `none`.\nIt is at the DRAM limit."};
  };
  const SearchResult result = search();
  EXPECT_EQ(result.stopped_by, StopReason::planner);
  EXPECT_EQ(result.best, 1);
  EXPECT_EQ(result.counts.proposals, 2);
  EXPECT_TRUE(result.had_finish);
  EXPECT_THAT(shown, ElementsAre("#0", "#1", "#1", "#1"));
}

TEST_F(Search, ARefusalEndsTheAsking) {
  provider.answer = [](const llm::Prompt&, std::size_t, Stop) {
    return llm::Reply{llm::Outcome::refused, "cyber: no"};
  };
  const SearchResult result = search();
  EXPECT_EQ(provider.prompts.size(), 1U);
  EXPECT_EQ(result.stopped_by, StopReason::refused);
  EXPECT_THAT(result.warnings, ElementsAre(HasSubstr("cyber")));
}

TEST_F(Search, FinishesTheBestSoFarWhenTheProviderFails) {
  provider.answer = [](const llm::Prompt& prompt, std::size_t turn, Stop) {
    if (turn > 0) throw EnvironmentError("out of credit");
    return llm::Reply{.text = prompt.role == "coder" ? offer(kernel(2)) : "Words."};
  };
  const SearchResult result = search();
  EXPECT_EQ(result.stopped_by, StopReason::provider_failed);
  EXPECT_TRUE(result.had_finish);
  EXPECT_THAT(result.warnings, ElementsAre(HasSubstr("out of credit")));
}

TEST_F(Search, NeverPassesTheCostLimit) {
  evaluator.slot_count = settings.parallel_calls = 4;
  settings.max_cost_usd = 2;
  std::optional<double> cost = 0.25;
  provider.answer = [&](const llm::Prompt&, std::size_t, Stop) { return llm::Reply{.cost_usd = cost}; };
  EXPECT_THROW((void)search(), InputError);
  EXPECT_TRUE(evaluator.jobs.empty());

  provider.worst_cost = 1;
  const SearchResult result = search();
  EXPECT_EQ(result.stopped_by, StopReason::cost);
  EXPECT_EQ(result.cost_usd, 1.25);

  provider.prompts.clear();
  cost.reset();
  EXPECT_FALSE(search().cost_usd);
  EXPECT_EQ(provider.prompts.size(), 2U);  // With no usage reported, each counts at its worst.
}

TEST_F(Search, CallsOverlap) {
  evaluator.slot_count = settings.max_candidates = 2;
  std::latch both_coders(2);
  provider.answer = [&](const llm::Prompt& prompt, std::size_t turn, Stop) {
    if (prompt.role != "coder") return llm::Reply{};
    both_coders.arrive_and_wait();
    return llm::Reply{.text = offer(kernel(2.0 + static_cast<double>(turn)))};
  };
  EXPECT_EQ(search().source, kernel(3));
}

TEST_F(Search, TheTimeLimitCutsACallAndLeavesRoomForFinish) {
  settings.max_time = Seconds(4);
  provider.answer = [](const llm::Prompt& prompt, std::size_t, Stop stop) -> std::optional<llm::Reply> {
    if (prompt.role == "verifier") return hang_until(stop);
    return llm::Reply{.text = offer(kernel(2))};
  };
  const SearchResult result = search();
  EXPECT_EQ(result.stopped_by, StopReason::time);
  EXPECT_TRUE(result.had_finish);
  EXPECT_EQ(knowledge.lessons_learned(result.run).at(0).wins, 1);
}

TEST_F(Search, TheTimeLimitCutsTheBaselineToo) {
  settings.max_time = Seconds(0.01);
  evaluator.judge = [](const Job&, Stop stop) { return hang_until(stop); };
  const SearchResult result = search();
  EXPECT_EQ(result.stopped_by, StopReason::time);
  EXPECT_EQ(result.source, task.baseline.text);
  EXPECT_FALSE(result.baseline);
}

TEST_F(Search, AStopRequestKeepsTheBestSoFar) {
  for (const bool in_finish : {false, true}) {
    provider.prompts.clear();
    stopper = {};
    script({offer(kernel(2)), offer(kernel(1.5))});
    evaluator.judge = [&](const Job& job, Stop stop) -> std::optional<Evaluation> {
      if (!(in_finish ? job.faithful : contains(job.source, "1.5"))) return FakeEvaluator::by_words(job);
      stopper.request_stop();
      return hang_until(stop);
    };
    const SearchResult result = search();
    EXPECT_EQ(result.source, kernel(2));
    EXPECT_FALSE(result.had_finish);
    EXPECT_THAT(result.warnings, Contains(HasSubstr("has not had Finish")));
    EXPECT_EQ(knowledge.run(result.run).status, RunStatus::interrupted);
  }
}

TEST_F(Search, StopsAtTheSpeedOfLight) {
  script({offer(kernel(99)), offer(kernel(2))});
  EXPECT_EQ(search().stopped_by, StopReason::speed_of_light);
  EXPECT_EQ(provider.asked("coder").size(), 1U);
}

TEST_F(Search, FinishTakesTheFirstFinalistThatHoldsUp) {
  script({offer(kernel(2)), offer(kernel(3)), offer(kernel(4))});
  evaluator.judge = [](const Job& job, Stop) {
    EXPECT_EQ(job.faithful, job.seed != 1);
    if (!job.faithful) return FakeEvaluator::by_words(job);
    const double speed = value_in(job.source, "speed");
    return speed == 4 ? rejected(Verdict::race) : timed(speed == 3 ? 1.01 : 1.8);
  };
  const SearchResult result = search();
  EXPECT_EQ(result.source, kernel(2));
  EXPECT_EQ(result.speedup.ratio, 1.8);
  EXPECT_THAT(result.warnings, Contains("#3 did not hold up in Finish: rejected: race."));
  EXPECT_EQ(knowledge.lessons_learned(result.run).at(0).wins, 2);
}

TEST_F(Search, AGainWithinNoiseIsNone) {
  script({offer(kernel(1.01))});
  const SearchResult result = search();
  EXPECT_FALSE(result.found_faster());
  EXPECT_EQ(result.speedup.ratio, 1);
  EXPECT_EQ(result.source, task.baseline.text);
}

TEST_F(Search, AWrongBaselineStartsNothing) {
  task.baseline.text = kernel(1, "wrong();");
  script(rough_road);
  EXPECT_TRUE(search().baseline_rejected());
  EXPECT_TRUE(provider.prompts.empty());
  EXPECT_TRUE(knowledge.runs().empty());
}

TEST_F(Search, AnEvaluatorsErrorEndsTheRunAndIsStored) {
  script({offer(kernel(2)), offer(kernel(3))});
  evaluator.judge = [](const Job& job, Stop) {
    if (value_in(job.source, "speed") == 3) throw EnvironmentError("the disk is full");
    return FakeEvaluator::by_words(job);
  };
  EXPECT_THROW((void)search(), EnvironmentError);
  EXPECT_EQ(knowledge.runs().at(0).status, RunStatus::failed);
  EXPECT_EQ(knowledge.runs().at(0).result->best, 1);
}

/// Fastest at A = 256, B = 2, C = 8.
Evaluation bowl(const std::string& source) {
  const auto off = [&](const char* name, double best) { return std::abs(std::log2(value_in(source, name) / best)); };
  return timed(std::pow(1.2, 5 - off("A", 256) - off("B", 2) - off("C", 8)));
}

TEST_F(Search, TheTunerFindsTheOptimumWithinItsDefaultBudget) {
  tunable("A = 64, B = 8, C = 4", bowl);
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    const SearchResult result = search(seed);
    EXPECT_EQ(result.source, replace_all(task.baseline.text, "A = 64, B = 8, C = 4", "A = 256, B = 2, C = 8"));
    EXPECT_EQ(result.counts.tunings, settings.max_tunings);
    EXPECT_EQ(result.stopped_by, StopReason::tunings);
    EXPECT_EQ(result.cost_usd, 0);
  }
}

TEST_F(Search, TuningIsTheSameForAnySlotsAndDelays) {
  std::vector<std::vector<std::string>> histories;
  for (const int slots : {1, 2, 8}) {
    evaluator.slot_count = slots;
    tunable("A = 64, B = 8, C = 4", [slots](const std::string& source) {
      std::this_thread::sleep_for(std::chrono::milliseconds(derive_seed(slots, source) % 8));
      return bowl(source);
    });
    std::vector<std::string>& history = histories.emplace_back();
    for (const Candidate& candidate : knowledge.candidates(search().run)) history.push_back(candidate.source);
  }
  EXPECT_THAT(histories, testing::Each(histories[0]));
}

TEST_F(Search, TheTunerMovesCoupledConstantsTogether) {
  tunable("A = 16, B = 64", [](const std::string& source) {
    const double a = value_in(source, "A");
    return value_in(source, "B") != 4 * a || a > 64 ? rejected(Verdict::wrong_result) : timed(a / 16);
  });
  EXPECT_THAT(search().source, HasSubstr("A = 64, B = 256"));
}

TEST_F(Search, TheTunerSoonDropsAConstantThatMeansSomething) {
  settings.max_tunings = 100;
  tunable("R = 3, B = 8", [](const std::string& source) {
    return value_in(source, "R") != 3 ? rejected(Verdict::wrong_result) : timed(std::sqrt(value_in(source, "B") / 8));
  });
  const SearchResult result = search();
  EXPECT_THAT(result.source, HasSubstr("R = 3, B = 256"));
  EXPECT_LE(result.counts.rejected, 4);
  EXPECT_EQ(result.stopped_by, StopReason::exhausted);
}

TEST_F(Search, WithNoConstantsAndNoModelNothingIsTried) {
  EXPECT_EQ(search().stopped_by, StopReason::exhausted);
  EXPECT_EQ(evaluator.jobs.size(), 1U);
}

TEST(Changes, StepsOfOneConstantAreShownAsOne) {
  std::vector<Candidate> line(1);
  for (const std::vector<KnobChange>& changes :
       std::vector<std::vector<KnobChange>>{{{"N", "2", "4"}},
                                            {{"N", "4", "8"}},
                                            {{"N", "8", "16"}},
                                            {{"M", "16", "1"}},
                                            {{"M", "1", "2"}, {"N", "16", "8"}}}) {
    line.push_back({.parent = static_cast<int>(line.size()) - 1,
                    .origin = Origin::tuner,
                    .change = describe(changes),
                    .knob_changes = changes});
  }
  EXPECT_THAT(changes_up_to(line, 5), ElementsAre("N 2 → 16", "M 16 → 1", "M 1 → 2, N 16 → 8"));
}

TEST_F(Search, TheModelsBestIsTunedToo) {
  script({offer(kernel(2, "f(N);", "constexpr int N = 2;\n"))});
  evaluator.judge = [](const Job& job, Stop) {
    return timed(!contains(job.source, "N = ") ? 1 : (value_in(job.source, "N") == 4 ? 3 : 2));
  };
  const SearchResult result = search();
  EXPECT_THAT(result.changes, ElementsAre("vector loads", "N 2 → 4"));
  EXPECT_EQ(result.counts.proposals, 1);
}

class FirstKernel : public Search {
 protected:
  FirstKernel() {
    task.has_kernel = false;
    task.baseline.text = "";
    task.reference = {"reference.py", "def run(x): return secret_formula(x)\n"};
    settings.max_tunings = 0;
    evaluator.judge = [](const Job& job, Stop) {
      return job.source.empty() ? rejected(Verdict::compile_error) : FakeEvaluator::by_words(job);
    };
  }

  SearchResult write() {
    SearchRequest request{task, evaluator, knowledge, settings, 1, {seat_of(provider)}};
    request.evaluator_for = [this](const Task& begun) {
      baseline = begun.baseline.text;
      return std::make_unique<FakeEvaluator>();
    };
    return run_search(request);
  }

 public:
  std::string baseline;
};

TEST_F(FirstKernel, IsRepairedAndThenImprovedInOneRun) {
  script({"Gladly.", offer(kernel(1, "wrong();")), offer(kernel(1)), offer(kernel(2))});
  const SearchResult result = write();
  EXPECT_EQ(baseline, kernel(1));
  EXPECT_EQ(result.first_kernel, kernel(1));
  EXPECT_EQ(result.source, kernel(2));
  EXPECT_EQ(describe(result.counts), "2 timed, 1 rejected, 1 unusable");
  EXPECT_THAT(result.warnings, Contains(HasSubstr("checked against reference.py")));

  const std::vector<llm::Prompt> prompts = provider.asked("coder");
  ASSERT_EQ(prompts.size(), 4);
  EXPECT_THAT(prompts[1].user, HasSubstr("no whole file"));
  EXPECT_THAT(prompts[2].user, testing::AllOf(HasSubstr("secret_formula"), HasSubstr("y[3] is off")));
  EXPECT_EQ(knowledge.runs().size(), 1);
  EXPECT_EQ(knowledge.model_calls(result.run).size(), provider.prompts.size());
}

TEST_F(FirstKernel, FromWordsAloneSaysWhatTheTruthRestsOnAndMayNotBeTrivial) {
  task.reference.reset();
  evaluator.judge = [](const Job& job, Stop) {
    Evaluation evaluation = timed(1);
    if (job.check_task && contains(job.source, "zeros")) evaluation.weakness = "all zeros pass";
    return evaluation;
  };
  script({offer(kernel(1, "zeros();")), offer(kernel(1))});
  const SearchResult result = write();
  EXPECT_EQ(result.source, kernel(1));
  EXPECT_THAT(result.warnings, Contains(HasSubstr("Nothing has checked that it computes what you meant")));
}

TEST_F(FirstKernel, KeepsToTheCostLimitAndStoresARunThatFailed) {
  settings.max_cost_usd = 2.5;
  provider.worst_cost = 1;
  provider.answer = [](const llm::Prompt&, std::size_t turn, Stop) {
    return llm::Reply{.text = offer(kernel(static_cast<double>(turn), "wrong();")), .cost_usd = 1};
  };
  const SearchResult result = write();
  EXPECT_TRUE(result.baseline_rejected());
  EXPECT_EQ(result.stopped_by, StopReason::cost);
  EXPECT_EQ(result.cost_usd, 2);
  EXPECT_EQ(knowledge.run(result.run).status, RunStatus::failed);
}

TEST_F(FirstKernel, NothingIsPaidForWithoutAModelOrAWorkingReference) {
  EXPECT_THAT([&] { search(); }, testing::ThrowsMessage<InputError>(HasSubstr("pass --model")));
  script({offer(kernel(1))});
  evaluator.judge = [](const Job&, Stop) -> Evaluation { throw InputError("pass --run-python"); };
  EXPECT_THROW(write(), InputError);
  EXPECT_TRUE(provider.prompts.empty());
}

}  // namespace
}  // namespace warpsmith::search_test
