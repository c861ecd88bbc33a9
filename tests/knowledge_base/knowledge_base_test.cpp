#include "knowledge_base/knowledge_base.hpp"

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/base/error.hpp"
#include "knowledge_base/diff.hpp"

namespace warpsmith::knowledge_base_test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

const Situation here{"sm_90a", "softmax", "f32", "memory", "modelled"};

class KnowledgeBaseTest : public testing::Test {
 protected:
  [[nodiscard]] Path file() const { return folder_.path() / "dépôt 1" / "knowledge.sqlite"; }

  /// In a run of its own, which it returns.
  static RunId add_trial(KnowledgeBase& knowledge, Trial trial) {
    trial.run = knowledge.start_run({.task_name = "t"});
    knowledge.save_candidate(trial.run, {});
    knowledge.add_trial(trial);
    return trial.run;
  }

  static std::vector<Lesson> recall(KnowledgeBase& knowledge, const Situation& situation = here, int limit = 9,
                                    LessonKind kind = LessonKind::speed) {
    return knowledge.recall(knowledge.start_run({.task_name = "t"}), kind, situation, limit);
  }

 private:
  TemporaryFolder folder_;
};

TEST_F(KnowledgeBaseTest, KeepsARunByteForByte) {
  const std::string awkward = "\xEF\xBB\xBF// caf\xE9'); DROP TABLE runs; --\r\n\0end"s;
  RunId id;
  {
    KnowledgeBase knowledge(file());
    id = knowledge.start_run({.task_name = "soft max", .seed = ~std::uint64_t{0}, .device = {"gpu", "H100", "sm_90a"}});
    knowledge.save_candidate(id, {.source = awkward});
    Candidate child{.number = 1, .parent = 0, .origin = Origin::coder, .plan = awkward};
    knowledge.save_candidate(id, child);
    child.state = CandidateState::judged;
    child.evaluation = Evaluation{.workloads = {{.time = Modelled{5}}}, .speedup = Speedup{2, 1.9, 2.1}};
    child.finish = Evaluation{.finding = Finding{Verdict::race, "two writers", 7}};
    knowledge.save_candidate(id, child);
    knowledge.add_model_call(id, {.role = "coder", .outcome = "done", .reply = awkward, .output_tokens = 12});
    EXPECT_FALSE(knowledge.run(id).result);
    knowledge.end_run(id, RunStatus::interrupted,
                      {.best = 1, .speedup = {2, 1.9, 2.1}, .stopped_by = StopReason::cost, .warnings = {"w"}});
  }
  const KnowledgeBase knowledge(file());
  const RunRecord run = knowledge.run("soft max-1");
  EXPECT_EQ(run.seed, ~std::uint64_t{0});
  EXPECT_EQ(run.device.architecture, "sm_90a");
  EXPECT_EQ(run.status, RunStatus::interrupted);
  EXPECT_THAT(run.ended_at, testing::MatchesRegex("20..-..-..T..:..:..Z"));
  EXPECT_EQ(run.result->stopped_by, StopReason::cost);
  EXPECT_EQ(run.result->speedup.low, 1.9);
  EXPECT_FALSE(run.result->cost_usd);

  const std::vector<Candidate> candidates = knowledge.candidates(id);
  ASSERT_EQ(candidates.size(), 2U);
  EXPECT_EQ(candidates[0].source, awkward);
  EXPECT_FALSE(candidates[0].parent);
  EXPECT_EQ(candidates[1].parent, 0);
  EXPECT_EQ(describe_outcome(candidates[1]), "2.00× (modelled)");
  EXPECT_EQ(describe_outcome(*candidates[1].finish), "rejected: race, line 7");

  const ModelCall call = knowledge.model_calls(id).at(0);
  EXPECT_EQ(call.reply, awkward);
  EXPECT_EQ(call.output_tokens, 12);
  EXPECT_FALSE(call.cost_usd);
  EXPECT_THROW((void)knowledge.run("nothing"), InputError);
}

