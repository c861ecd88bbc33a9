#include "tests/llm/llama_server.hpp"
#include "tests/llm/support.hpp"

namespace warpsmith::llm::llama_test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

const std::string key = "key-of-the-test-server";
const std::string said = "Here:\n```cuda\n// caf\u00E9 \u03C0\nputs(\"a\\n\");\n\ndata: [DONE]\n```";

class RealServer : public testing::TestWithParam<std::string> {
 protected:
  static void TearDownTestSuite() { server.reset(); }

  void SetUp() override {
    const char* program = std::getenv("WARPSMITH_TEST_LLAMA_SERVER");
    if (program == nullptr) GTEST_SKIP() << "needs WARPSMITH_TEST_LLAMA_SERVER=$(scripts/install-llama)";
    if (!server) server.emplace(program, key, said);
    choice_ = {.model = GetParam(),
               .base_url = server->base_url(),
               .api_key_env = "TEST_SECRET",
               .max_output_tokens = 500,
               .notify = [](const std::string& line) { ADD_FAILURE() << "no retry or other format: " << line; }};
  }

  static inline std::optional<LlamaServer> server;
  const Variable secret_{"TEST_SECRET", key};
  ModelChoice choice_;
};

INSTANTIATE_TEST_SUITE_P(EachFormat, RealServer, testing::Values("llama.cpp/tiny", "openai/tiny", "anthropic/tiny"));

TEST_P(RealServer, StreamsTheReplyAndCountsWhatItsCacheHeld) {
  const OwnCatalog own("prices.'" + GetParam() + "' = { input = 1, cache_read = 0.1, output = 2 }");
  const auto provider = make_provider(choice_);
  const std::string system = GetParam() + std::string(300, 's');
  const Reply first = provider->ask({"coder", system, "one"}, {}).value();
  const Reply second = provider->ask({"coder", system, "two"}, {}).value();
  for (const Reply& reply : {first, second}) {
    EXPECT_EQ(reply.outcome, Outcome::done);
    EXPECT_EQ(reply.text, said);
    EXPECT_NEAR(reply.usage.value().output_tokens, said.size(), 2);
    EXPECT_LE(reply.cost_usd.value(), provider->worst_cost_usd({"coder", system, "one"}));
  }
  EXPECT_EQ(second.usage->all_input_tokens(), first.usage->all_input_tokens());
  EXPECT_LT(first.usage->cache_read_tokens, 100);
  EXPECT_GT(second.usage->cache_read_tokens, 300);
  EXPECT_LT(second.cost_usd, first.cost_usd);
}

TEST_P(RealServer, AReplyThatMeetsTheLimitIsTruncated) {
  choice_.max_output_tokens = 5;
  const Reply reply = ask(choice_);
  EXPECT_EQ(reply.outcome, Outcome::truncated);
  EXPECT_EQ(reply.text, "Here:");
}

TEST_P(RealServer, APromptPastTheContextIsTooLong) {
  const Prompt huge{"coder", "", std::string(2 * LlamaServer::context_tokens, 'x')};
  EXPECT_THROW(static_cast<void>(make_provider(choice_)->ask(huge, {})), PromptTooLong);
}

TEST_P(RealServer, AWrongKeyStopsAtOnce) {
  const Variable wrong("TEST_SECRET", "another-key");
  EXPECT_THAT(failure_of(choice_), AllOf(HasSubstr("HTTP 401"), HasSubstr("check the key in TEST_SECRET")));
}

}  // namespace
}  // namespace warpsmith::llm::llama_test
