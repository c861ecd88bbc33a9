#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "harness/base/random.hpp"
#include "tests/search/fixture.hpp"

namespace warpsmith::resume_test {
namespace {

using namespace search_fixture;
using testing::Contains;
using testing::HasSubstr;

class Resume : public Search {
 protected:
  SearchResult resume(const RunId& run) {
    stopper = {};
    SearchRequest request = search_request();
    request.resumed = run;
    return run_search(request, stopper.get_token());
  }

  /// Ctrl-C comes while the evaluator holds a file with these words, once.
  void interrupt_at(const std::string& words) {
    evaluator.judge = [this, words, is_due = true](const Job& job, Stop) mutable -> std::optional<Evaluation> {
      if (!contains(job.source, words) || !std::exchange(is_due, false)) return FakeEvaluator::by_words(job);
      stopper.request_stop();
      return std::nullopt;
    };
  }
};

TEST_F(Resume, APlanGoesOnFromItsPendingFileToItsRepair) {
  script({offer(kernel(9, "wrong();")), offer(kernel(2))});
  interrupt_at("wrong");
  const SearchResult first = search();
  EXPECT_EQ(knowledge.run(first.run).status, RunStatus::interrupted);

  const SearchResult result = resume(first.run);
  EXPECT_EQ(result.run, first.run);
  EXPECT_EQ(result.source, kernel(2));
  EXPECT_TRUE(result.had_finish);
  EXPECT_EQ(describe(result.counts), "1 timed, 1 rejected");
  EXPECT_EQ(provider.asked("planner").size(), 1U);
  EXPECT_EQ(provider.asked("coder").size(), 2U);
  EXPECT_EQ(knowledge.candidates(result.run).at(2).origin, Origin::repair);
  EXPECT_EQ(knowledge.runs().size(), 1U);
}

TEST_F(Resume, AFinishedRunDoesNothingUnlessALimitIsRaised) {
  script({offer(kernel(2)), offer(kernel(3))});
  settings.max_candidates = 1;
  const RunId run = search().run;
  const std::size_t work = evaluator.jobs.size() + provider.prompts.size();
  EXPECT_EQ(resume(run).source, kernel(2));
  EXPECT_EQ(evaluator.jobs.size() + provider.prompts.size(), work);
  settings.max_candidates = 2;
  EXPECT_EQ(resume(run).source, kernel(3));
}

TEST_F(Resume, AnOutageCostsNoProposalAndNoSecondPlan) {
  script({offer(kernel(2))});
  const auto healthy = provider.answer;
  provider.answer = [&](const llm::Prompt& prompt, std::size_t turn, Stop stop) {
    if (prompt.role == "coder") throw EnvironmentError("down");
    return healthy(prompt, turn, stop);
  };
  const SearchResult first = search();
  EXPECT_EQ(first.stopped_by, StopReason::provider_failed);
  provider.answer = healthy;
  EXPECT_EQ(resume(first.run).source, kernel(2));
  EXPECT_EQ(provider.asked("planner").size(), 1U);
}

TEST_F(Resume, ARefusalStillStands) {
  provider.answer = [](const llm::Prompt&, std::size_t, Stop) { return llm::Reply{llm::Outcome::refused, "cyber"}; };
  const SearchResult result = resume(search().run);
  EXPECT_EQ(provider.prompts.size(), 1U);
  EXPECT_THAT(result.warnings, Contains(HasSubstr("refused")));
}

TEST_F(Resume, TimeAndMoneyThatWereUsedStayUsed) {
  provider.worst_cost = 1;
  provider.answer = [](const llm::Prompt&, std::size_t turn, Stop) {
    return llm::Reply{.text = offer(kernel(2.0 + static_cast<double>(turn))), .cost_usd = 1};
  };
  settings.max_cost_usd = 3;
  const RunId run = search().run;
  EXPECT_EQ(resume(run).cost_usd, 3);
  EXPECT_EQ(provider.prompts.size(), 3U);

  knowledge.save_time(run, {.used_seconds = 100});
  settings.max_cost_usd = 10;
  settings.max_time = Seconds(100);
  EXPECT_EQ(resume(run).stopped_by, StopReason::time);
  EXPECT_EQ(provider.prompts.size(), 3U);
}

TEST_F(Resume, APausedRunHasFinishOnlyOnceItIsResumed) {
  script({offer(kernel(2))});
  SearchRequest request = search_request();
  request.pauses = true;
  const SearchResult paused = run_search(request);
  EXPECT_FALSE(paused.had_finish);
  EXPECT_EQ(knowledge.run(paused.run).status, RunStatus::paused);
  EXPECT_TRUE(resume(paused.run).had_finish);
}

TEST_F(Resume, ARunIsInOnePairOfHandsAndOnOneDevice) {
  script({offer(kernel(2)), offer(kernel(3))});
  settings.max_candidates = 1;
  const RunId run = search().run;
  settings.max_candidates = 2;
  {
    const Descriptor claim = knowledge.claim_run(run);
    EXPECT_THAT([&] { resume(run); }, testing::ThrowsMessage<EnvironmentError>(HasSubstr("still running")));
  }
  evaluator.judge = [](const Job&, Stop) {
    Evaluation evaluation = timed(3);
    evaluation.device.kind = "gpu";
    return evaluation;
  };
  EXPECT_THAT([&] { resume(run); }, testing::ThrowsMessage<EnvironmentError>(HasSubstr("another device")));
}

TEST_F(Resume, ALongRunFindsItsEarlyFilesAgain) {
  std::vector<std::string> replies{offer(kernel(0.5)), offer(kernel(50))};
  for (int i = 0; i < 420; ++i) replies.push_back(offer(kernel(2 + i * 0.01)));
  replies.push_back(replies.front());
  script(replies);
  settings.strategy = "sample";
  settings.plateau = 0;
  const SearchResult result = search();
  EXPECT_EQ(result.source, kernel(50));
  EXPECT_THAT(events.back(), HasSubstr("same code as #1 (0.50×"));
}

/// One run, whose every process is a child that may die.
class Lives : public SearchListener {
 public:
  static constexpr int proposals = 120;
  static constexpr double worst_usd = 1.0 / 16;

