#include "agents/search/tuning.hpp"

#include <gmock/gmock.h>

#include "agents/tuner/listed_space.hpp"
#include "agents/tuner/optimiser.hpp"
#include "tests/search/fixture.hpp"

namespace warpsmith::agents::tuning_test {
namespace {

using search_fixture::kernel;
using search_fixture::offer;
using search_fixture::Stop;
using testing::Contains;
using testing::HasSubstr;

/// A, B and C, each from 1 to 32.
std::vector<Configuration> cube() {
  std::vector<Configuration> listed(216);
  const auto value = [](std::size_t place) { return std::to_string(1 << place % 6); };
  for (std::size_t i = 0; i < listed.size(); ++i)
    listed[i] = {{"A", value(i / 36)}, {"B", value(i / 6)}, {"C", value(i)}};
  return listed;
}

/// Doublings away from A = 16, B = 2, C = 8.
double steps_off(double a, double b, double c) {
  return std::abs(std::log2(a / 16)) + std::abs(std::log2(b / 2)) + std::abs(std::log2(c / 8));
}

double speed_of(const std::string& source) {
  return std::pow(1.2, 5 - steps_off(value_in(source, "A"), value_in(source, "B"), value_in(source, "C")));
}

/// The mean number of tries before the best of the cube, with forecasts of a quarter of it if `forecast` is set.
double tries_to_best(const std::function<double(double)>& forecast) {
  const std::vector<Configuration> listed = cube();
  const auto cost = [&](std::size_t row) {
    return steps_off(std::stod(listed[row][0].second), std::stod(listed[row][1].second),
                     std::stod(listed[row][2].second));
  };
  ListedSpace space(listed);
  constexpr int seeds = 5;
  double tries = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    Optimiser optimiser(space, seed);
    Random random(seed);
    for (const std::size_t row : space.sample(forecast ? listed.size() / 4 : 0, random)) {
      optimiser.forecast(row, forecast(cost(row)));
    }
    for (double last = 1; last > 0; ++tries) {
      const std::size_t row = optimiser.choose().value().number;
      optimiser.report(row, last = cost(row));
    }
  }
  return tries / seeds;
}

TEST(Optimiser, ClimbsAndIsHelpedByAGoodPriorAndOutgrowsABadOne) {
  const double alone = tries_to_best(nullptr);
  EXPECT_LT(alone, 25) << "drawing at random takes 108";
  EXPECT_LT(tries_to_best([](double cost) { return 1000 * cost; }), alone / 2);
  EXPECT_LT(tries_to_best([](double cost) { return -cost; }), 40);
}

TEST(Optimiser, GivesEachPointOnceThoughMostFail) {
  std::vector<Configuration> listed = cube();
  listed.resize(50);
  listed.push_back({{"TYPE", "float"}});
  ListedSpace space(listed);
  Optimiser optimiser(space, 1);
  std::set<std::size_t> given;
  while (const std::optional<Optimiser::Choice> choice = optimiser.choose()) {
    ASSERT_TRUE(given.insert(choice->number).second);
    optimiser.report(choice->number, std::array<double, 3>{1, HUGE_VAL, NAN}[choice->number % 3]);
  }
  EXPECT_EQ(given.size(), listed.size());
}

Evaluation measured(double speedup) {
  Evaluation evaluation = timed(speedup);
  evaluation.workloads[0].time = Measured{{100 / speedup}};
  evaluation.workloads[0].baseline_time = Measured{{100.0}};
  return evaluation;
}

class Tunings : public search_fixture::Search {
 protected:
  Tunings() {
    tunable("A = 4, B = 8, C = 4", [](const std::string& source) { return timed(speed_of(source)); });
  }

  SearchResult search_beside(FakeEvaluator& twin) {
    SearchRequest request = search_request();
    request.twin = &twin;
    return run_search(request);
  }

