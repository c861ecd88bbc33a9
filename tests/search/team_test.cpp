#include <gmock/gmock.h>

#include <future>

#include "agents/roles/device_sheet.hpp"
#include "agents/search/recording.hpp"
#include "tests/search/fixture.hpp"

namespace warpsmith::team_test {
namespace {

using namespace search_fixture;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Agents : public Search {
 protected:
  [[nodiscard]] std::string roles_asked() const {
    std::string letters;
    for (const llm::Prompt& prompt : provider.prompts) letters += prompt.role.front();
    return letters;
  }
};

TEST_F(Agents, CallsGoOnlyWhereTheyTeach) {
  script({offer(kernel(3, "wrong();")), offer(kernel(4, "wrong();")), offer(kernel(2)), offer(kernel(1.5)),
          offer(kernel(2.1))});
  (void)search();
  EXPECT_EQ(roles_asked(), "pccvcvpcpc");
  EXPECT_THAT(provider.asked("coder").at(2).user, HasSubstr("The verifier's words."));
}

TEST_F(Agents, ASecondPlanWaitsAndCostsNoCall) {
  settings.max_candidates = 2;
  provider.answer = [](const llm::Prompt& prompt, std::size_t turn, Stop) {
    if (prompt.role == "planner")
      return llm::Reply{.text = "Technique: alpha\nFirst.\nTechnique: beta\nGain: 3\nSecond."};
    return llm::Reply{.text = offer(kernel(turn == 0 ? 0.5 : 1.05))};
  };
  const SearchResult result = search();
  EXPECT_EQ(roles_asked(), "pcc");
  EXPECT_THAT(provider.prompts[2].user, AllOf(HasSubstr("Second."), Not(HasSubstr("First."))));
  const PlanRecord plan = knowledge.plans(result.run).at(1);
  EXPECT_EQ(std::tie(plan.technique, plan.expected_gain, plan.result), std::tuple("beta", 3, 2));
}

TEST_F(Agents, SamplesAreIndependent) {
  settings.strategy = "sample";
  script({offer(kernel(2)), offer(kernel(9, "wrong();")), offer(kernel(3))});
  EXPECT_EQ(search().speedup.ratio, 3);
  EXPECT_EQ(roles_asked(), "ccc");
  EXPECT_EQ(provider.prompts[2].user, provider.prompts[0].user);
}

TEST_F(Agents, AnEditMendsTheRejectedFile) {
  script({offer(kernel(2, "wrong();")), "<<<<<<< SEARCH\nwrang();\n=======\n>>>>>>> REPLACE\n",
          "<<<<<<< SEARCH\nwrong();\n=======\n  right();\n>>>>>>> REPLACE\n"});
  EXPECT_EQ(search().source, kernel(2, "right();"));
  EXPECT_THAT(provider.asked("coder").at(2).user, HasSubstr("no line `wrang();`"));
}

TEST_F(Agents, ThePlannerSeesFasterAndSlowerFilesSideBySide) {
  script({offer(kernel(2)), offer(kernel(1.25, "folly();")), offer(kernel(3))});
  (void)search();
  EXPECT_THAT(provider.asked("planner").at(2).user,
              AllOf(HasSubstr("| 2.00× (modelled) | ~50"), HasSubstr("| 1.25× (modelled) | ~80"), HasSubstr("| #0 |"),
                    HasSubstr("+  folly();")));
}

TEST_F(Agents, AHintReachesEveryRole) {
  settings.hints = {"Try {{one}} <warp> a row"};
  script({offer(kernel(2))});
  (void)search();
  EXPECT_EQ(roles_asked(), "pcv");
  for (const llm::Prompt& prompt : provider.prompts) EXPECT_THAT(prompt.system, HasSubstr(settings.hints[0]));
  EXPECT_THAT(provider.prompts[0].user, HasSubstr(settings.hints[0]));
}

TEST(DeviceSheet, SaysWhatTheGpuLacks) {
  const auto lacks = [](const DeviceName& device) {
    const std::string sheet = agents::device_sheet(device);
    return sheet.substr(sheet.find("It lacks"));
  };
  EXPECT_THAT(lacks({"gpu", "Tesla T4", "sm_75"}), AllOf(HasSubstr("cp.async"), Not(HasSubstr("ldmatrix"))));
  EXPECT_THAT(lacks({"gpu", "H100", "sm_90a"}), Not(HasSubstr("wgmma")));
  EXPECT_THAT(lacks({"gpu", "B200", "sm_100a"}), AllOf(HasSubstr("wgmma"), Not(HasSubstr("tcgen05"))));
  EXPECT_THAT(lacks({"emulator", "B200", "sm_100a"}), HasSubstr("tcgen05"));
  EXPECT_THAT(agents::device_sheet({"emulator", "NVIDIA H100 SXM", "sm_90a"}), HasSubstr("132 SMs"));
  EXPECT_THAT(agents::device_sheet({"gpu", "Other", "sm_90a"}), AllOf(HasSubstr("228 KiB"), Not(HasSubstr(" SMs"))));
}

TEST_F(Agents, AWorkloadMadeSlowerIsAnnouncedToThePlannerAndTheUser) {
  script({offer(kernel(2)), offer(kernel(0.5))});
  evaluator.judge = [](const Job& job, Stop) {
    Evaluation evaluation = FakeEvaluator::by_words(job);
    evaluation.workloads.push_back(timed(value_in(job.source, "speed") == 2 ? 0.8 : 1).workloads[0]);
    evaluation.workloads[1].axes = evaluation.workloads[1].declared_axes = {{"n", 8}};
    return evaluation;
  };
  EXPECT_THAT(search().warnings,
              ElementsAre("The result is slower than the baseline at n=8: 0.80× its speed (modelled)."));
  EXPECT_THAT(provider.asked("planner").at(1).user, HasSubstr("0.80× at n=8, which is slower"));
}

TEST_F(Agents, APlateauEndsTheRunAndAGainPutsItOff) {
  settings.plateau = 2;
  script({offer(kernel(0.5)), offer(kernel(2)), offer(kernel(2.02)), offer(kernel(0.7)), offer(kernel(9))});
  const SearchResult result = search();
  EXPECT_EQ(result.stopped_by, StopReason::plateau);
  EXPECT_EQ(result.counts.proposals, 4);
}

TEST_F(Agents, WithNoPlateauAPlannerThatSeesNothingCannotLoopForEver) {
  settings.plateau = 0;
  settings.max_candidates = 3;
  provider.answer = [](const llm::Prompt&, std::size_t, Stop) { return llm::Reply{.text = "Technique: none"}; };
  EXPECT_EQ(search().stopped_by, StopReason::candidates);
}

TEST_F(Agents, AFileThatCompilesToAKnownProgramIsARepeat) {
  script({offer(kernel(2)), offer(kernel(2, "(void)0;"))});
  evaluator.judge = [](const Job& job, Stop) {
    const std::string program = std::to_string(value_in(job.source, "speed"));
    const bool is_known = std::ranges::count(job.known_programs, program) > 0;
    Evaluation evaluation = is_known ? rejected(Verdict::unsupported) : FakeEvaluator::by_words(job);
    evaluation.program_hash = program;
    return evaluation;
  };
  EXPECT_EQ(describe(search().counts), "1 timed, 1 repeated");
  EXPECT_EQ(events.back(), "#2 same compiled code as #1 (2.00× (modelled))");
}

TEST_F(Agents, ASlowEvaluationHoldsUpNoOtherPlan) {
  evaluator.slot_count = 2;
  script({offer(kernel(1.5, "slow();")), offer(kernel(2)), offer(kernel(3)), offer(kernel(4))});
  std::promise<void> last_judged;
  evaluator.judge = [&](const Job& job, Stop) {
    if (contains(job.source, "slow")) last_judged.get_future().wait();
    if (value_in(job.source, "speed") == 4 && !job.faithful) last_judged.set_value();
    return FakeEvaluator::by_words(job);
  };
  EXPECT_EQ(search().speedup.ratio, 4);
}

TEST_F(Agents, AnEarlierWinnerIsJudgedAgainAndBuiltOn) {
  script({offer(kernel(99))});
  (void)search();
  provider.prompts.clear();
  script({offer(kernel(5)), offer(kernel(6))});
  SearchResult result = search();
  EXPECT_EQ(result.source, kernel(99));
  EXPECT_EQ(std::pair(result.counts.recalled, result.counts.proposals), std::pair(1, 1));
  EXPECT_THAT(provider.prompts.at(0).user, HasSubstr("The file to improve: #1, 99.00×"));

  evaluator.judge = [](const Job& job, Stop) {
    return contains(job.source, "99") ? rejected(Verdict::race) : FakeEvaluator::by_words(job);
  };
  provider.answer = nullptr;
  EXPECT_FALSE(search().found_faster());
}

class Replay : public Search {
 protected:
  /// Two lanes and the tuner, so that the order of the recorded run is chance.
  Replay() {
    evaluator.slot_count = 2;
    evaluator.judge = [](const Job& job, Stop) {
      const double tuned = contains(job.source, "N = 4") ? 1.5 : 1;
      return contains(job.source, "wrong") ? rejected(Verdict::race) : timed(value_in(job.source, "speed") * tuned);
    };
    script({"Hm.", offer(kernel(2, "f(N);", "constexpr int N = 2;\n")), offer(kernel(9, "wrong();")),
            offer(kernel(1.5)), offer(kernel(2.5, "f(N);", "constexpr int N = 2;\n"))});
  }