TEST_F(KnowledgeBaseTest, SumsTrialsAndKeepsTheBestDiff) {
  KnowledgeBase knowledge(file());
  add_trial(knowledge, {.situation = here, .technique = "Vector loads", .won = true, .gain = 2, .diff = "two"});
  const RunId best =
      add_trial(knowledge, {.situation = here, .technique = "vector LOADS", .won = true, .gain = 8, .diff = "eight"});
  add_trial(knowledge, {.situation = here, .technique = "vector loads", .diff = "rejected"});
  knowledge.add_advice(best, 0, LessonKind::speed, "align first");

  const Lesson lesson = recall(knowledge).at(0);
  EXPECT_EQ(describe_evidence(lesson), "won 2 of 3 tries, mean 4.00× (modelled), 1 rejected");
  EXPECT_EQ(lesson.diff, "eight");
  EXPECT_EQ(lesson.advice, "align first");

  knowledge.withdraw_trials(best, 0);
  EXPECT_EQ(describe_evidence(recall(knowledge).at(0)), "won 1 of 3 tries, mean 2.00× (modelled), 2 rejected");
  EXPECT_EQ(recall(knowledge).at(0).diff, "two");
}

TEST_F(KnowledgeBaseTest, NeverMixesMeasuredAndModelled) {
  KnowledgeBase knowledge(file());
  Situation on_gpu = here;
  on_gpu.basis = "measured";
  add_trial(knowledge, {.situation = here, .technique = "tiling", .won = true, .gain = 4});
  EXPECT_TRUE(recall(knowledge, on_gpu).empty());
  add_trial(knowledge, {.situation = on_gpu, .technique = "tiling", .gain = 0.5, .diff = "a loser's"});
  EXPECT_EQ(describe_evidence(recall(knowledge).at(0)), "won 1 of 1 try, mean 4.00× (modelled)");
  EXPECT_EQ(describe_evidence(recall(knowledge, on_gpu).at(0)), "won 0 of 1 try, mean 0.50× (measured)");
  EXPECT_EQ(recall(knowledge, on_gpu).at(0).diff, "");
}

TEST_F(KnowledgeBaseTest, RecallsWhatFitsAndWinsFirst) {
  KnowledgeBase knowledge(file());
  const Situation elsewhere{"sm_80", "gemm", "f32", "compute", "modelled"};
  add_trial(knowledge, {.situation = here, .technique = "fits", .won = true, .gain = 1.5});
  for (int i = 0; i < 3; ++i) add_trial(knowledge, {.situation = here, .technique = "loses", .gain = 0.9});
  add_trial(knowledge, {.situation = elsewhere, .technique = "far", .won = true, .gain = 1.5});
  const auto named = [](const char* name) { return testing::Field(&Lesson::technique, name); };
  EXPECT_THAT(recall(knowledge), ElementsAre(named("fits"), named("far"), named("loses")));
  EXPECT_THAT(recall(knowledge, elsewhere, 1), ElementsAre(named("far")));
  EXPECT_THAT(knowledge.lessons_recalled(knowledge.runs().front().id), ElementsAre(named("far")));

  Situation racing = here;
  racing.bottleneck = "race";
  add_trial(knowledge, {.kind = LessonKind::repair, .situation = racing, .technique = "mended", .won = true});
  add_trial(knowledge, {.kind = LessonKind::repair, .situation = racing, .technique = "not mended"});
  EXPECT_THAT(recall(knowledge, racing, 9, LessonKind::repair), ElementsAre(named("mended")));
  EXPECT_TRUE(recall(knowledge, here, 9, LessonKind::repair).empty());
}

