#include <thread>

#include "harness/base/hash.hpp"
#include "tests/llm/http_fixture.hpp"

namespace warpsmith::llm::http_provider_test {
namespace {

using namespace http_fixture;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TEST_F(Http, SendsAChatRequestWithNothingButWhatIsNeeded) {
  const ScriptedRequest request = request_of("openai-chat/gpt-6.2-sol");
  EXPECT_EQ(request.path, "/v1/chat/completions");
  EXPECT_EQ(request.headers.at("authorization"), "Bearer " + key);
  EXPECT_EQ(request.body,
            R"({"model":"gpt-6.2-sol","stream":true,"max_completion_tokens":16000,"messages":[)"
            R"({"role":"system","content":"You write CUDA."},{"role":"user","content":"Make it faster."}],)"
            R"("stream_options":{"include_usage":true},"prompt_cache_key":")" +
                content_hash({prompt.system}) + "\"}");
}

TEST_F(Http, SendsAMessagesRequestThatCachesTheSystemText) {
  const ScriptedRequest request = request_of("anthropic/claude-sonnet-5-6");
  EXPECT_EQ(request.path, "/v1/messages");
  EXPECT_EQ(request.headers.at("authorization"), "Bearer " + key);
  EXPECT_EQ(request.headers.at("anthropic-version"), "2026-10-21");
  EXPECT_EQ(request.body, R"({"model":"claude-sonnet-5-6","stream":true,"max_tokens":16000,"system":[{"type":"text",)"
                          R"("text":"You write CUDA.","cache_control":{"type":"ephemeral"}}],)"
                          R"("messages":[{"role":"user","content":"Make it faster."}]})");
}

TEST_F(Http, SpellsTheLimitAndTheEffortAsEachProviderDoes) {
  EXPECT_THAT(request_of("openai-chat/m", "high").body, HasSubstr(R"("reasoning_effort":"high")"));
  EXPECT_THAT(request_of("openrouter/a/m", "low").body,
              AllOf(HasSubstr(R"("model":"a/m")"), HasSubstr(R"("reasoning":{"effort":"low"})")));
  EXPECT_THAT(request_of("deepseek/m", "max").body,
              AllOf(HasSubstr(R"("max_tokens":16000)"), HasSubstr(R"("thinking":{"type":"enabled"})")));
  EXPECT_THAT(request_of("anthropic/m", "low").body,
              HasSubstr(R"("output_config":{"effort":"low"},"thinking":{"type":"adaptive"})"));
  EXPECT_THAT(request_of("Ollama/qwen:7b").body, HasSubstr(R"("model":"qwen:7b","stream":true,"max_tokens":16000)"));
}

TEST_F(Http, TheUsersFileCanChangeTheKeyHeaderAndAddAProvider) {
  const OwnCatalog own(R"(
    providers.anthropic = { key_header = "x-api-key", headers = { anthropic-version = "2023-06-01" } }
    providers.office = { wire = "chat" })");
  const ScriptedRequest request = request_of("anthropic/m");
  EXPECT_EQ(request.headers.at("x-api-key"), key);
  EXPECT_EQ(request.headers.at("anthropic-version"), "2023-06-01");
  EXPECT_FALSE(request.headers.contains("authorization"));
  EXPECT_EQ(request_of("office/m").path, "/v1/chat/completions");
}

TEST_F(Http, ACompatibleServerNeedsNoKeyAndHasNoKnownPrice) {
  const ScriptedServer server(echo);
  const auto provider = make_provider({.model = "compatible/mine", .base_url = server.base_url()});
  EXPECT_EQ(provider->worst_cost_usd(prompt), std::nullopt);
  EXPECT_TRUE(server.requests().empty());
  EXPECT_EQ(provider->ask(prompt, {})->cost_usd, std::nullopt);
  EXPECT_FALSE(server.requests().at(0).headers.contains("authorization"));
}

TEST_F(Http, ChatUsageSeparatesCachedTokensAndReasoningStaysOut) {
  const Reply reply = reply_to(
      "openai-chat/gpt-6.2-sol",
      {.body = events({R"({"choices":[{"delta":{"reasoning_content":"hmm","content":null}}],"error":null})", "ping",
                       R"({"choices":[{"delta":{"content":"a"},"finish_reason":"length"}],"usage":null})",
                       R"({"choices":[],"usage":{"prompt_tokens":1000,"completion_tokens":10,"total_tokens":1050,)"
                       R"("prompt_tokens_details":{"cached_tokens":600,"cache_write_tokens":300}}})",
                       "[DONE]"})});
  EXPECT_EQ(reply.outcome, Outcome::truncated);
  EXPECT_EQ(reply.text, "a");
  EXPECT_EQ(reply.usage->input_tokens, 100);
  EXPECT_EQ(reply.usage->output_tokens, 50);
  EXPECT_DOUBLE_EQ(reply.cost_usd.value(), (100 * 2 + 600 * 0.1 + 300 * 2.5 + 50 * 10) / 1e6);
}

TEST_F(Http, MessagesUsageIsOverwrittenAndThinkingStaysOut) {
  const Reply reply =
      reply_to("anthropic/claude-opus-5-6",
               {.body = events({R"({"type":"message_start","message":{"usage":{"input_tokens":100,"output_tokens":1,)"
                                R"("cache_read_input_tokens":600,"cache_creation_input_tokens":300}}})",
                                R"({"type":"ping"})", R"({"type":"invented_later","delta":3})",
                                R"({"type":"content_block_delta","delta":{"type":"thinking_delta","thinking":"hmm"}})",
                                R"({"type":"content_block_delta","delta":{"type":"text_delta","text":"a"}})",
                                R"({"type":"message_delta","delta":{"stop_reason":"max_tokens"},)"
                                R"("usage":{"input_tokens":null,"output_tokens":50}})",
                                R"({"type":"message_stop"})"})});
  EXPECT_EQ(reply.outcome, Outcome::truncated);
  EXPECT_EQ(reply.text, "a");
  EXPECT_DOUBLE_EQ(reply.cost_usd.value(), (100 * 4 + 600 * 0.2 + 300 * 5 + 50 * 20) / 1e6);
}

TEST_F(Http, APlainBodyWillDoAndMissingUsageIsAnUnknownCost) {
  for (const std::string usage : {"", R"(,"usage":{"prompt_tokens":0,"completion_tokens":0})"}) {
    const Reply reply = reply_to("openai-chat/gpt-6-luna",
                                 json_response(200, R"({"choices":[{"message":{"content":"a"}}])" + usage + "}"));
    EXPECT_EQ(reply.text, "a");
    EXPECT_EQ(reply.outcome, Outcome::done);
    EXPECT_EQ(reply.cost_usd, std::nullopt);
  }
  const Reply reply =
      reply_to("anthropic/claude-opus-5-6", json_response(200, R"({"content":[{"type":"thinking","thinking":"hmm"},)"
                                                               "{\"type\":\"text\",\"text\":\"caf\xE9\"}]}"));
  EXPECT_EQ(reply.text, "caf\uFFFD");
  EXPECT_EQ(reply.cost_usd, std::nullopt);
}

TEST_F(Http, TheServersOwnFigureOfCostWins) {
  const std::string body =
      R"({"choices":[{"message":{"content":"a"}}],"usage":{"prompt_tokens":9,"completion_tokens":9,"cost":0.25}})";
  EXPECT_EQ(reply_to("openrouter/gpt-6-luna", json_response(200, body)).cost_usd, 0.25);
}

TEST_F(Http, ARefusalGivesItsCategoryInPlaceOfTheTextAndIsNotRetried) {
  const Reply billed =
      reply_to("anthropic/claude-opus-5-6",
               {.body = events({R"({"type":"message_start","message":{"usage":{"input_tokens":1000}}})",
                                R"({"type":"content_block_delta","delta":{"type":"text_delta","text":"partial"}})",
                                R"({"type":"message_delta","delta":{"stop_reason":"refusal",)"
                                R"("stop_details":{"category":"frontier_llm","explanation":"Not this."}}})",
                                R"({"type":"message_stop"})"})});
  EXPECT_EQ(billed.outcome, Outcome::refused);
  EXPECT_EQ(billed.text, "frontier_llm: Not this.");
  EXPECT_DOUBLE_EQ(billed.cost_usd.value(), 0.004);

  const std::vector<std::pair<ScriptedResponse, std::string>> cases{
      {{.body = events({R"({"choices":[{"delta":{"content":"x"},"finish_reason":"content_filter"}]})", "[DONE]"})},
       "content_filter"},
      {{.body = events(
            {R"({"choices":[{"delta":{"refusal":"No"}}]})", R"({"choices":[{"finish_reason":"stop"}]})", "[DONE]"})},
       "refusal: No"},
      {json_response(400, R"({"error":{"code":"cyber_policy","message":"No"}})"), "HTTP 400: cyber_policy: No"}};
  for (const auto& [response, text] : cases) {
    const Reply reply = reply_to("openai-chat/m", response);
    EXPECT_EQ(reply.outcome, Outcome::refused);
    EXPECT_EQ(reply.text, text);
  }
}

TEST_F(Http, AChatStreamThatGoesWrongUnder200IsRetried) {
  const std::string start = R"({"choices":[{"delta":{"content":"bad"}}]})";
  const std::string finish = R"({"choices":[{"finish_reason":"stop"}]})";
  for (const std::string& body :
       {std::string(), events({start, "[DONE]"}), events({start, finish}),
        events({start, R"({"choi)", finish, "[DONE]"}),
        events({start, R"({"error":{"code":502,"message":"upstream"}})"}),
        events({R"({"choices":[{"finish_reason":"insufficient_system_resource"}]})", "[DONE]"})}) {
    EXPECT_EQ(reply_to("openai-chat/m", {.body = body}).text, "good") << body;
  }
}

TEST_F(Http, AnErrorEventOfMessagesIsClassifiedLikeAnyOther) {
  EXPECT_EQ(
      reply_to("anthropic/m", {.body = "event: error\n" + events({R"({"error":{"type":"overloaded_error"}})"})}).text,
      "good");
  const ScriptedServer server(
      script({{.body = "event: error\n" + events({R"({"code":400,"type":"exceed_context_size_error"})"})}}));
  EXPECT_THAT(failure_of<PromptTooLong>(choice("anthropic/m", server)), HasSubstr("longer context"));
}

TEST_F(Http, WaitsAsLongAsTheServerAsksAndSaysSo) {
  const ScriptedServer server(
      script({{.status = 429, .body = "slow", .headers = {{"Retry-After", "0.2"}, {"x-request-id", "r1"}}},
              {.status = 529, .headers = {{"retry-after-ms", "100"}, {"Retry-After", "50"}}}}));
  EXPECT_EQ(ask(choice("openai-chat/m", server)).text, "good");
  EXPECT_THAT(notes_, ElementsAre("openai-chat/m: HTTP 429: slow (request r1); trying again in 0.2 s",
                                  "openai-chat/m: HTTP 529; trying again in 0.1 s"));
}

TEST_F(Http, WhatWouldOnlyFailAgainIsAskedOnceAndGetsARemedy) {
  const std::vector<std::pair<ScriptedResponse, std::string>> cases{
      {json_response(429, R"({"error":{"type":"insufficient_quota"}})"), "add credit"},
      {json_response(401, "{}"), "check the key in TEST_SECRET"},
      {json_response(404, "{}"), "check the model's name"},
      {json_response(400, R"({"error":{"message":"Unknown\n\u001b[2J field"}})"), "HTTP 400: Unknown [2J field\n"},
      {{.status = 307, .headers = {{"Location", "/v1/chat/completions"}}}, "HTTP 307"},
      {{.body = "<html>Welcome</html>", .content_type = "text/html"}, "not a reply in the `chat` format"},
      {{.status = 500, .headers = {{"x-should-retry", "false"}}}, "HTTP 500"},
      {{.status = 429, .headers = {{"Retry-After", "86400"}}}, "a wait of 86400 s"},
      {{.status = 429, .headers = {{"Retry-After", "Fri, 01 Jan 2100 00:00:00 GMT"}}}, "asks for a wait"}};
  for (const auto& [response, text] : cases) {
    const ScriptedServer server(script({response}));
    EXPECT_THAT(failure_of(choice("openai-chat/m", server)), HasSubstr(text));
    EXPECT_EQ(server.requests().size(), 1);
  }
}

TEST_F(Http, AKeyThatTheServerQuotesReachesNoMessageOrReply) {
  const ScriptedServer server(script({{.status = 503, .body = key},
                                      {.status = 401, .body = std::string(480, '.') + key},
                                      streamed_reply({}, "you sent " + key)}));
  ModelChoice chosen = choice("openai-chat/m", server);
  chosen.base_url = replace_all(chosen.base_url, "//", "//me:hidden@") + "?token=hidden";
  EXPECT_THAT(failure_of(chosen), AllOf(HasSubstr("[key]"), Not(HasSubstr("test-key")), Not(HasSubstr("hidden"))));
  EXPECT_THAT(notes_, ElementsAre(HasSubstr("HTTP 503: [key];")));
  EXPECT_EQ(ask(chosen).text, "you sent [key]");
}

TEST_F(Http, AKeyThatIsAWordOfTheCodeStaysInAReply) {
  const Variable word("TEST_SECRET", "template");
  EXPECT_EQ(reply_to("compatible/m", streamed_reply({}, "template <int N>")).text, "template <int N>");
}

TEST_F(Http, TheDeadlineOfACallCoversItsStreamAndItsWaits) {
  for (const ScriptedResponse& response : {ScriptedResponse{.ending = Ending::keep_alive},
                                           ScriptedResponse{.status = 429, .headers = {{"Retry-After", "100"}}}}) {
    const ScriptedServer server(script({response}));
    ModelChoice chosen = choice("compatible/m", server);
    chosen.limits.call = Seconds(0.2);
    EXPECT_THAT(failure_of<OneCallFailed>(chosen), HasSubstr("--max-call-time"));
  }
}

TEST_F(Http, SaysWhenOllamaSeemsToHaveCutThePrompt) {
  for (const char* tokens : {"4096", "4321"}) {
    reply_to("ollama/m",
             json_response(200, R"({"choices":[{"message":{}}],"usage":{"completion_tokens":1,"prompt_tokens":)" +
                                    std::string(tokens) + "}}"));
  }
  EXPECT_THAT(notes_, ElementsAre(HasSubstr("read only 4096 tokens")));
}

TEST_F(Http, GivesUpWhereNothingListens) {
  const ModelChoice chosen = choice("compatible/m", ScriptedServer(echo));
  ModelChoice impatient = chosen;
  impatient.limits.patience_if_never_reached = Seconds(0.01);
  EXPECT_THAT(failure_of(impatient), AllOf(HasSubstr(chosen.base_url), HasSubstr("that the server is running")));
}

TEST_F(Http, AStalledStreamAndAnEndlessOneBothTimeOut) {
  const ScriptedServer stalled(script({{.ending = Ending::stall}}));
  ModelChoice chosen = choice("openai-chat/m", stalled);
  chosen.limits.idle = Seconds(0.3);
  EXPECT_EQ(ask(chosen).text, "good");
  EXPECT_THAT(notes_.at(0), HasSubstr("nothing came for 0.3 s"));

  notes_.clear();
  const ScriptedServer endless(script({{.ending = Ending::keep_alive}}));
  chosen = choice("openai-chat/m", endless);
  chosen.limits.total = Seconds(0.3);
  EXPECT_EQ(ask(chosen).text, "good");
  EXPECT_THAT(notes_.at(0), HasSubstr("took over 0.3 s"));
}

TEST_F(Http, AReplyPastTheSizeLimitIsAnError) {
  const std::string line(5000, 'x');
  for (const ScriptedResponse& response :
       {streamed_reply({}, replace_all(line, std::string(50, 'x'), std::string(50, 'x') + "\n")),
        ScriptedResponse{.body = "data: " + line, .ending = Ending::stall},
        json_response(200, R"({"choices":")" + line)}) {
    const ScriptedServer server(script({response}));
    ModelChoice chosen = choice("openai-chat/m", server);
    chosen.limits.reply_bytes = 4096;
    EXPECT_THAT(failure_of(chosen), HasSubstr("larger than the limit of 4 KiB"));
  }
}

TEST_F(Http, AReplyThatWouldExhaustTheReaderIsRefusedAtOnce) {
  const std::string deep = R"({"a":)" + std::string(1000, '[');
  const std::string wide = "[" + replace_all(std::string(6000, 'x'), "x", "{},") + "{}]";
  const std::vector<std::pair<ScriptedResponse, std::string>> cases{
      {json_response(200, deep), "nested over 64 deep"},
      {json_response(500, deep), "nested over 64 deep"},
      {{.body = events({deep})}, "nested over 64 deep"},
      {json_response(200, wide), "over 5000 values"},
      {{.body = events(std::vector<std::string>(600, R"({"reasoning":")" + std::string(1000, 'x') + "\"}"))},
       "stream is larger than the limit of 512 KiB"}};
  for (const auto& [response, message] : cases) {
    const ScriptedServer server(script({response}));
    ModelChoice chosen = choice("openai-chat/m", server);
    chosen.limits.reply_bytes = 32 << 10;
    EXPECT_THAT(failure_of(chosen), HasSubstr(message));
    EXPECT_EQ(server.requests().size(), 1U);
  }
}

TEST_F(Http, AReplyMayHaveAByteOrderMarkBadBytesAndBracketsInItsText) {
  const std::string brackets(100, '{');
  const std::string part = R"({"content":"\")" + brackets + "caf\xE9" + R"("},"finish_reason":"stop"}]})";
  const std::string mark = "\xEF\xBB\xBF";
  for (const ScriptedResponse& response :
       {json_response(200, mark + "{\r\n" + R"("choices":[{"message":)" + part + "\r\n"),
        ScriptedResponse{.body = mark + R"(data: {"choices":[{"delta":)" + part + "\r\n\r\ndata: [DONE]\r\n\r\n"}}) {
    EXPECT_THAT(reply_to("openai-chat/m", response).text, testing::StartsWith('"' + brackets + "caf"));
  }
}

