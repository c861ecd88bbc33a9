#include <gmock/gmock.h>

#include "knowledge_base/experience.hpp"
#include "tests/search/fixture.hpp"

namespace warpsmith::adviser_test {
namespace {

using namespace search_fixture;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Advice : public Search {
 protected:
  /// A run whose coder writes `file`.
  SearchResult run_on(const std::string& name, const std::string& baseline, const std::string& file) {
    task.name = name;
    task.call = "run(" + std::to_string(name.size()) + ")";
    task.baseline.text = baseline;
    provider.prompts.clear();
    script({offer(file)});
    return search();
  }

  [[nodiscard]] std::string shown_to(std::string_view role) const { return provider.asked(role).at(0).user; }

  void use_architecture(const std::string& architecture) {
    evaluator.judge = [architecture](const Job& job, Stop) {
      Evaluation evaluation = FakeEvaluator::by_words(job);
      evaluation.device.architecture = architecture;
      return evaluation;
    };
  }
};

TEST_F(Advice, AFirstRunHasThePlaybookAlone) {
  run_on("softmax", kernel(1), kernel(2));
  EXPECT_THAT(shown_to("planner"), AllOf(HasSubstr("**keep the row on chip**. Sign: "), Not(HasSubstr("earlier run"))));
  EXPECT_THAT(shown_to("coder"), AllOf(HasSubstr("**vector loads**"), HasSubstr("reinterpret_cast<const float4*>")));
}

TEST_F(Advice, AWinnerIsAnExampleForItsKindAndKinAlone) {
  run_on("softmax", kernel(1), kernel(2, "the_trick();"));
  const auto example = AllOf(HasSubstr("`softmax` (normalization)"), HasSubstr(kernel(2, "the_trick();")));
  run_on("row_sum_", kernel(1, "a();"), kernel(0.5));
  EXPECT_THAT(shown_to("planner"), example);
  EXPECT_THAT(shown_to("coder"), example);
  run_on("sgemm", kernel(1, "b();"), kernel(0.5));
  EXPECT_THAT(shown_to("planner"), AllOf(Not(HasSubstr("`softmax`")), HasSubstr("+  the_trick();")));
}

TEST_F(Advice, NothingIsShownThatTheGpuCannotRun) {
  run_on("softmax", kernel(1), kernel(2, "asm(\"cp.async.wait_all;\");"));
  use_architecture("sm_75");
  EXPECT_EQ(run_on("softmax", kernel(1), kernel(0.5)).counts.recalled, 0);
  run_on("layernorm", kernel(1, "a();"), kernel(0.5));
  EXPECT_THAT(shown_to("planner") + shown_to("coder"), Not(HasSubstr("wait_all")));
  use_architecture("sm_80");
  run_on("layernorm", kernel(1, "a();"), kernel(0.5));
  EXPECT_THAT(shown_to("coder"), HasSubstr("wait_all"));
}

TEST_F(Advice, WithNoLessonsAskedForNoOtherTasksCodeReachesAModel) {
  run_on("softmax", kernel(1), kernel(2, "the_trick();"));
  settings.lessons = 0;
  run_on("layernorm", kernel(1, "a();"), kernel(9, "wrong();"));
  for (const llm::Prompt& prompt : provider.prompts) EXPECT_THAT(prompt.user, Not(HasSubstr("the_trick")));
}

TEST_F(Advice, AWinnerStartsARunOnAnEditedBaselineAndKeepsItsMain) {
  run_on("softmax", kernel(1), kernel(4, "the_trick();"));
  provider.answer = nullptr;
  task.baseline.text = kernel(1, "edited();") + main_function;
  const SearchResult result = search();
  EXPECT_EQ(result.source, kernel(4, "the_trick();") + main_function);
  EXPECT_TRUE(result.had_finish);
  EXPECT_EQ(knowledge.trials({}).size(), 1U) << "a starting point is no new evidence";
  EXPECT_EQ(list_changes(knowledge.winners({}, 1).at(0)), "vector loads");

  EXPECT_EQ(run_on("another call", kernel(1, "c();"), kernel(0.5)).counts.recalled, 0);
  settings.starting_points = 0;
  EXPECT_EQ(run_on("softmax", kernel(1), kernel(0.5)).counts.recalled, 0);
}

TEST_F(Advice, AFileThatFailsFinishIsAFailureAndNoWinner) {
  evaluator.judge = [](const Job& job, Stop) {
    return job.faithful ? rejected(Verdict::race) : FakeEvaluator::by_words(job);
  };
  run_on("softmax", kernel(1), kernel(2));
  EXPECT_EQ(describe_evidence(knowledge.lessons({}, 1).at(0)), "won 0 of 1 try, 1 rejected");
  EXPECT_TRUE(knowledge.winners({}, 1).empty());
}

}  // namespace
}  // namespace warpsmith::adviser_test