  SearchResult replay(const agents::Recording& recording) {
    SearchRequest request = search_request();
    request.settings.max_candidates = 100;
    request.settings.plateau = 0;
    request.models = {{"replay/it", recording.provider()}};
    request.recording = &recording;
    return run_search(request);
  }
};

TEST_F(Replay, GivesTheSameResultWithNoModelAndLearnsNothingTwice) {
  const SearchResult first = search();
  ASSERT_EQ(first.speedup.ratio, 3.75);
  const Path file = folder.path() / "my run.json";
  agents::Recording(knowledge, first.run).save(file);
  write_file(file, "\xEF\xBB\xBF" + replace_all(read_file(file), "\n", "\r\n"));
  provider.prompts.clear();

  const SearchResult again = replay(agents::Recording(file));
  EXPECT_EQ(again.source, first.source);
  EXPECT_EQ(again.changes, first.changes);
  EXPECT_EQ(describe(again.counts), describe(first.counts));
  EXPECT_EQ(again.cost_usd, 0);
  EXPECT_THAT(again.warnings, ElementsAre());
  EXPECT_TRUE(provider.prompts.empty());
  EXPECT_TRUE(knowledge.lessons_learned(again.run).empty());
}

TEST_F(Replay, JudgesAnewAndSaysWhereItDeparts) {
  const RunId run = search().run;
  evaluator.judge = [](const Job& job, Stop) {
    return contains(job.source, "N = ") ? rejected(Verdict::wrong_result) : FakeEvaluator::by_words(job);
  };
  const SearchResult again = replay({knowledge, run});
  EXPECT_EQ(again.source, kernel(1.5));
  EXPECT_THAT(again.warnings, testing::Contains(HasSubstr("was correct: now it is rejected: wrong_result")));

  task.baseline.text = kernel(1, "other();");
  EXPECT_THAT([&] { replay({knowledge, run}); }, testing::ThrowsMessage<InputError>(HasSubstr("other code")));
}

TEST_F(Replay, RefusesADamagedFile) {
  const Path file = folder.path() / "run.json";
  agents::Recording(knowledge, search().run).save(file);
  const std::string whole = read_file(file);
  for (const std::string& text :
       {whole.substr(0, whole.size() / 2), std::string("[]"), std::string("{}"),
        replace_all(whole, "\"format\": 1", "\"format\": 2"), replace_all(whole, "\"parent\": 0", "\"parent\": 900")}) {
    write_file(file, text);
    EXPECT_THAT([&] { agents::Recording{file}; }, testing::ThrowsMessage<InputError>(HasSubstr("cannot be replayed")));
  }
}

}  // namespace
}  // namespace warpsmith::team_test