  /// `prepare` runs in the child first. Gives its status, as `waitpid` does.
  int live(const std::function<void()>& prepare) {
    const pid_t child = fork();
    if (child == 0) {
      try {
        prepare();
        search();
      } catch (const EnvironmentError&) {
        _exit(3);
      }
      _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    return status;
  }

  /// Death comes a moment after one of the run's events, and so may fall anywhere, in a transaction too.
  void die_after(int events, int microseconds) {
    events_left_ = events;
    delay_ = std::chrono::microseconds(microseconds);
  }

  [[nodiscard]] Path database() const { return folder_.path() / "knowledge.sqlite"; }
  [[nodiscard]] std::size_t calls_sent() const { return std::filesystem::file_size(folder_.path() / "bill"); }

  void expect_nothing_lost_or_paid_twice() const {
    const KnowledgeBase knowledge(database());
    ASSERT_EQ(knowledge.runs().size(), 1U);
    const RunRecord run = knowledge.runs()[0];
    ASSERT_EQ(run.status, RunStatus::finished);
    const std::vector<Candidate> candidates = knowledge.candidates(run.id);
    const std::vector<ModelCall> calls = knowledge.model_calls(run.id);
    EXPECT_EQ(count_candidates(candidates).proposals, proposals);
    EXPECT_EQ(count_candidates(candidates).pending, 0);
    EXPECT_TRUE(run.result->had_finish);

    std::vector<std::string> offered;
    std::set<std::tuple<int, std::string, int>> questions;
    for (const ModelCall& call : calls) {
      if (!call.was_answered()) continue;
      EXPECT_TRUE(questions.emplace(call.plan_number, call.role, call.about).second) << call.role << call.plan_number;
      if (call.role == "coder") offered.push_back(call.reply);
    }
    std::vector<std::string> kept;
    double fastest = 1;
    for (const Candidate& candidate : std::span(candidates).subspan(1)) {
      kept.push_back(offer(candidate.source));
      fastest = std::max(fastest, candidate.speedup().value_or(Speedup{}).ratio);
    }
    std::ranges::sort(offered);
    std::ranges::sort(kept);
    EXPECT_EQ(kept, offered);
    EXPECT_NEAR(run.result->speedup.ratio, fastest, fastest * 0.005);
    EXPECT_GE(calls.size(), calls_sent());
    const auto cut = std::ranges::count(calls, "cut", &ModelCall::outcome);
    EXPECT_EQ(knowledge.call_totals(run.id).charged_usd, *run.result->cost_usd + static_cast<double>(cut) * worst_usd);
  }

  void progressed(const SearchProgress& /*progress*/) override { tick(); }

 private:
  void tick() {
    if (--events_left_ != 0) return;
    std::thread([delay = delay_] {
      std::this_thread::sleep_for(delay);
      kill(getpid(), SIGKILL);
    }).detach();
  }

  void search() {
    const Descriptor bill(open((folder_.path() / "bill").c_str(), O_WRONLY | O_APPEND | O_CREAT, 0600));
    std::mutex mutex;
    FakeProvider provider;
    provider.worst_cost = worst_usd;
    provider.answer = [&](const llm::Prompt& prompt, std::size_t, Stop) {
      const std::scoped_lock lock(mutex);
      static_cast<void>(write(bill.number(), "$", 1));
      const auto serial = static_cast<int>(calls_sent());
      tick();
      const std::string file = kernel(1 + serial * 0.02, serial % 3 == 0 ? "wrong();" : "");
      return llm::Reply{.text = prompt.role == "coder" ? offer(file) : "Technique: tiling", .cost_usd = worst_usd / 4};
    };
    FakeEvaluator evaluator;
    evaluator.slot_count = 2;
    KnowledgeBase knowledge(database());
    const Task task{.name = "toy", .baseline = {"toy.cu", kernel(1)}, .call = "run()"};
    SearchRequest request{task, evaluator, knowledge, default_search_settings(), 1, {seat_of(provider)}, "", this};
    request.settings.max_candidates = proposals;
    request.settings.max_tunings = request.settings.plateau = 0;
    request.allow_unconfined = true;
    for (const RunRecord& run : knowledge.runs()) request.resumed = run.id;
    static_cast<void>(run_search(request));
  }

  TemporaryFolder folder_;
  std::atomic<int> events_left_ = -1;
  std::chrono::microseconds delay_{};
};

TEST(Killed, AtAHundredSeededPointsARunLosesNothingAndPaysNothingTwice) {
  Random random(1);
  for (int kills = 0; kills < 100;) {
    Lives lives;
    while (true) {
      const auto events = static_cast<int>(2 + random.below(12));
      const auto delay = static_cast<int>(random.below(2000));
      const int status = lives.live([&] { lives.die_after(kills < 100 ? events : -1, delay); });
      if (status == 0) break;
      ASSERT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) << status;
      ++kills;
      for (const RunRecord& run : KnowledgeBase(lives.database()).runs()) EXPECT_NE(run.status, RunStatus::running);
    }
    lives.expect_nothing_lost_or_paid_twice();
  }
}

TEST(Killed, AFullDiskEndsARunThatCanBeResumed) {
  Lives lives;
  for (const rlim_t kilobytes : {400, 700, 1100}) {
    const int status = lives.live([&] {
      std::signal(SIGXFSZ, SIG_IGN);
      const rlimit limit{kilobytes << 10U, kilobytes << 10U};
      setrlimit(RLIMIT_FSIZE, &limit);
    });
    EXPECT_EQ(WEXITSTATUS(status), 3);
  }
  ASSERT_EQ(lives.live([] {}), 0);
  lives.expect_nothing_lost_or_paid_twice();
}

}  // namespace
}  // namespace warpsmith::resume_test