  /// Spends the tunings in several sittings, each up to its limit. The first is cut once it has made `cut_at` jobs.
  std::vector<std::string> sources_after(const std::vector<int>& limits, std::size_t cut_at = 0) {
    evaluator.jobs.clear();
    std::stop_source cut;
    evaluator.judge = [&](const Job& job, Stop stop) {
      const std::scoped_lock lock(evaluator.mutex);
      if (cut_at > 0 && evaluator.jobs.size() >= cut_at) cut.request_stop();
      return stop.stop_requested() ? std::nullopt : std::optional(timed(speed_of(job.source)));
    };
    SearchRequest request = search_request();
    Journal journal(request, timed(1).device);
    Ledger ledger(request, journal, timed(1));
    Forecaster forecaster(ledger);
    for (const int limit : limits) {
      request.settings.max_tunings = limit;
      Tuning(ledger, forecaster).work(cut.stop_requested() ? std::stop_token() : cut.get_token());
      for (const Candidate& candidate : ledger.candidates()) {
        if (candidate.state == CandidateState::pending) ledger.judge(ledger.version(candidate.number), {});
      }
    }
    std::vector<std::string> sources;
    for (const Candidate& candidate : ledger.candidates()) {
      EXPECT_EQ(candidate.state, CandidateState::judged) << candidate.number;
      sources.push_back(candidate.source);
    }
    return sources;
  }
};

TEST_F(Tunings, GoOnFromALedgerThatHoldsSomeAsIfNeverStopped) {
  const std::vector<std::string> whole = sources_after({14});
  EXPECT_EQ(whole.size(), 15);
  EXPECT_EQ(sources_after({5, 5, 14, 3}), whole);
  EXPECT_EQ(evaluator.jobs.size(), 14);
  EXPECT_EQ(sources_after({14, 14}, 6), whole);
}

TEST_F(Tunings, UnrollingIsFollowedOnlyWhileItChangesSomething) {
  task.baseline.text = kernel(1, "for (int i = 0; i < n; ++i) f(i);\n  for (int j = 0; j < n; ++j) f(j);");
  evaluator.judge = [](const Job&, Stop) { return timed(1); };
  const SearchResult idle = search();
  EXPECT_EQ(idle.stopped_by, StopReason::exhausted);
  EXPECT_LE(idle.counts.tunings, 3);

  evaluator.judge = [](const Job& job, Stop) {
    return timed(contains(job.source, "unroll 16") ? 2 : (contains(job.source, "unroll 8") ? 1.5 : 1));
  };
  EXPECT_THAT(search().source, HasSubstr("#pragma unroll 16"));
}

TEST_F(Tunings, AListIsTriedWholeAndNothingElse) {
  settings.configurations = {{{"A", "4"}}, {{"A", "3"}, {"B", "2"}}, {{"C", "9"}}};
  const SearchResult result = search();
  EXPECT_EQ(result.counts.tunings, 2) << "the first is the baseline";
  EXPECT_THAT(result.source, HasSubstr("A = 3, B = 2, C = 4"));
}

TEST_F(Tunings, BesideAGpuTheModelOrdersAList) {
  settings.configurations = cube();
  settings.max_tunings = 6;
  evaluator.judge = [](const Job& job, Stop) { return measured(speed_of(job.source)); };
  FakeEvaluator twin;
  twin.judge = [](const Job& job, Stop) { return timed(50 * speed_of(job.source)); };
  const SearchResult result = search_beside(twin);
  EXPECT_THAT(result.source, HasSubstr("A = 16, B = 2, C = 8"));
  EXPECT_EQ(result.basis, "measured");
  EXPECT_DOUBLE_EQ(result.speedup.ratio, std::pow(1.2, 5));
  EXPECT_TRUE(std::ranges::all_of(twin.jobs, &Job::sample_only));
}

TEST_F(Tunings, ARunnerUpThatTunesWellOvertakesTheLeader) {
  task.baseline.text = kernel(1);
  script({offer(kernel(2, "f(M);", "constexpr int M = 2;\n")), offer(kernel(1.8, "f(N);", "constexpr int N = 2;\n"))});
  evaluator.judge = [](const Job& job, Stop) {
    const double tuned = contains(job.source, "N = ") ? std::sqrt(std::min(value_in(job.source, "N"), 8.0) / 2) : 1;
    return timed(value_in(job.source, "speed") * tuned);
  };
  EXPECT_DOUBLE_EQ(search().speedup.ratio, 3.6);
}

class Forecasts : public Tunings {
 protected:
  /// The speeds of the files that were screened, of a coder's that get faster and then slow.
  std::vector<double> screened_by(const std::function<Evaluation(double)>& model) {
    task.baseline.text = kernel(1);
    settings.max_tunings = settings.plateau = settings.starting_points = 0;
    std::vector<std::string> replies;
    for (const double speed : {0.5, 2.0, 4.0, 1.1, 1.2, 3.5, 1.3}) replies.push_back(offer(kernel(speed)));
    script(replies);
    provider.prompts.clear();
    evaluator.jobs.clear();
    evaluator.judge = [](const Job& job, Stop) { return measured(value_in(job.source, "speed")); };
    FakeEvaluator twin;
    twin.judge = [&](const Job& job, Stop) { return model(value_in(job.source, "speed")); };
    std::vector<double> speeds;
    for (const Candidate& candidate : knowledge.candidates(search_beside(twin).run)) {
      const bool is_screened = candidate.state == CandidateState::screened;
      EXPECT_NE(is_screened, std::ranges::count(evaluator.jobs, candidate.source, &Job::source) > 0);
      if (is_screened) speeds.push_back(value_in(candidate.source, "speed"));
    }
    return speeds;
  }
};

TEST_F(Forecasts, SparesTheGpuWhatAProvenModelFindsFarSlower) {
  // 0.5 comes before the model has a record, 1.1 checks on it, and 3.5 is within its margin.
  EXPECT_THAT(screened_by([](double speed) { return timed(7 * speed); }), testing::ElementsAre(1.2, 1.3));
  EXPECT_THAT(events, Contains(HasSubstr("not run on the GPU: 3.3× slower than #3 (modelled)")));
}

TEST_F(Forecasts, DefersWhenTheModelIsUnsure) {
  const auto none = testing::IsEmpty();
  EXPECT_THAT(screened_by([](double speed) { return timed(1 / speed); }), none) << "the wrong order";
  EXPECT_THAT(screened_by([](double speed) { return timed(speed == 0.5 ? 0.05 : speed); }), none) << "one wide miss";
  EXPECT_THAT(screened_by([](double) { return rejected(Verdict::unsupported); }), none);
}

}  // namespace
}  // namespace warpsmith::agents::tuning_test
