#include "src/score/scorer.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <future>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "src/score/totals.hpp"
#include "tests/score/boards.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::score::scorer_test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

/// Does what the words in a file say: "gain 2", "race", "hang" and so on.
class Reader : public Evaluator {
 public:
  explicit Reader(std::vector<Axes> also_timed) : also_timed_(std::move(also_timed)) {}

  std::optional<Evaluation> evaluate(const Job& job, std::stop_token /*stop*/) override {
    if (contains(job.source, "stop")) return std::nullopt;
    if (contains(job.source, "crash")) throw EnvironmentError("the worker did not start");
    if (contains(job.source, "race")) return Evaluation{.finding = Finding{Verdict::race, "two threads meet", 1}};
    if (contains(job.source, "hang")) return Evaluation{.finding = Finding{Verdict::timeout, "no verdict"}};
    const std::size_t at = job.source.find("gain ");
    const double gain = at == std::string::npos ? 1 : std::stod(job.source.substr(at + 5));
    WorkloadProfile workload{
        .axes = {{"n", 65536}}, .time = Modelled{100 / gain}, .baseline_time = Modelled{100}, .speed_of_light_us = 10};
    if (job.rivals) workload.rivals = {{"slow", {}, {4 * gain, 3 * gain}}, {"fast", {}, {gain / 4, gain / 5}}};
    Evaluation evaluation{.weakness = contains(job.source, "weak") ? "zeros pass" : "",
                          .workloads = {workload},
                          .speedup = Speedup{gain, gain / 1.2, gain * 1.2}};
    for (const Axes& axes : also_timed_) {
      if (axes != workload.axes) evaluation.workloads.push_back({.axes = axes, .weight = 0, .time = Modelled{1}});
    }
    return evaluation;
  }

  [[nodiscard]] int slots() const override { return 1; }

 private:
  std::vector<Axes> also_timed_;
};

class Scoring : public testing::Test {
 public:
  Scoring() {
    request.evaluator_for = [this](auto&, auto&, auto&, const PoolOptions& options) {
      ++judged;
      return std::make_unique<Reader>(options.also_timed);
    };
    request.may_run_rivals = [](const Task&) { return true; };
    request.save_case = [](auto&...) {};
    request.judged = [](auto&&...) {};
  }

  void add(const std::string& path, const std::string& kernel = "", const std::string& more = "") const {
    write_file(tasks / path / "task.toml", more + scale_definition);
    write_file(tasks / path / "kernel.cu", scale_kernel + kernel);
    write_file(tasks / path / "reference.cu", scale_reference);
  }

  void solve(const std::string& name, const std::string& solution, const std::string& more = "") const {
    add(name, "", more);
    write_file(solutions / (name + ".cu"), solution);
  }

  [[nodiscard]] std::vector<TaskScore> score() const {
    std::vector<CorpusTask> corpus = find_corpus(tasks);
    if (fs::exists(solutions)) (void)match_solutions(corpus, solutions);
    return Scorer(request).score(corpus, {});
  }

  int judged_in_scoring() {
    judged = 0;
    (void)score();
    return judged;
  }

  template <class Task>
  static std::vector<std::string> paths_of(const std::vector<Task>& all) {
    std::vector<std::string> paths(all.size());
    std::ranges::transform(all, paths.begin(), &Task::path);
    return paths;
  }

  TemporaryFolder root;
  Path tasks = root.path() / "my tâches";
  Path solutions = root.path() / "solutions";
  std::atomic<int> judged = 0;
  ScoreRequest request{.conditions = emulated, .pool = {.jobs = 3}, .use_cache = false};
};

