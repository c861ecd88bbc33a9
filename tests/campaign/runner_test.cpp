#include "src/campaign/runner.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <cmath>

#include "agents/llm/purse.hpp"
#include "src/campaign/outcome.hpp"
#include "tests/search/fixture.hpp"

namespace warpsmith::campaign::runner_test {
namespace {

using namespace search_fixture;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// Tasks are known by their names: a "wrong" one has a bad baseline, a "missing" one no file, and a "stuck" one never
/// gains.
class Campaign : public testing::Test, public Workshop {
 public:
  Campaign() {
    record = new_campaign(folder.path() / "night.toml");
    provider.worst_cost = 1;
    provider.answer = [this](const llm::Prompt& prompt, std::size_t turn, Stop) {
      if (on_call) on_call(prompt);
      const double speed =
          contains(prompt.user, "stuck") ? 0.5 - 0.001 * static_cast<double>(turn) : 1.5 * std::pow(1.03, turn);
      return llm::Reply{.text = offer(kernel(speed)), .cost_usd = 1};
    };
  }

  Outcome run(const std::string& text, int lanes = 1) {
    plan = read_plan("strategy = 'sample'\nmin_candidates = 2\nturn_candidates = 2\nmax_tunings = 0\n" + text,
                     "night.toml", default_search_settings(), {});
    purse = std::make_shared<llm::Purse>(plan.search.max_cost_usd, charged_usd(record, knowledge));
    stopper = {};
    run_campaign(plan, record, knowledge, *this, {lanes}, stopper.get_token());
    return outcome_of(find_campaign(record.id).value(), knowledge);
  }

  static const TaskOutcome& task_in(const Outcome& outcome, const std::string& name) {
    return *std::ranges::find_if(outcome.tasks, [&](const TaskOutcome& each) { return each.task.name == name; });
  }

  Loaded load(std::size_t task, const RunId& /*run*/) override {
    const std::string& name = plan.tasks[task].name;
    if (name == "missing") throw InputError("there is no <such> file");
    return {{}, {.name = name, .baseline = {"toy.cu", kernel(1, name + "();")}, .call = "run()"}};
  }
  std::unique_ptr<Evaluator> evaluator(std::size_t /*task*/, const Loaded& /*loaded*/) override {
    auto made = std::make_unique<FakeEvaluator>();
    made->judge = [](const Job& job, Stop) {
      Evaluation evaluation = FakeEvaluator::by_words(job);
      for (WorkloadProfile& workload : evaluation.workloads)
        workload.kernels = {{contains(job.source, "heavy") ? "heavy_kernel<4>" : "k"}};
      return evaluation;
    };
    return made;
  }
  std::vector<llm::Seat> seats() override {
    llm::Seat seat = seat_of(provider);
    seat.purse = purse;
    return {seat};
  }
  double try_keys(const std::stop_token& /*stop*/) override {
    ++key_checks;
    return 0;
  }
  void complete(std::size_t /*task*/, SearchRequest& request) override { request.allow_unconfined = true; }
  Path deliver(std::size_t task, const SearchResult& /*result*/) override { return plan.tasks[task].name + ".cu"; }
  void tell(const std::string& /*news*/) override {}

