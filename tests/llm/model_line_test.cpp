#include "agents/search/model_line.hpp"

#include "tests/llm/http_fixture.hpp"
#include "tests/search/fakes.hpp"

namespace warpsmith::llm::model_line_test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

/// Says its own name, unless `act` throws or gives a reply.
struct Model : Provider {
  std::optional<Reply> ask(const Prompt& asked, std::stop_token /*stop*/) override {
    prompts.push_back(asked.user);
    return act(asked).value_or(Reply{.text = name, .usage = Usage{10, 20, 30, 40}, .cost_usd = cost_usd});
  }
  [[nodiscard]] std::optional<double> worst_cost_usd(const Prompt& /*prompt*/) const override { return 2 * cost_usd; }

  std::string name;
  double cost_usd = 1;
  std::function<std::optional<Reply>(const Prompt&)> act = [](const Prompt&) { return std::nullopt; };
  std::vector<std::string> prompts;
};

std::optional<Reply> out_of_credit(const Prompt& /*prompt*/) { throw EnvironmentError("out of credit"); }

std::optional<Reply> fits_ten_bytes(const Prompt& asked) {
  if (asked.user.size() > 10) throw PromptTooLong("too long");
  return std::nullopt;
}

class Line : public http_fixture::Http {
 protected:
  Model& seat(const std::string& name, const std::string& role = "") {
    const auto model = std::make_shared<Model>();
    model->name = name;
    request_.models.push_back({name, model, role});
    return *model;
  }

  /// Opens a new run's line.
  void open() {
    line_.reset();
    line_.emplace(journal_.emplace(request_, DeviceName{}));
  }

  /// Who answered, or "-".
  std::string ask(const std::string& role, int plan_number = 0, const std::string& user = "short") {
    return ask({role, "system", user, plan_number});
  }
  std::string ask(const Prompt& asked) {
    if (!line_) open();
    return line_->ask(asked, 0, {}).value_or(Reply{.text = "-"}).text;
  }

  [[nodiscard]] std::vector<ModelCall> calls() const { return knowledge_.model_calls(journal_->run()); }

  TemporaryFolder folder_;
  KnowledgeBase knowledge_{folder_.path() / "knowledge.sqlite"};
  Task task_{.name = "toy"};
  FakeEvaluator evaluator_;
  SearchRequest request_{task_, evaluator_, knowledge_};
  std::optional<agents::Journal> journal_;
  std::optional<agents::ModelLine> line_;
};

TEST_F(Line, StoresACallWithItsSeatPlanTokensAndCharge) {
  seat("a");
  EXPECT_EQ(ask("coder", 7), "a");
  const ModelCall call = calls().at(0);
  EXPECT_EQ(call.model, "a");
  EXPECT_EQ(call.plan_number, 7);
  EXPECT_EQ(call.input_tokens, 60);
  EXPECT_EQ(call.cached_tokens, 20);
  EXPECT_EQ(call.charged_usd, 1);
}

TEST_F(Line, ARoleHasItsOwnSeatElseTheCommonOneElseTheCoders) {
  Model& own = seat("own", "planner");
  Model& common = seat("common");
  seat("coder's", "coder");
  EXPECT_THAT((std::array{ask("planner"), ask("verifier"), ask("coder")}), ElementsAre("own", "common", "coder's"));
  own.act = out_of_credit;
  EXPECT_EQ(ask("planner"), "common");
  common.act = out_of_credit;
  EXPECT_EQ(ask("planner"), "coder's");
  EXPECT_EQ(line_->closed_by(), std::nullopt);
}

TEST_F(Line, APlanKeepsToOneSeatAndRewardsSteerLaterPlansTheSameWayForASeed) {
  seat("poor");
  seat("good");
  const auto picks = [&](std::uint64_t seed) {
    request_.seed = seed;
    open();
    std::string letters;
    for (int plan = 1; plan <= 40; ++plan) {
      const std::string first = ask("coder", plan);
      EXPECT_EQ(ask("coder", plan), first);
      line_->reward(plan, first == "good" ? 1.3 : 0);
      letters += first[0];
    }
    return letters;
  };
  const std::string letters = picks(1);
  EXPECT_TRUE(letters.starts_with("pg"));
  EXPECT_GT(std::ranges::count(letters, 'g'), 32);
  EXPECT_EQ(picks(1), letters);
  EXPECT_NE(picks(2), letters);
}

TEST_F(Line, ASeatThatFailsLeavesTheOthersWorkingUntilNoneIsLeft) {
  Model& first = seat("a");
  Model& second = seat("b");
  request_.models.push_back({"a", request_.models[0].provider, "verifier"});
  first.act = out_of_credit;
  for (const char* role : {"coder", "coder", "verifier"}) EXPECT_EQ(ask(role, 1), "b");
  EXPECT_EQ(first.prompts.size(), 1);
  EXPECT_THAT(journal_->warnings(),
              ElementsAre(HasSubstr("may be billed"), "The run goes on without a: out of credit"));
  second.act = out_of_credit;
  EXPECT_EQ(ask("coder"), "-");
  EXPECT_EQ(line_->closed_by(), StopReason::provider_failed);
}

