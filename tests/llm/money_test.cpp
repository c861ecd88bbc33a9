#include <atomic>
#include <thread>

#include "agents/llm/bandit.hpp"
#include "agents/llm/purse.hpp"
#include "tests/llm/http_fixture.hpp"
#include "tests/llm/loopback.hpp"

namespace warpsmith::llm::money_test {
namespace {

using namespace http_fixture;
using testing::HasSubstr;

TEST(Purse, StartsFromWhatWasSpentAndCountsAnUnknownCostAtItsWorst) {
  Purse purse(4, 1);
  Tab tab({&purse});
  ASSERT_TRUE(tab.reserve(1, {}));
  tab.settle(0.25);
  ASSERT_TRUE(tab.reserve(2, {}));
  tab.settle(std::nullopt);
  EXPECT_FALSE(tab.reserve(1, {}));
  EXPECT_TRUE(tab.ran_short());
  EXPECT_TRUE(Tab({&purse}).reserve(0.75, {}));
  EXPECT_EQ(purse.spent_usd(), 4);
  EXPECT_EQ(tab.attempts(), 2);
}

TEST(Purse, ANarrowOneIsNotChargedForWhatAWiderOneRefuses) {
  Purse run(10);
  Purse campaign(1);
  EXPECT_FALSE(Tab({&run, &campaign}).reserve(2, {}));
  EXPECT_EQ(run.spent_usd(), 0);
  EXPECT_TRUE(Tab({&run}).reserve(10, {}));
}

TEST(Purse, ThreadsWaitForEachOtherAndSpendAllThatIsSafe) {
  Purse shared(10);
  std::atomic<int> calls = 0;
  {
    std::array<std::jthread, 8> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (Tab tab({&shared}); tab.reserve(2, {}); tab.settle(0.125)) {
          ++calls;
          std::this_thread::yield();
        }
      });
    }
  }
  EXPECT_EQ(calls, 65);
  EXPECT_EQ(shared.spent_usd(), 8.125);
}

TEST(Purse, AStopRequestEndsTheWait) {
  Purse purse(1);
  Tab first({&purse});
  ASSERT_TRUE(first.reserve(1, {}));
  const std::jthread waiter([&](const std::stop_token& stop) {
    Tab second({&purse});
    EXPECT_FALSE(second.reserve(1, stop));
    EXPECT_FALSE(second.ran_short());
  });
}

const std::string priced = "compatible/gpt-6.2-sol";
constexpr double scripted_cost = (scripted_input_tokens * 2 + scripted_output_tokens * 10) / 1e6;
const ScriptedResponse broken{.body = events({R"({"choices":[{"delta":{"content":"half"}}]})"}),
                              .ending = Ending::drop};

TEST_F(Http, AnAttemptThatMayBeBilledCountsAtItsWorstAndOneTurnedAwayDoesNot) {
  const ScriptedServer server(script({{.status = 429}, broken, {.status = 503}, {.status = 504}}));
  const auto provider = make_provider(choice(priced, server));
  Tab tab;
  EXPECT_EQ(provider->ask_on(tab, prompt, {}).value().text, "good");
  EXPECT_EQ(tab.attempts(), 5);
  EXPECT_DOUBLE_EQ(tab.known_usd(), scripted_cost);
  EXPECT_DOUBLE_EQ(tab.doubtful_usd(), 2 * provider->worst_cost_usd(prompt).value());
}

TEST_F(Http, ARetryThatThePurseCannotCoverIsNotSent) {
  const ScriptedServer server(script({broken, broken}));
  const auto provider = make_provider(choice(priced, server));
  Purse purse(2.9 * provider->worst_cost_usd(prompt).value());
  Tab tab({&purse});
  EXPECT_FALSE(provider->ask_on(tab, prompt, {}));
  EXPECT_TRUE(tab.ran_short());
  EXPECT_EQ(server.requests().size(), 2);
}