TEST_F(Http, AStopRequestEndsAStreamAndAWait) {
  std::stop_source during_stream;
  const ScriptedServer stalled([&](const ScriptedRequest&) {
    during_stream.request_stop();
    return ScriptedResponse{.ending = Ending::stall};
  });
  EXPECT_FALSE(make_provider(choice("openai-chat/m", stalled))->ask(prompt, during_stream.get_token()));
  EXPECT_FALSE(make_provider(choice("openai-chat/m", stalled))->ask(prompt, during_stream.get_token()));
  EXPECT_EQ(stalled.requests().size(), 1);

  std::stop_source during_wait;
  const ScriptedServer busy(script({{.status = 429, .headers = {{"Retry-After", "800"}}}}));
  ModelChoice chosen = choice("openai-chat/m", busy);
  chosen.notify = [&](const std::string&) { during_wait.request_stop(); };
  EXPECT_FALSE(make_provider(chosen)->ask(prompt, during_wait.get_token()));
}

class EachFormat : public Http, public testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(Http, EachFormat,
                         testing::Values("openai-chat/gpt-6.2-sol", "openai/gpt-6.2-sol",
                                         "anthropic/claude-sonnet-5-6"));

TEST_P(EachFormat, CarriesTextBothWaysAndPricesIt) {
  const ScriptedServer server(echo);
  const auto provider = make_provider(choice(GetParam(), server));
  const std::string code = "```cuda\r\n\n\ndata: [DONE]\n\"\\\tπ\n```\n" + std::string(100000, 'x');
  const Prompt asked{"coder", "caf\xE9", code};
  const Reply reply = provider->ask(asked, {}).value();
  EXPECT_EQ(reply.outcome, Outcome::done);
  EXPECT_TRUE(reply.text == "caf\uFFFD|" + code);
  EXPECT_DOUBLE_EQ(reply.cost_usd.value(), (scripted_input_tokens * 2 + scripted_output_tokens * 10) / 1e6);
  EXPECT_GT(provider->worst_cost_usd(asked), reply.cost_usd);
}