TEST_F(Scoring, GoesOnPastEveryKindOfBrokenTask) {
  add("a", "// crash");
  add("b", "", "call = \n");
  add("c", "// hang");
  add("d", "// stop");
  add("e");
  const std::vector<TaskScore> scores = score();
  std::vector<std::string> kinds(scores.size());
  std::ranges::transform(scores, kinds.begin(),
                         [](const TaskScore& task) { return task.fault ? task.fault->kind : ""; });
  EXPECT_THAT(kinds, ElementsAre(broken_task, broken_task, "timeout", not_run, ""));
  EXPECT_EQ(scores[1].fault->line.number, 1);
  EXPECT_EQ(scores[1].verdict(), "unsupported");
  EXPECT_DOUBLE_EQ(totals_of(scores).fast_p[0], 0.2);
}

TEST_F(Scoring, CountsNoTieWeakTaskOrFailureAsAGain) {
  solve("a", "gain 4");
  solve("b", "gain 1.1");
  solve("c", "gain 8, weak");
  solve("d", "gain 0.25");
  add("e");
  const std::vector<TaskScore> scores = score();
  const Totals totals = totals_of(scores);
  EXPECT_DOUBLE_EQ(totals.geomean_speedup, std::pow(4 * 1 * 1 * 0.25 * 0.1, 0.2));
  EXPECT_THAT(totals.fast_p, ElementsAre(0.8, 0.6, 0.6, 0.2, 0.2, 0.2));
  EXPECT_NEAR(totals.sol_score, (90.0 / 105 + 0.5 + 0.5 + 90.0 / 480 + 0) / 5, 1e-5);
  EXPECT_TRUE(scores[2].is_weak);
  EXPECT_EQ(scores[4].fault->kind, no_solution);
}

TEST_F(Scoring, NeverGainsFromAFailure) {
  request.conditions.device_kind = "gpu";
  const auto totals_with = [&](const std::string& solution) {
    for (const char* name : {"a", "b"})
      solve(name, name[0] == 'a' ? "gain 2" : solution, "rivals.library.source = \"kernel.cu\"\n");
    return totals_of(score());
  };
  EXPECT_DOUBLE_EQ(totals_with("gain 2").over_rivals, 0.5);
  const Totals failed = totals_with("race");
  EXPECT_EQ(failed.tasks_with_rivals, 2);
  const Totals slow = totals_with("gain 0.001");
  EXPECT_LE(failed.geomean_speedup, slow.geomean_speedup);
  EXPECT_LE(failed.over_rivals, slow.over_rivals);
  EXPECT_LT(failed.sol_score, slow.sol_score);
}

TEST_F(Scoring, JudgesAgainOnlyWhatHasChanged) {
  request.use_cache = true;
  add("a", "#include \"deep/one.cuh\"\n");
  write_file(tasks / "a/deep/one.cuh", "#include \"two.cuh\"\n");
  write_file(tasks / "a/deep/two.cuh", "");
  add("b", "// race");
  EXPECT_EQ(judged_in_scoring(), 2);
  EXPECT_EQ(judged_in_scoring(), 0);
  for (const char* file : {"a/deep/two.cuh", "a/reference.cu", "a/task.toml", "b/kernel.cu"}) {
    write_file(tasks / file, read_file(tasks / file) + "\n");
    EXPECT_EQ(judged_in_scoring(), 1) << file;
  }
  request.conditions.seed = 2;
  EXPECT_EQ(judged_in_scoring(), 2);
  request.conditions.toolchain = "99";
  EXPECT_EQ(judged_in_scoring(), 2);
  request.conditions.device_kind = "gpu";
  EXPECT_EQ(judged_in_scoring() + judged_in_scoring(), 4);
}

TEST_F(Scoring, CachesNothingThatItCannotVouchFor) {
  request.use_cache = true;
  request.conditions.device = root.path();
  add("a", "// hang");
  add("b", "#include HEADER\n");
  add("c");
  EXPECT_EQ(judged_in_scoring(), 3);
  EXPECT_EQ(judged_in_scoring(), 2);
  for (const Path& entry : fs::directory_iterator(cache_folder() / "scores-1")) {
    if (const std::string text = read_file(entry); contains(text, R"("kind":"")"))
      write_file(entry, replace_all(text, "100.0", "200.0"));
  }
  Scorer scorer(request);
  judged = 0;
  (void)scorer.score(find_corpus(tasks), {});
  EXPECT_EQ(judged, 3);
  EXPECT_EQ(scorer.damaged_in_cache(), 1);
}