  TemporaryFolder folder;
  KnowledgeBase knowledge{folder.path() / "knowledge.sqlite"};
  Plan plan;
  Record record;
  FakeProvider provider;
  std::shared_ptr<llm::Purse> purse;
  std::function<void(const llm::Prompt&)> on_call;
  std::stop_source stopper;
  int key_checks = 0;
};

TEST_F(Campaign, EachTaskGetsItsMinimumAndTheRestGoesByWeightAndHeadroom) {
  const Outcome outcome = run("max_cost = 12\ntasks = [{task = 'light', weight = 0.01}, {task = 'heavy', weight = 5}]");
  EXPECT_EQ(outcome.cost_usd, 12);
  EXPECT_EQ(outcome.record.stopped_by, "cost");
  EXPECT_EQ(task_in(outcome, "light").standing.counts.proposals, 2);
  EXPECT_EQ(task_in(outcome, "heavy").standing.counts.proposals, 10);
  for (const TaskOutcome& each : outcome.tasks) {
    EXPECT_TRUE(each.result.value().had_finish);
    EXPECT_EQ(each.result->stopped_by, StopReason::cost);
    EXPECT_EQ(each.task.output, each.task.name + ".cu");
  }
}

TEST_F(Campaign, ItMovesOnAtAPlateau) {
  const Outcome outcome = run("max_cost = 16\nplateau = 4\ntasks = [{task = 'stuck', weight = 100}, 'other']");
  EXPECT_EQ(task_in(outcome, "stuck").task.stopped_by, "plateau");
  EXPECT_EQ(task_in(outcome, "stuck").standing.counts.proposals, 4);
  EXPECT_EQ(task_in(outcome, "other").standing.counts.proposals, 12);
}

TEST_F(Campaign, LanesNeverPassTheCostLimitTogether) {
  const Outcome outcome = run("max_cost = 9.5\ntasks = ['a', 'b', 'c', 'd']", 4);
  EXPECT_EQ(provider.prompts.size(), 9U);
  EXPECT_EQ(outcome.cost_usd, 9);
}

TEST_F(Campaign, NothingIsSpentUntilEveryTaskIsSound) {
  Outcome outcome = run("max_cost = 4\ntasks = ['good', 'wrong']");
  EXPECT_EQ(outcome.record.status, "failed");
  EXPECT_THAT(outcome.tasks.at(0).task.problem, HasSubstr("y[3] is off"));
  EXPECT_EQ(provider.prompts.size() + key_checks, 0U);

  outcome = run("max_cost = 4\nskip_broken = true\ntasks = ['good', 'wrong', 'missing']");
  EXPECT_EQ(key_checks, 1);
  EXPECT_EQ(headline_of(outcome), "1 of 3 tasks faster, 2 failed");
  write_page(outcome, knowledge);
  const std::string page = read_file(page_file(record.id));
  EXPECT_LT(page.find("&lt;such&gt;"), page.find("good.cu"));
  EXPECT_THAT(page, testing::AllOf(HasSubstr("the money ran out"), HasSubstr("+  float speed"), HasSubstr("modelled"),
                                   Not(HasSubstr("<such>"))));
  EXPECT_THAT(page, HasSubstr("; the error is "));
  EXPECT_THAT(page, Not(HasSubstr("\n<table"))) << "a table must scroll by itself on a phone";
}

TEST_F(Campaign, ResumedAfterEveryCallItSpendsItsBudgetOnce) {
  on_call = [&](const llm::Prompt&) { stopper.request_stop(); };
  int lives = 1;
  while (run("max_cost = 6\ntasks = ['a', 'b']").record.status == "interrupted") ASSERT_LT(++lives, 20);
  EXPECT_EQ(lives, 7);
  EXPECT_EQ(provider.prompts.size(), 6U);
  EXPECT_EQ(knowledge.runs().size(), 2U);

  // A task that leaves the file takes none of its cost with it.
  on_call = nullptr;
  const Outcome outcome = run("max_cost = 8\ntasks = ['a', 'c']");
  EXPECT_EQ(provider.prompts.size(), 8U);
  EXPECT_EQ(outcome.cost_usd, 8);
}

TEST_F(Campaign, ItSitsOutAnOutageButNotForEver) {
  std::atomic<int> failures_left = 3;
  on_call = [&](const llm::Prompt&) {
    if (failures_left-- > 0) throw EnvironmentError("503");
  };
  const std::string file = "outage_wait = '1ms'\ntasks = ['a']\n";
  EXPECT_EQ(run(file + "max_candidates = 2").tasks.at(0).standing.counts.timed, 2);
  failures_left = 1000;
  const Outcome outcome = run(file + "max_candidates = 4");
  EXPECT_EQ(outcome.record.stopped_by, "provider_failed");
  EXPECT_THAT(outcome.record.warnings, ElementsAre(HasSubstr("503")));
  EXPECT_TRUE(outcome.tasks.at(0).result.value().had_finish);
}

TEST_F(Campaign, AStopFromElsewhereAndTheClockBothLeaveRoomForFinish) {
  const auto quick = provider.answer;
  provider.answer = [&](const llm::Prompt& prompt, std::size_t turn, Stop stop) -> std::optional<llm::Reply> {
    if (turn == 1) request_stop(record.id, StopRequest::after_finish);
    return turn % 2 == 0 ? quick(prompt, turn, stop) : hang_until(stop);
  };
  Outcome outcome = run("tasks = ['a']");
  EXPECT_EQ(outcome.record.stopped_by, "stopped");
  EXPECT_TRUE(outcome.tasks.at(0).result.value().had_finish);

  outcome = run(fmt::format("max_time = {}\ntasks = ['a']", record.used_seconds + 6));
  EXPECT_EQ(outcome.record.stopped_by, "time");
  EXPECT_TRUE(outcome.tasks.at(0).result.value().had_finish);
}

TEST_F(Campaign, AProfileGivesTheWeightsAndTheGainOfTheWhole) {
  write_file(folder.path() / "trace.json", R"json({"traceEvents": [
    {"cat": "kernel", "name": "void ns::heavy_kernel<4>(float*)", "dur": 60, "args": {"grid": [1]}},
    {"cat": "kernel", "name": "cutlass_gemm", "dur": 40}, {"cat": "cpu_op", "name": "k", "dur": 900}]})json");
  const Outcome outcome = run(
      fmt::format("max_cost = 6\nweights = '{}'\ntasks = ['light', 'heavy']", (folder.path() / "trace.json").string()));
  const TaskOutcome& heavy = outcome.tasks.at(0);
  EXPECT_EQ(heavy.task.share, 0.6);
  EXPECT_EQ(heavy.standing.counts.proposals, 4);
  EXPECT_DOUBLE_EQ(outcome.projections.at(0).speedup, 1 / (0.4 + 0.6 / heavy.speedup()));
  EXPECT_EQ(outcome.record.other_kernels.at(0).first, "cutlass_gemm");
  EXPECT_THAT(outcome.record.warnings, ElementsAre(HasSubstr("No kernel of light")));
}

TEST_F(Campaign, OneProcessHasItAndADeadOneShows) {
  save(record);
  EXPECT_EQ(find_campaign(record.file).value().status, "killed");
  const Descriptor claim = claim_campaign(record.file);
  EXPECT_EQ(find_campaign(record.id).value().status, "running");
  EXPECT_THROW((void)claim_campaign(record.file), EnvironmentError);
}

}  // namespace
}  // namespace warpsmith::campaign::runner_test
