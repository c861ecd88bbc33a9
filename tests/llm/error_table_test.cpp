// Each error that a vendor is known to send, through a server, to what is done about it.

#include "agents/llm/purse.hpp"
#include "tests/llm/http_fixture.hpp"

namespace warpsmith::llm::error_table_test {
namespace {

using namespace http_fixture;
using testing::HasSubstr;

struct Row {
  std::string model;
  ScriptedResponse response;
};

Row openai(int status, const std::string& fields) {
  return {"openai/gpt-6.2-sol", json_response(status, R"({"error":{)" + fields + R"(,"param":null}})")};
}

Row anthropic(int status, const std::string& fields) {
  return {"anthropic/claude-sonnet-5-6", json_response(status, R"({"type":"error","error":{)" + fields + "}}")};
}

Row other(int status, const std::string& body) { return {"compatible/gpt-6.2-sol", json_response(status, body)}; }

Row in_stream(const std::string& model, const std::string& event) { return {model, {.body = events({event})}}; }

std::string said(const std::string& message) { return R"({"error":{"message":")" + message + R"("}})"; }

class ErrorTable : public Http {
 protected:
  /// Each is asked once, costs nothing, and throws exactly this kind of error with the remedy.
  template <class Error = EnvironmentError>
  void expect_stop(const std::string& remedy, const std::vector<Row>& rows) {
    for (const auto& [model, response] : rows) {
      SCOPED_TRACE(std::to_string(response.status) + " " + response.body);
      const ScriptedServer server(script({response}));
      Tab tab;
      try {
        ADD_FAILURE() << make_provider(choice(model, server))->ask_on(tab, prompt, {}).value().text;
      } catch (const EnvironmentError& error) {
        EXPECT_EQ(typeid(error), typeid(Error));
        EXPECT_THAT(error.what(), HasSubstr(remedy));
      }
      EXPECT_EQ(server.requests().size(), 1);
      EXPECT_EQ(tab.known_usd() + tab.doubtful_usd(), 0);
    }
  }