TEST_F(Line, AfterARefusalNoModelIsAskedAnything) {
  seat("a").act = [](const Prompt&) { return Reply{Outcome::refused, "frontier_llm: no"}; };
  const Model& other = seat("b");
  EXPECT_EQ(ask({"planner", "", "long enough", 1, "shorter"}), "-");
  EXPECT_EQ(ask("coder"), "-");
  EXPECT_EQ(calls().size(), 1);
  EXPECT_TRUE(other.prompts.empty());
  EXPECT_EQ(line_->closed_by(), StopReason::refused);
  EXPECT_THAT(journal_->warnings(), ElementsAre(AllOf(HasSubstr("a refused"), HasSubstr("frontier_llm"))));
}

TEST_F(Line, ACallThatIsWaitingToRetryIsNotSentAfterARefusal) {
  const ScriptedServer server(http_fixture::script({{.status = 429}}));
  ModelChoice busy = choice("compatible/m", server);
  busy.notify = [&](const std::string&) { ask("planner"); };
  request_.models.push_back({"busy", make_provider(busy), "coder"});
  seat("a").act = [](const Prompt&) { return Reply{Outcome::refused, "no"}; };
  EXPECT_EQ(ask("coder"), "-");
  EXPECT_EQ(server.requests().size(), 1);
}

TEST_F(Line, APromptThatIsTooLongIsShortenedOrCostsOnlyThatCall) {
  Model& model = seat("a");
  model.act = fits_ten_bytes;
  EXPECT_EQ(ask({"coder", "", "far too many bytes", 1, "few"}), "a");
  EXPECT_EQ(ask({"coder", "", "far too many bytes", 2, "still too many"}), "-");
  EXPECT_THAT(model.prompts, ElementsAre("far too many bytes", "few", "far too many bytes", "still too many"));
  for (int plan = 3; plan < 12; ++plan) {
    EXPECT_EQ(ask("planner", plan, "far too many bytes"), "-");
    EXPECT_EQ(ask("coder", plan), "a");
  }
  EXPECT_EQ(line_->closed_by(), std::nullopt);
  EXPECT_THAT(journal_->warnings(), ElementsAre(HasSubstr("coder"), HasSubstr("planner")));
}

TEST_F(Line, AModelThatNeverFitsTheCodersPromptIsGivenUp) {
  seat("a").act = fits_ten_bytes;
  for (int plan = 1; plan <= 5; ++plan) {
    EXPECT_EQ(ask("planner", plan), "a");
    EXPECT_EQ(ask("coder", plan, "far too many bytes"), "-");
  }
  EXPECT_EQ(line_->closed_by(), StopReason::provider_failed);
}

TEST_F(Line, ClosesWithTheLastCallAllowed) {
  seat("a");
  request_.settings.max_calls = 2;
  EXPECT_EQ(ask("planner"), "a");
  EXPECT_EQ(line_->closed_by(), std::nullopt);
  EXPECT_EQ(ask("coder"), "a");
  EXPECT_EQ(line_->closed_by(), StopReason::calls);
  EXPECT_EQ(ask("coder"), "-");
}

TEST_F(Line, ACheapSeatGoesOnWhereADearOneNoLongerFits) {
  seat("dear", "coder").cost_usd = 4;
  seat("cheap");
  request_.settings.max_cost_usd = 8;
  std::vector<std::string> answers;
  while (answers.empty() || answers.back() != "-") answers.push_back(ask("coder"));
  EXPECT_THAT(answers, ElementsAre("dear", "cheap", "cheap", "cheap", "-"));
  EXPECT_EQ(line_->closed_by(), StopReason::cost);
  EXPECT_EQ(journal_->progress().cost_usd, 7);
}

TEST_F(Line, RunsShareASeatsPurseAndANewLineCountsItsRunsEarlierCalls) {
  seat("a");
  request_.settings.max_cost_usd = 3;
  request_.models[0].purse = std::make_shared<Purse>(4);
  EXPECT_THAT((std::array{ask("coder"), ask("coder")}), ElementsAre("a", "a"));
  line_.emplace(*journal_);
  EXPECT_EQ(ask("coder"), "-");
  open();
  EXPECT_THAT((std::array{ask("coder"), ask("coder")}), ElementsAre("a", "-"));
}

TEST_F(Line, ABrokenAttemptIsChargedAndToldOfButIsNotInTheCostShown) {
  const ScriptedServer server(http_fixture::script({{.ending = http_fixture::Ending::drop}}));
  request_.models.push_back({"m", make_provider(choice("anthropic/claude-sonnet-5-6", server))});
  EXPECT_EQ(ask(prompt), "good");
  const ModelCall call = calls().at(0);
  EXPECT_DOUBLE_EQ(call.cost_usd.value(), 0.004);
  EXPECT_DOUBLE_EQ(call.charged_usd, 0.004 + request_.models[0].provider->worst_cost_usd(prompt).value());
  EXPECT_THAT(journal_->warnings(), ElementsAre(HasSubstr("may be billed")));
}

}  // namespace
}  // namespace warpsmith::llm::model_line_test
