#include "harness/base/hash.hpp"
#include "tests/llm/http_fixture.hpp"

namespace warpsmith::llm::responses_test {
namespace {

using namespace http_fixture;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TEST_F(Http, SendsAResponsesRequestThatIsNotStored) {
  const ScriptedRequest request = request_of("openai/gpt-6.2-sol", "low");
  EXPECT_EQ(request.path, "/v1/responses");
  EXPECT_EQ(request.body, R"({"model":"gpt-6.2-sol","stream":true,"max_output_tokens":16000,)"
                          R"("instructions":"You write CUDA.","input":[{"role":"user","content":"Make it faster."}],)"
                          R"("store":false,"prompt_cache_key":")" +
                              content_hash({prompt.system}) + R"(","reasoning":{"effort":"low"}})");
}

TEST_F(Http, MarksTheSystemTextOnlyForModelsThatTakeTheMark) {
  const ScriptedServer server(echo);
  const OwnCatalog own("providers.openai.base_url = '" + server.base_url() + "'");
  EXPECT_EQ(ask(choice("openai/gpt-6.2-sol", server)).text, "You write CUDA.|Make it faster.");
  EXPECT_THAT(server.requests().back().body,
              AllOf(HasSubstr(R"("prompt_cache_options":{"mode":"explicit"})"),
                    HasSubstr(R"("text":"You write CUDA.","prompt_cache_breakpoint":{"mode":"explicit"})")));
  ask(choice("openai/gpt-5", server));
  EXPECT_THAT(server.requests().back().body, Not(HasSubstr("explicit")));

  EXPECT_THAT(request_of("openrouter/anthropic/m").body, HasSubstr(R"("cache_control":{"type":"ephemeral"})"));
  EXPECT_THAT(request_of("openrouter/other/m").body, Not(HasSubstr("cache")));
}

TEST_F(Http, ResponsesUsageSeparatesCachedTokensAndReasoningStaysOut) {
  const Reply reply =
      reply_to("openai/gpt-6.2-sol",
               {.body = events({R"({"type":"keepalive"})", R"({"type":"response.reasoning_text.delta","delta":"hmm"})",
                                R"({"type":"response.output_text.delta","delta":"a"})",
                                R"({"type":"response.incomplete","response":{"error":null,)"
                                R"("incomplete_details":{"reason":"max_output_tokens"},"usage":{"input_tokens":1000,)"
                                R"("input_tokens_details":{"cached_tokens":600,"cache_write_tokens":300},)"
                                R"("output_tokens":50,"output_tokens_details":{"reasoning_tokens":40}}}})"})});
  EXPECT_EQ(reply.outcome, Outcome::truncated);
  EXPECT_EQ(reply.text, "a");
  EXPECT_DOUBLE_EQ(reply.cost_usd.value(), (100 * 2 + 600 * 0.1 + 300 * 2.5 + 50 * 10) / 1e6);
}

TEST_F(Http, AResponseMayComeWhole) {
  const auto whole = [&](const std::string& part) {
    return reply_to("openai/gpt-6.2-sol",
                    json_response(200, R"({"status":"completed","error":null,"output":[{"type":"reasoning","content":)"
                                       R"([{"text":"hmm"}]},{"type":"message","content":[)" +
                                           part + "]}]}"));
  };
  const Reply reply = whole(R"({"type":"output_text","text":"a"})");
  EXPECT_EQ(reply.outcome, Outcome::done);
  EXPECT_EQ(reply.text, "a");
  EXPECT_EQ(reply.cost_usd, std::nullopt);
  EXPECT_EQ(whole(R"({"type":"refusal","refusal":"No"})").text, "refusal: No");
}

TEST_F(Http, AGatewayWithoutResponsesIsAskedInChatFromThenOn) {
  const ScriptedServer server(script({json_response(404, R"({"detail":"Not Found"})")}));
  const auto provider = make_provider(choice("openai/m", server));
  for (int call = 0; call < 2; ++call) EXPECT_EQ(provider->ask(prompt, {}).value().text, "good");
  EXPECT_EQ(server.requests().size(), 3);
  EXPECT_EQ(server.requests().back().path, "/v1/chat/completions");
  EXPECT_EQ(server.requests().back().headers.at("authorization"), "Bearer " + key);
  EXPECT_THAT(notes_, ElementsAre(HasSubstr("trying the `chat` format")));
}

}  // namespace
}  // namespace warpsmith::llm::responses_test