TEST_F(Scoring, TimesTheSavedSizesWithoutCountingThem) {
  request.use_cache = true;
  solve("a", "gain 4");
  const double sol_score = score()[0].sol_score;
  Scoreboard saved{emulated, {copying_task("a")}};
  request.saved = &saved;
  EXPECT_EQ(judged_in_scoring(), 1);
  EXPECT_EQ(judged_in_scoring(), 0);
  EXPECT_EQ(score()[0].workloads.size(), 2);
  EXPECT_EQ(score()[0].sol_score, sol_score);
  for (const std::int64_t size : {65536, 999999}) {
    saved.tasks[0].workloads[0].axes = {{"n", size}};
    EXPECT_EQ(judged_in_scoring(), 0) << size;
  }
}

TEST_F(Scoring, FindsTasksAndSolutionsAtAnyDepth) {
  for (const char* path : {"one/sum", "two/sum", "two/deep/scan", ".hidden/sum"}) add(path);
  add("gemm", "", "category = \"dense\"\n");
  fs::create_directory_symlink("..", tasks / "one/loop");
  std::vector<CorpusTask> corpus = find_corpus(tasks);
  EXPECT_THAT(paths_of(corpus), ElementsAre("gemm", "one/sum", "two/deep/scan", "two/sum"));
  EXPECT_THAT(paths_of(find_corpus(tasks / "two/sum/")), ElementsAre("sum"));
  EXPECT_THAT(paths_of(matching(corpus, {"dense, sc*"})), ElementsAre("gemm", "two/deep/scan"));
  EXPECT_THAT(paths_of(matching(corpus, {"two"})), ElementsAre("two/deep/scan", "two/sum"));
  EXPECT_THAT(
      [&] {
        (void)matching(corpus, {"gemm", "scam"});
      },
      testing::ThrowsMessage<InputError>(HasSubstr("`scan`")));

  for (const char* file : {"scan.cu", "gemm/kernel.cu", "gemm/reference.cu", "one/sum.cu", "sum.cu"})
    write_file(solutions / file, "");
  EXPECT_THAT(match_solutions(corpus, solutions), ElementsAre(solutions / "sum.cu"));
  EXPECT_EQ(corpus[2].solution, solutions / "scan.cu");
  EXPECT_EQ(corpus[3].solution, Path());
}

TEST(Shards, PartTheTasksByTheirNamesAlone) {
  std::array<int, 3> sizes{};
  for (int task = 0; task < 300; ++task) {
    int holders = 0;
    for (int i = 0; i < 3; ++i) {
      const int held = Shard{i + 1, 3}.holds("task" + std::to_string(task)) ? 1 : 0;
      holders += held;
      sizes.at(i) += held;
    }
    EXPECT_EQ(holders, 1);
  }
  EXPECT_THAT(sizes, testing::Each(testing::Gt(75)));
  for (const char* wrong : {"0/2", "3/2", "1", "1/2/3", "/", ""}) EXPECT_THROW((void)Shard::parse(wrong), InputError);
}

TEST(MemoryShare, MakesATaskWaitUntilThereIsRoom) {
  MemoryShare memory(10);
  std::shared_ptr<void> large = memory.take(7);
  const std::shared_ptr<void> small = memory.take(3);
  std::atomic<bool> is_freed = false;
  auto third = std::async(std::launch::async, [&] { return memory.take(5) && is_freed; });
  EXPECT_EQ(third.wait_for(std::chrono::milliseconds(20)), std::future_status::timeout);
  is_freed = true;
  large.reset();
  EXPECT_TRUE(third.get());
  EXPECT_TRUE(MemoryShare(10).take(99));
}

}  // namespace
}  // namespace warpsmith::score::scorer_test