  void expect_retry(const Limits& limits, const std::vector<Row>& rows) {
    for (const auto& [model, response] : rows) {
      const ScriptedServer server(script({response, response}));
      ModelChoice chosen = choice(model, server);
      chosen.limits.patience_if_never_answered = limits.patience_if_never_answered;
      EXPECT_EQ(ask(chosen).text, "good") << response.status << response.body;
      EXPECT_EQ(server.requests().size(), 3) << response.status << response.body;
    }
  }
};

TEST_F(ErrorTable, NoMoneyStops) {
  expect_stop(
      "add credit",
      {openai(429, R"("type":"insufficient_quota","code":null)"), openai(429, R"("code":"credit_balance_exhausted")"),
       openai(429, R"("code":"project_spend_limit_exceeded")"),
       openai(429, R"("code":"organization_usage_limit_exceeded")"),
       in_stream("openai/gpt-6.2-sol", R"({"type":"error","code":"insufficient_quota","message":"m"})"),
       in_stream("openai/gpt-6.2-sol", R"({"type":"error","error":{"code":"insufficient_quota"}})"),
       in_stream("openai/gpt-6.2-sol",
                 R"({"type":"response.failed","response":{"error":{"code":"insufficient_quota"}}})"),
       anthropic(402, R"("type":"billing_error")"),
       anthropic(429, R"("type":"rate_limit_error","details":{"error_code":"enforced_spend_limit_reached"})"),
       anthropic(429, R"("type":"rate_limit_error","details":{"error_code":"contract_spend_limit_reached"})"),
       anthropic(400, R"("type":"invalid_request_error","message":"Your credit balance is too low")"),
       anthropic(400, R"("type":"invalid_request_error","message":"You have reached your specified limit")"),
       other(402, ""), in_stream("compatible/gpt-6.2-sol", R"({"error":{"code":402}})")});
}

TEST_F(ErrorTable, ARefusalIsAReplyWithItsCategory) {
  const std::vector<std::pair<Row, std::string>> rows{
      {openai(400, R"("code":"bio_policy")"), "bio_policy"},
      {openai(403, R"("code":"cyber_policy")"), "cyber_policy"},
      {openai(400, R"("code":"misalignment_policy_violation")"), "misalignment_policy_violation"},
      {in_stream("openai/m", R"({"type":"response.failed","response":{"error":{"code":"cyber_policy"}}})"), "cyber"},
      {in_stream("openai/m",
                 R"({"type":"response.incomplete","response":{"incomplete_details":{"reason":"content_filter"}}})"),
       "content_filter"},
      // These streams break off, which must not lead to asking again.
      {in_stream("openai/m", R"({"type":"response.refusal.delta","delta":"No"})"), "refusal: No"},
      {in_stream("compatible/m", R"({"choices":[{"delta":{"refusal":"No"}}]})"), "refusal: No"},
      {in_stream("anthropic/m", R"({"type":"message_delta","delta":{"stop_reason":"refusal","stop_details":null}})"),
       "refusal"},
      {other(403, R"({"error":{"code":403,"metadata":{"error_type":"refusal"}}})"), "refusal"},
      {other(403, R"({"error":{"code":403,"metadata":{"error_type":"content_policy_violation"}}})"), "content_policy"}};
  for (const auto& [row, category] : rows) {
    const Reply reply = reply_to(row.model, row.response);
    EXPECT_EQ(reply.outcome, Outcome::refused) << row.response.body;
    EXPECT_THAT(reply.text, HasSubstr(category));
  }
}

TEST_F(ErrorTable, ABadKeyStops) {
  expect_stop("check the key in TEST_SECRET",
              {openai(401, R"("code":"invalid_api_key")"), openai(403, R"("code":7)"),
               anthropic(401, R"("type":"authentication_error")"), anthropic(403, R"("type":"permission_error")"),
               other(401, ""), other(403, "<html>"), other(400, "[" + said("Please pass a valid API key") + "]")});
}

TEST_F(ErrorTable, AnUnknownModelOrUrlStops) {
  expect_stop("check the model's name",
              {openai(404, R"("code":"model_not_found")"), anthropic(404, R"("type":"not_found_error")"),
               other(404, R"({"error":"not there"})"), other(400, said("x is not a valid model ID")),
               other(400, said("Model Not Exist"))});
}

TEST_F(ErrorTable, AnOverflowAsksForAShorterPrompt) {
  expect_stop<PromptTooLong>(
      "longer context",
      {openai(400, R"("code":"context_length_exceeded")"), openai(400, R"("message":"It exceeds the context window")"),
       openai(429, R"("code":"rate_limit_exceeded","message":"Request too large for m")"),
       anthropic(400, R"("type":"invalid_request_error","message":"prompt is too long: 9 > 8")"), other(413, ""),
       other(400, R"({"object":"error","message":"This model's maximum context length is 8"})"),
       other(400, "[" + said("The input token count (9) exceeds the maximum") + "]"),
       other(400, R"({"error":{"code":400,"type":"exceed_context_size_error"}})")});
}

TEST_F(ErrorTable, AnOverflowThatCountsTheReplyFirstShrinksThat) {
  const auto too_long = [](const char* limit) {
    return json_response(400, said(std::string("maximum context length is 8192; you asked for ") + limit));
  };
  const ScriptedServer server(script({too_long("16000"), too_long("8000")}));
  EXPECT_EQ(ask(choice("vllm/m", server)).text, "good");
  EXPECT_THAT(server.requests().at(2).body, HasSubstr(R"("max_tokens":4000)"));

  const ScriptedServer tiny(script({too_long("16000"), too_long("8000"), too_long("4000"), too_long("2000")}));
  EXPECT_THAT(failure_of<PromptTooLong>(choice("vllm/m", tiny)), HasSubstr("in 4 attempts"));
}

TEST_F(ErrorTable, ARateLimitIsWaitedOutEvenOnTheFirstCall) {
  expect_retry({.patience_if_never_answered = {}},
               {openai(429, R"("code":"rate_limit_exceeded")"),
                openai(429, R"("code":"slow_down")"),
                in_stream("openai/m", R"({"type":"error","code":"slow_down"})"),
                anthropic(429, R"("type":"rate_limit_error")"),
                other(429, ""),
                other(403, R"({"error":{"code":"rate_limit_exceeded"}})"),
                {"openrouter/m", {.status = 402, .headers = {{"Retry-After", "0"}}}}});
}

TEST_F(ErrorTable, WhatMayPassIsRetried) {
  expect_retry({}, {openai(503, R"("code":"server_is_overloaded")"),
                    openai(500, R"("type":"server_error")"),
                    in_stream("openai/m", R"({"type":"response.failed","response":{"error":{"code":"server_error"}}})"),
                    anthropic(529, R"("type":"overloaded_error")"),
                    anthropic(500, R"("type":"api_error")"),
                    anthropic(504, R"("type":"timeout_error")"),
                    in_stream("anthropic/m", R"({"type":"error","error":{"type":"api_error"}})"),
                    other(408, ""),
                    other(409, ""),
                    other(502, "<html>Bad gateway</html>"),
                    {"compatible/m", {.ending = Ending::drop}},
                    in_stream("openrouter/m", R"({"choices":[{"finish_reason":"error"}]})"),
                    {"compatible/m", {.status = 400, .headers = {{"x-should-retry", "true"}}}}});
}

TEST_F(ErrorTable, AnyOtherRejectionStopsWithItsMessage) {
  expect_stop("no such field", {openai(400, R"("message":"no such field")"),
                                anthropic(400, R"("type":"api_error","message":"no such field")"),
                                other(422, R"({"detail":["no such field"]})"),
                                in_stream("compatible/m", R"({"error":{"type":"invalid_request_error",)"
                                                          R"("message":"no such field"}})")});
}

}  // namespace
}  // namespace warpsmith::llm::error_table_test
