#include <gmock/gmock.h>

#include "harness/base/text.hpp"
#include "harness/compile/toolkit.hpp"
#include "harness/gpu/card.hpp"
#include "harness/gpu/metrics.hpp"
#include "harness/gpu/sampler.hpp"
#include "tests/gpu/fake_gpu.hpp"
#include "tests/support/sanitizers.hpp"

namespace warpsmith::measuring_test {
namespace {

using testing::AllOf;
using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

const std::vector<float> ones(32, 1.0F);

/// No wall clock decides anything: two rounds of warm-up, then twenty.
const SamplingRule steady_rule{.warm_up = {}, .relative_error = 0.1, .time_cap = Seconds(1000)};
constexpr int warm_up_rounds = 2;

class Measuring : public FakeGpu {
 protected:
  /// On a tensor of its own. A step is 20 ns of the fake clock.
  Step work(int steps, std::uint32_t stream = 0) { return {call("work", upload(ones), steps), stream}; }

  Measured time(const LaunchPlan& plan, const SamplingRule& rule = steady_rule) {
    return gpu().time({.plans = {&plan}, .rule = rule}).at(0);
  }
  double median_us(const std::vector<Step>& steps) { return time({steps}).median_us(); }
};

class EachTimer : public Measuring, public testing::WithParamInterface<const char*> {
 protected:
  EachTimer() { inject("CUPTI", GetParam() == std::string("events") ? "taken" : ""); }
};

INSTANTIATE_TEST_SUITE_P(, EachTimer, testing::Values("cupti", "events"), [](const auto& test) { return test.param; });

TEST_P(EachTimer, LessWorkIsFasterAndAPlanTiesWithItself) {
  const LaunchPlan slow{{work(10'000)}};
  const LaunchPlan fast{{work(5'000)}};
  const std::vector<Measured> times = gpu().time({.plans = {&slow, &fast, &slow}, .rule = steady_rule});
  for (const Measured& measured : times) {
    EXPECT_EQ(measured.timer, GetParam());
    EXPECT_EQ(measured.samples_us.size(), 20);
    EXPECT_GT(measured.spread_us(), 0);
  }
  EXPECT_NEAR(times[0].median_us() / times[1].median_us(), 2, 0.05);
  EXPECT_NEAR(times[0].median_us() / times[2].median_us(), 1, 0.005);
}

TEST_P(EachTimer, LeavesOutTheHostsLatencyTheFlushAndNewInputs) {
  // The host takes 5 µs to enqueue each of these, and the card 2 µs to run it.
  const LaunchPlan plan{std::vector<Step>(10, work(0))};
  const Step other = work(1000);
  const auto disturb = [&](std::size_t, int) { gpu().launch(std::get<Launch>(other.operation)); };
  const auto witness = [&](int round) { disturb(0, round); };
  EXPECT_NEAR(gpu().time({{&plan}, true, disturb, witness, steady_rule})[0].median_us(), 21, 1.5);
}

TEST_P(EachTimer, CoversAllStreamsAndKeepsTheirOverlap) {
  const double one = median_us({work(5000)});
  EXPECT_NEAR(median_us({work(0), work(5000, 1)}), one, 5) << "work left on a side stream counts";
  EXPECT_NEAR(median_us({work(5000), work(5000, 1)}), one, 5);
  EXPECT_NEAR(median_us({work(5000), {RecordEvent{7}}, {WaitForEvent{7}, 1}, work(5000, 1)}), 2 * one, 5);
}

TEST_P(EachTimer, AWaitByTheHostCostsOnlyBetweenWork) {
  const double one = median_us({work(5000)});
  EXPECT_NEAR(median_us({{Synchronize{}}, work(5000), {Synchronize{}}}), one, 0.5);
  EXPECT_GT(median_us({work(5000), {Synchronize{}}, work(5000)}), 2 * one + 2);
}

TEST_P(EachTimer, CountsTransfers) {
  constexpr std::size_t bytes = 400'000;  // 11 µs for each.
  const Address x = gpu().allocate(2 * bytes, "x", 1);
  const Measured measured = time(
      {{{Fill{{x, bytes}}}, {Fill{{x, 0}}}, {Copy{{x + bytes, bytes}, x}}, {Upload{x, Bytes(bytes)}}, {Upload{x}}}});
  EXPECT_NEAR(measured.median_us(), 33.5, 1);
  EXPECT_EQ(measured.timer, GetParam());
}

TEST_P(EachTimer, APlanLongerThanTheDriversQueueDoesNotJamTheGate) {
  const LaunchPlan plan{std::vector<Step>(1100, work(0))};
  EXPECT_EQ(time(plan, {.warm_up = {}, .fewest_rounds = 2, .most_rounds = 2}).timer, GetParam());
  EXPECT_THAT(warnings(), testing::Not(HasSubstr("queued ahead")));
}

TEST_F(Measuring, ReplaysInThePlansOrderAndInterleaves) {
  const Address x = upload(ones);
  const Address y = upload(ones, "y");
  // The fake runs the newest stream first wherever it may.
  const LaunchPlan by_events{
      {{Upload{x, bytes_of(5.0F)}, 0}, {RecordEvent{1}, 0}, {WaitForEvent{1}, 4}, {call("scale", x, 2.0F), 4}}};
  const LaunchPlan by_host{{{Upload{y, bytes_of(2.0F)}, 1}, {Synchronize{}}, {Copy{{x, 4}, y}, 2}}};
  std::string log;
  const auto prepare = [&](std::size_t plan, int round) {
    if (!log.empty()) {
      EXPECT_EQ(download<float>(x, 1)[0], plan == 1 ? 10 : 2);
    }
    log += " " + std::to_string(round) + "ab"[plan];
    gpu().fill({{x, 4}});
    gpu().fill({{y, 4}});
  };
  std::ignore =
      gpu().time({{&by_events, &by_host}, true, prepare, {}, {.warm_up = {}, .fewest_rounds = 2, .most_rounds = 2}});
  EXPECT_EQ(log, " 0a 0b 1a 1b 2a 2b 3a 3b");
}

TEST_F(Measuring, HoldsTheCardsLockThroughout) {
  const LaunchPlan plan{{work(1)}};
  gpu::CardLock neighbour(gpu::lock_file(gpu::Card(0).uuid()));
  int rounds = 0;
  const auto prepare = [&](std::size_t, int) {
    upload(ones);
    EXPECT_FALSE(neighbour.acquire({}));
    ++rounds;
  };
  std::ignore = gpu().time({.plans = {&plan}, .prepare = prepare, .rule = steady_rule});
  EXPECT_EQ(rounds, warm_up_rounds + 20);
  EXPECT_TRUE(neighbour.acquire(Seconds(60)));
}

TEST_F(Measuring, BadRecordsRestartTheWholeRequestOnEventsForGood) {
  for (const auto& [fault, reason] :
       {std::pair{"dropped", "dropped 1 of its records"}, {"silent", "do not match"}, {"untimed", "valid time"}}) {
    replace_worker();
    const LaunchPlan plan{{work(0)}};
    inject("CUPTI", fault);
    inject("CUPTI_AFTER", "15");
    const Measured measured = time(plan);
    EXPECT_EQ(measured.timer, "events");
    EXPECT_THAT(measured.samples_us, Each(DoubleNear(3.05, 0.1))) << "events add 1 µs, so none is CUPTI's";
    EXPECT_THAT(warnings(), AllOf(HasSubstr("times come from CUDA events"), HasSubstr(reason)));
    inject("CUPTI", "");
    EXPECT_EQ(time(plan).timer, "events");
    EXPECT_EQ(warnings(), "");
  }
}

TEST_F(Measuring, LaunchesThatBlockDoNotDeadlockBehindTheGate) {
  const LaunchPlan plan{{work(0)}};
  inject("BLOCKING_LAUNCHES", "1");
  EXPECT_EQ(time(plan).samples_us.size(), 20);
  EXPECT_THAT(warnings(), HasSubstr("cannot be queued ahead"));
}

TEST_F(Measuring, StopsByTheRule) {
  const LaunchPlan plan{{work(5000)}};
  SamplingRule rule = steady_rule;
  rule.relative_error = 0;
  rule.most_rounds = 25;
  EXPECT_EQ(time(plan, rule).samples_us.size(), 25);
  rule.time_cap = {};
  EXPECT_EQ(time(plan, rule).samples_us.size(), 10);
}

TEST(NoiseRule, MoreSamplesMakeUpForNoiseAndOutliersDoNotCount) {
  const auto around_100 = [](int count) {
    std::vector<double> samples{5000};
    for (int index = 0; index < count; ++index) samples.push_back(99 + index % 3);
    return samples;
  };
  EXPECT_FALSE(gpu::is_steady(around_100(30), {}));
  EXPECT_TRUE(gpu::is_steady(around_100(120), {}));
}

TEST_F(Measuring, DropsThrottledRoundsWhole) {
  const LaunchPlan plan{{work(0)}};
  inject("THROTTLE_EVERY", "6");
  int last_round = 0;
  const auto note = [&](std::size_t, int round) { last_round = round; };
  for (const Measured& measured : gpu().time({.plans = {&plan, &plan}, .prepare = note, .rule = steady_rule})) {
    EXPECT_EQ(measured.samples_us.size(), 20);
  }
  EXPECT_EQ(last_round + 1, warm_up_rounds + 20 + 3);
  EXPECT_EQ(warnings(), "");
}

TEST_F(Measuring, TheWitnessIsAnyRoundThatWasKeptAndNoOther) {
  const LaunchPlan plan{{work(0)}};
  const SamplingRule three_rounds{.warm_up = {}, .fewest_rounds = 3, .most_rounds = 3};
  std::set<int> chosen;
  // Each of the three is missed once in ten billion runs.
  for (int trial = 0; trial < 60; ++trial) {
    int last = -1;
    const auto throttle = [&](std::size_t, int round) { inject("THROTTLE_EVERY", round == 2 ? "1" : "0"); };
    std::ignore = gpu().time({{&plan}, false, throttle, [&](int round) { last = round; }, three_rounds});
    chosen.insert(last);
  }
  EXPECT_THAT(chosen, ElementsAre(3, 4, 5));
}

TEST_F(Measuring, ACardThatIsAlwaysThrottledGivesTimesAndAWarning) {
  const LaunchPlan plan{{work(0)}};
  const SamplingRule rule{.warm_up = {}, .fewest_rounds = 2, .time_cap = {}};
  inject("THROTTLE_EVERY", "1");
  inject("THROTTLE_REASONS", "4");  // The power cap, which counts only if it cuts the clock.
  EXPECT_EQ(time(plan, rule).samples_us.size(), 2);
  EXPECT_EQ(warnings(), "");
  inject("CLOCK_MHZ", "60");
  EXPECT_EQ(time(plan, rule).samples_us.size(), 4);
  EXPECT_THAT(warnings(), HasSubstr("throttled"));
}

TEST_F(Measuring, WarnsOnceOfStrangersAndNeverOfOurOwnWorkers) {
  const LaunchPlan plan{{work(0)}};
  const std::unique_ptr<Gpu> sibling = open_gpu(0);
  inject("PROCESSES", "2");
  time(plan);
  EXPECT_EQ(warnings(), "");
  inject("PROCESSES", "200");
  time(plan);
  EXPECT_THAT(warnings(), HasSubstr("another program is using GPU 0"));
  time(plan);
  EXPECT_EQ(warnings(), "");
}

TEST_F(Measuring, AnOverrunOrAHangInATimedRunIsAFinding) {
  const LaunchPlan overrun{{{call("poke", upload(ones), 40LL)}}};
  EXPECT_THAT([&] { time(overrun); }, testing::ThrowsMessage<Rejection>(HasSubstr("past the end of `x`")));

  const LaunchPlan plan{{work(0), {call("scale", upload(ones), 1.0F), 1}}};
  gpu().set_time_limit(Seconds(0.01));
  const auto hang_later = [&](std::size_t, int round) { inject("HANGING_KERNEL", round == 5 ? "scale" : ""); };
  EXPECT_THAT([&] { std::ignore = gpu().time({.plans = {&plan}, .prepare = hang_later}); },
              testing::ThrowsMessage<Rejection>(HasSubstr("`work` or `scale` had not finished")));
  EXPECT_TRUE(gpu().is_lost());
}

using Counting = Measuring;

TEST_F(Counting, TotalsThePlansKernelsAndNothingElse) {
  const Address x = upload(ones);
  const LaunchPlan plan{{{call("scale", x, 2.0F)}, {call("scale", x, 2.0F), 1}}};
  int restores = 0;
  const auto restore = [&] {
    gpu().launch(call("scale", x, 0.25F));
    ++restores;
  };
  const HardwareCounters quick = gpu().count({.plan = &plan, .restore = restore}).value();
  EXPECT_EQ(restores, 2);
  EXPECT_NEAR(quick.at("duration_ns"), 4100, 100);
  EXPECT_DOUBLE_EQ(quick.at("sm_clock_hz"), 1e8);
  EXPECT_FALSE(quick.contains("global_load_sectors"));

  EXPECT_EQ(time(plan).timer, "cupti");
  const HardwareCounters full = gpu().count({.plan = &plan, .tier = CounterTier::full, .restore = restore}).value();
  EXPECT_EQ(full.at("global_load_requests"), 2);
  EXPECT_EQ(full.at("global_load_sectors"), 8);
  EXPECT_EQ(full.at("warp_instructions"), quick.at("warp_instructions"));
  EXPECT_EQ(warnings(), "");
}

TEST_F(Counting, ARefusalIsSaidOnceWithTheRemedy) {
  for (const auto& [fault, remedy] : {std::pair{"denied", "NVreg_RestrictProfilingToAdminUsers=0"},
                                      {"busy", "dcgmi"},
                                      {"taken", "without ncu"},
                                      {"unsupported", "MIG"},
                                      {"dropped", "lost"}}) {
    replace_worker();
    inject("CUPTI", fault);
    const LaunchPlan plan{{work(0)}};
    EXPECT_FALSE(gpu().count({.plan = &plan}));
    EXPECT_THAT(warnings(), HasSubstr(remedy));
    EXPECT_FALSE(gpu().count({.plan = &plan}));
    EXPECT_EQ(warnings(), "");
  }
}

TEST_F(Counting, TimingNeedsNoPermission) {
  inject("CUPTI", "denied");
  const LaunchPlan plan{{work(0)}};
  EXPECT_FALSE(gpu().count({.plan = &plan}));
  EXPECT_EQ(time(plan).timer, "cupti");
}

TEST(Metrics, SumsAddAndRatesAreWeightedByDuration) {
  const std::vector<gpu::Metric> metrics{
      {"time", "t.sum"}, {"hits", "h.pct"}, {"stalls", "s.ratio"}, {"none", "n.pct"}};
  EXPECT_THAT(gpu::combine(metrics, {{1, 100, NAN, NAN}, {3, 20, 5, NAN}}),
              ElementsAre(Pair("hits", 40), Pair("stalls", 5), Pair("time", 4)));
}

TEST(Metrics, TheManualNamesEveryCounter) {
  const std::string manual = read_file(WARPSMITH_SOURCE_DIR "/docs/gpu.md");
  for (const gpu::Metric& metric : gpu::metrics_of(CounterTier::full)) {
    EXPECT_TRUE(contains(manual, "`" + std::string(metric.name) + "`")) << metric.name;
  }
}

// The one test here of NVIDIA's own library. A name that the chip lacks fails the whole set.
TEST(Metrics, RealCuptiKnowsEveryNameFromTuringToBlackwell) {
  const Path file = toolkit().library("libcupti.so");
  if (file.empty()) GTEST_SKIP() << "the toolkit has no CUPTI";
  if (toolkit().version / 10 == 1302) GTEST_SKIP() << "CUPTI 13.2 crashes on a machine without a driver";
  if (is_sanitized) GTEST_SKIP() << "CUPTI loads a library with RTLD_DEEPBIND, which the sanitizers refuse";
  const gpu::Cupti cupti(file);
  std::vector<std::string> chips{"TU104", "GA100", "GA102", "AD102", "GH100"};
  if (toolkit().version >= 12090) chips.insert(chips.end(), {"GB100", "GB202"});
  for (const std::string& chip : chips) {
    SCOPED_TRACE(chip);
    EXPECT_EQ(gpu::MetricSet(cupti, chip, {}, gpu::metrics_of(CounterTier::quick)).passes(), chip == "TU104" ? 2 : 1);
    EXPECT_LE(gpu::MetricSet(cupti, chip, {}, gpu::metrics_of(CounterTier::full)).passes(), 14);
  }
  EXPECT_THROW(gpu::MetricSet(cupti, "GH100", {}, {{"typo", "dram__bites.sum"}}), gpu::CuptiFailure);
}

}  // namespace
}  // namespace warpsmith::measuring_test