TEST_P(EachFormat, AReplyWithoutItsTerminalEventFailsWhateverTextCame) {
  for (const Ending ending : {Ending::clean, Ending::drop}) {
    const ScriptedServer server([&](const ScriptedRequest& request) {
      const std::string whole = streamed_reply(request, "text").body;
      return ScriptedResponse{.body = whole.substr(0, whole.rfind("data:")), .ending = ending};
    });
    EXPECT_THAT(failure_of(choice(GetParam(), server)), HasSubstr("gave no reply in 4 attempts"));
  }
}

TEST_P(EachFormat, TheTerminalEventEndsTheReplyHoweverTheConnectionEnds) {
  const std::string whole = streamed_reply(request_of(GetParam()), "text").body;
  EXPECT_EQ(reply_to(GetParam(), {.body = whole, .ending = Ending::stall}).text, "text");
  EXPECT_EQ(reply_to(GetParam(), {.body = std::string(trim(whole))}).text, "text");
}

TEST_P(EachFormat, ServesManyThreadsAtOnce) {
  const ScriptedServer server(echo);
  const auto provider =
      make_provider({.model = GetParam(), .base_url = server.base_url(), .api_key_env = "TEST_SECRET"});
  std::array<std::string, 4> texts;
  {
    std::vector<std::jthread> threads;
    threads.reserve(texts.size());
    for (std::size_t i = 0; i < texts.size(); ++i) {
      threads.emplace_back([&, i] { texts[i] = provider->ask({"coder", "", std::to_string(i)}, {})->text; });
    }
  }
  EXPECT_THAT(texts, ElementsAre("|0", "|1", "|2", "|3"));
}

}  // namespace
}  // namespace warpsmith::llm::http_provider_test
