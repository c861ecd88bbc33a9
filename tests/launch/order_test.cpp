#include <gmock/gmock.h>

#include <set>

#include "harness/base/random.hpp"
#include "harness/emulator/observers/touch_map.hpp"
#include "harness/launch/conduct_watch.hpp"
#include "harness/launch/launcher_link.hpp"
#include "harness/launch/plan_recorder.hpp"
#include "harness/launch/stream_rules.hpp"

namespace warpsmith {
std::size_t serve_script(std::span<const std::uint8_t> script);  // In fuzz/pipe.cpp.
}  // namespace warpsmith

namespace warpsmith::order_test {
namespace {

using protocol::Request;

Step random_step(Random& random) {
  constexpr std::array<std::uint32_t, 6> streams{0, 4, 6, 8, 11, 13};
  const std::uint32_t stream = streams.at(random.below(streams.size()));
  const auto event = static_cast<std::uint32_t>(20 + 2 * random.below(2));
  switch (random.below(12)) {
    case 0:
      return {Synchronize{Synchronize::Scope::stream}, stream};
    case 1:
      return {Synchronize{random.below(4) == 0 ? Synchronize::Scope::device : Synchronize::Scope::event, event}};
    case 2:
    case 3:
      return {RecordEvent{event}, stream};
    case 4:
    case 5:
      return {WaitForEvent{event}, stream};
    default:
      return {Fill{}, stream};
  }
}

/// The pairs of work, by their count, that nothing orders.
std::set<std::pair<std::size_t, std::size_t>> overlaps(const std::vector<Step>& steps, bool by_cudas_rules) {
  using Kind = StreamOrder::Kind;
  StreamOrder order;
  std::vector<StreamOrder::Moment> work;
  std::set<std::pair<std::size_t, std::size_t>> pairs;
  for (const Step& step : steps) {
    const Kind kind = step.stream == 0 ? Kind::legacy : step.stream % 2 == 0 ? Kind::blocking : Kind::non_blocking;
    const StreamOrder::Moment now = order.add(step, by_cudas_rules ? kind : Kind::non_blocking);
    if (!is_work(step.operation)) continue;
    for (std::size_t i = 0; i < work.size(); ++i) {
      if (!order.precedes(work[i], now)) pairs.emplace(i, work.size());
    }
    work.push_back(now);
  }
  return pairs;
}

TEST(PlanRecorder, SpellsOutCudasOrderAndMarksExactlyWhatOverlaps) {
  Random random(1);
  std::size_t pairs_seen = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    std::vector<Step> asked(14);
    std::ranges::generate(asked, [&] { return random_step(random); });
    PlanRecorder recorder;
    for (const Step& step : asked) recorder.add(step);
    const auto expected = overlaps(asked, true);
    ASSERT_EQ(overlaps(recorder.plan.steps, false), expected) << "trial " << trial;
    std::size_t count = 0;
    for (const Step& step : recorder.plan.steps) {
      if (!is_work(step.operation)) continue;
      const auto has_it = [&](const auto& pair) { return pair.first == count || pair.second == count; };
      ASSERT_EQ(step.may_overlap, std::ranges::any_of(expected, has_it)) << "trial " << trial;
      ++count;
    }
    pairs_seen += expected.size();
  }
  EXPECT_GT(pairs_seen, 1000);
}

TEST(PlanRecorder, AddsNothingToOneStream) {
  PlanRecorder recorder;
  for (int i = 0; i < 3; ++i) recorder.add({Fill{}, protocol::callers_stream});
  EXPECT_THAT(recorder.plan.steps, testing::SizeIs(3));
  EXPECT_THAT(recorder.plan.steps, testing::Each(testing::Field(&Step::stream, 0)));
}

TEST(StreamRules, ExcuseWhatTheBaselineDoesAndAskOnce) {
  const StreamConduct unjoined{.unjoined = Finding{Verdict::rule_violation, "unjoined"}};
  const StreamConduct astray{.astray = Finding{Verdict::rule_violation, "astray"}};
  int asked = 0;
  const auto baseline = [&](const StreamConduct& conduct) { return [&] { return ++asked, conduct; }; };
  StreamRules rules("f(x, stream)");
  rules.check({}, baseline(unjoined));
  EXPECT_EQ(asked, 0);
  EXPECT_THROW(rules.check(astray, baseline(unjoined)), Rejection);
  rules.check(unjoined, baseline(unjoined));
  rules.check(unjoined, baseline(astray));
  EXPECT_EQ(asked, 2);
  StreamRules("f(x)").check(astray, baseline(unjoined));
  EXPECT_EQ(asked, 2);
}

TEST(TouchMap, AgreesWithAListForEachByte) {
  using emulator::Touch;
  Random random(2);
  emulator::TouchMap map;
  std::vector<std::set<std::uint32_t>> steps_at(96);
  for (std::uint32_t count = 0; count < 600; ++count) {
    const std::uint32_t step = count / 4;
    const Extent range{random.below(80), 1 + random.below(16)};
    const auto is_covered = [&](std::uint32_t earlier) { return earlier % 3 == step % 3; };
    std::set<std::uint32_t> expected;
    for (std::set<std::uint32_t>& steps : std::span(steps_at).subspan(range.address, range.bytes)) {
      expected.insert(steps.begin(), steps.end());
      std::erase_if(steps, is_covered);
      steps.insert(step);
    }
    std::set<std::uint32_t> shown;
    map.add(
        range, {step}, [&](Address, const Touch& earlier) { shown.insert(earlier.step); },
        [&](const Touch& earlier) { return is_covered(earlier.step); });
    ASSERT_EQ(shown, expected) << "access " << count;
  }
}

/// Requests that are mostly sound, so that calls get far, with a few bytes then changed at random.
std::vector<std::uint8_t> random_script(Random& random) {
  std::vector<std::uint8_t> script;
  const auto pick = [&](unsigned low, unsigned count) { return static_cast<std::uint8_t>(low + random.below(count)); };
  const auto say = [&](Request request, std::initializer_list<std::uint8_t> words, std::size_t payload_words = 0) {
    const auto counts = static_cast<std::uint8_t>(words.size() - 2 * payload_words + 13 * payload_words);
    script.insert(script.end(),
                  {static_cast<std::uint8_t>(request), random.below(8) == 0 ? pick(6, 2) : pick(4, 1), counts});
    script.insert(script.end(), words);
  };
  say(Request::next_call, {});
  for (int i = 0; i < 24; ++i) {
    const std::uint8_t address = pick(128, 24);
    const unsigned choice = random.below(12);
    if (choice == 0) say(Request::allocate, {127, pick(0, 2)});
    if (choice == 1) say(Request::fill, {address, pick(1, 8), pick(1, 4), 8, 0});
    if (choice == 2) say(Request::copy, {address, pick(1, 8), pick(1, 4), 8, pick(128, 8), 16});
    if (choice == 3) say(Request::upload, {address, 1, 2}, 1);
    if (choice == 4) say(Request::download, {address, 8, pick(0, 2)});
    if (choice == 5) say(Request::launch, {1, 4, 1, 1, 32, 1, 1, 0, pick(1, 2), 1, 1, pick(0, 4), 0, 0}, 1);
    if (choice == 6) say(Request::record_event, {pick(6, 2)});
    if (choice == 7) say(Request::wait_for_event, {pick(6, 2)});
    if (choice == 8) say(Request::synchronize_stream, {});
    if (choice == 9) say(Request::allocate, {127, 1});
    if (choice == 9) say(Request::release, {128, pick(0, 2)});
    if (choice > 9) say(Request::next_call, {});
  }
  for (auto changes = random.below(4); changes > 0; --changes) script[random.below(script.size())] = pick(0, 256);
  return script;
}

TEST(LaunchersPipe, SurvivesAnyBytes) {
  Random random(3);
  std::size_t steps = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    steps += serve_script(random_script(random));
    std::vector<std::uint8_t> noise(400);
    std::ranges::generate(noise, [&] { return random.below(trial % 2 == 0 ? 256 : 28); });
    steps += serve_script(noise);
  }
  EXPECT_GT(steps, 10'000) << "the scripts must reach the device";
}

TEST(LaunchersPipe, EndsACallThatNeverDoes) {
  constexpr auto fill = static_cast<std::uint8_t>(Request::fill);
  std::vector<std::uint8_t> script{0, 0, 0};
  const auto with_fills = [&](int count) {
    std::vector<std::uint8_t> whole = script;
    for (int i = 0; i < count; ++i) whole.insert(whole.end(), {fill, 0, 3, 128, 127, 1});
    whole.insert(whole.end(), {0, 0, 0});
    return serve_script(whole);
  };
  EXPECT_EQ(with_fills(5000), 5000);
  EXPECT_EQ(with_fills(20'000), 0);
}

}  // namespace
}  // namespace warpsmith::order_test