TEST_F(KnowledgeBaseTest, SeveralProcessesMakeAndWriteItAtOnce) {
  std::vector<pid_t> writers(4);
  for (pid_t& writer : writers) {
    if ((writer = fork()) != 0) continue;
    try {
      KnowledgeBase knowledge(file());
      for (int i = 0; i < 10; ++i)
        add_trial(knowledge, {.situation = here, .technique = "shared", .won = true, .gain = 2});
    } catch (const std::exception& error) {
      std::cerr << error.what() << '\n';
      _exit(1);
    }
    _exit(0);
  }
  for (const pid_t writer : writers) {
    int status = -1;
    waitpid(writer, &status, 0);
    EXPECT_EQ(status, 0);
  }
  KnowledgeBase knowledge(file());
  EXPECT_EQ(knowledge.runs().size(), 40U);
  EXPECT_EQ(recall(knowledge).at(0).wins, 40);
}

TEST_F(KnowledgeBaseTest, SumsCallsAndListsThemWithoutPrompts) {
  KnowledgeBase knowledge(file());
  const RunId run = knowledge.start_run({.task_name = "t"});
  EXPECT_EQ(knowledge.call_totals(run).cost_usd, 0);
  knowledge.add_model_call(run, {.user_prompt = "u", .outcome = "done", .reply = "r", .cost_usd = 1, .charged_usd = 1});
  knowledge.add_model_call(run, {.outcome = "truncated", .cost_usd = 2, .plan_number = 1, .charged_usd = 2});
  EXPECT_FALSE(knowledge.call_totals(run).has_cut_call);
  knowledge.add_model_call(run, {.outcome = "cut", .charged_usd = 4});
  const CallTotals totals = knowledge.call_totals(run);
  EXPECT_THAT(totals, testing::FieldsAre(3, 1, 3.0, 7.0, true));
  ASSERT_EQ(knowledge.answered_calls(run, 0).size(), 1U);
  EXPECT_EQ(knowledge.answered_calls(run, 0)[0].reply, "r");
  EXPECT_EQ(knowledge.calls_with_outcome(run, "done").at(0).user_prompt, "");
  knowledge.add_model_call(run, {.outcome = "done"});
  EXPECT_EQ(knowledge.call_totals(run).cost_usd, std::nullopt);
}

TEST_F(KnowledgeBaseTest, ATransactionTakesBackTheWritesInsideIt) {
  KnowledgeBase knowledge(file());
  const RunId run = knowledge.start_run({.task_name = "t"});
  const auto writes = [&] {
    knowledge.save_candidate(run, {});
    knowledge.save_candidate("no such run", {});
  };
  EXPECT_THROW(knowledge.transaction(writes), EnvironmentError);
  EXPECT_TRUE(knowledge.candidates(run).empty());
}

TEST(Diff, NumbersHunksAndIgnoresLineEnds) {
  EXPECT_EQ(unified_diff("\xEF\xBB\xBF"
                         "a\r\nb\r\n",
                         "a\nb\n"),
            "");
  EXPECT_EQ(unified_diff("", "a\n"), "@@ -0,0 +1,1 @@\n+a\n");
  EXPECT_EQ(unified_diff("x\ny\n1\n2\n3\n4\n5\n6\n7\n8\n", "1\n2\n3\n4\n5\n6\n7\neight\n"),
            "@@ -1,5 +1,3 @@\n-x\n-y\n 1\n 2\n 3\n@@ -7,4 +5,4 @@\n 5\n 6\n 7\n-8\n+eight\n");
}

TEST(Diff, AbridgesWhatIsRemovedFirst) {
  const std::string diff = unified_diff("old 1\nold 2\nold 3\nold 4\nold 5\nold 6\n", "new 1\nnew 2\n");
  EXPECT_EQ(abridged_diff(diff, 999), diff);
  EXPECT_EQ(abridged_diff(diff, 60), "@@ -1,6 +1,2 @@\n-old 1\n-old 2\n-…\n+new 1\n+new 2\n");
  EXPECT_THAT(abridged_diff(diff, 45), testing::EndsWith("+new 1\n… and 1 more lines\n"));
}

}  // namespace
}  // namespace warpsmith::knowledge_base_test