TEST_F(Http, ACutCallIsChargedOnlyIfItWasSent) {
  std::stop_source stop;
  const ScriptedServer server([&](const ScriptedRequest&) {
    stop.request_stop();
    return ScriptedResponse{.ending = Ending::stall};
  });
  ModelChoice chosen = choice(priced, server);
  Tab sent;
  EXPECT_FALSE(make_provider(chosen)->ask_on(sent, prompt, stop.get_token()));
  EXPECT_GT(sent.doubtful_usd(), 0.16);

  const LoopbackPort closed;
  chosen.base_url = closed.url();
  chosen.limits.patience = {};
  Tab unsent;
  EXPECT_THROW(static_cast<void>(make_provider(chosen)->ask_on(unsent, prompt, {})), EnvironmentError);
  EXPECT_EQ(unsent.doubtful_usd(), 0);
}

TEST_F(Http, AFailedResponseThatReportsItsUsageCostsJustThat) {
  const ScriptedServer server(script({{.body = events({R"({"type":"response.failed","response":{"usage":)"
                                                       R"({"input_tokens":1000,"output_tokens":200}}})"})}}));
  Tab tab;
  EXPECT_TRUE(make_provider(choice("openai/gpt-6.2-sol", server))->ask_on(tab, prompt, {}));
  EXPECT_DOUBLE_EQ(tab.known_usd(), 2 * scripted_cost);
  EXPECT_EQ(tab.doubtful_usd(), 0);
}

TEST_F(Http, ABillAboveTheWorstCaseRaisesLaterReservations) {
  const ScriptedServer server(script({json_response(200, R"({"choices":[{"message":{}}],"usage":{"cost":3}})")}));
  const auto provider = make_provider(choice(priced, server));
  EXPECT_EQ(provider->ask(prompt, {})->cost_usd, 3);
  EXPECT_EQ(provider->worst_cost_usd(prompt), 3);
  EXPECT_THAT(notes_.at(0), HasSubstr("a call cost $3.00"));
}

struct Model {
  double usd;
  int tokens;
  double chance;
  double gain;
};

/// The first model's share of the picks, over 20 runs of 100 plans.
double share_of_first(const std::array<Model, 2>& models) {
  int picks = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Random random(seed);
    std::array<Arm, 2> arms;
    for (int plan = 0; plan < 100; ++plan) {
      const std::size_t i = pick_arm(arms, random);
      ++arms[i].picks;
      arms[i].spend(models[i].usd, models[i].tokens);
      arms[i].reward(random.uniform() < models[i].chance ? models[i].gain : 0);
    }
    picks += arms[0].picks;
  }
  return picks / 2000.0;
}

TEST(Bandit, PrefersWhatGainsMostForEachDollar) {
  EXPECT_NEAR(share_of_first({{{1, 9, 0.3, 1.2}, {1, 9, 0.3, 1.2}}}), 0.5, 0.15);
  EXPECT_GT(share_of_first({{{1, 9, 0.5, 1.2}, {1, 9, 0.1, 1.2}}}), 0.8);
  EXPECT_GT(share_of_first({{{1, 9, 0.4, 1.5}, {1, 9, 0.4, 1.05}}}), 0.8);
  // A cheap model that wins half as often is the better buy; one that never wins is not.
  EXPECT_GT(share_of_first({{{0.1, 9, 0.25, 1.2}, {1, 1, 0.5, 1.2}}}), 0.8);
  EXPECT_LT(share_of_first({{{0.2, 9, 0, 1.2}, {1, 9, 0.5, 1.2}}}), 0.4);
}

TEST(Bandit, GoesByTokensOrCallsWhereAPriceIsZeroOrUnknown) {
  EXPECT_GT(share_of_first({{{1, 100, 0.3, 1.2}, {0, 1000, 0.3, 1.2}}}), 0.8);
  EXPECT_GT(share_of_first({{{1, 1000, 0.5, 1.2}, {0, 0, 0.1, 1.2}}}), 0.8);
}

}  // namespace
}  // namespace warpsmith::llm::money_test
