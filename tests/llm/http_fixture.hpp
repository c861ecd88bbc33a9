#pragma once

#include "harness/base/process.hpp"
#include "harness/base/text.hpp"
#include "tests/llm/support.hpp"
#include "tests/scripted_server/scripted_server.hpp"

namespace warpsmith::llm::http_fixture {

using Ending = ScriptedResponse::Ending;

inline const std::string key = "test-key-0123456789abcdef";

inline std::string echo(const std::string& system, const std::string& user) { return system + "|" + user; }

/// Gives these responses in turn, then good ones.
inline ScriptedServer::Handler script(std::vector<ScriptedResponse> responses) {
  return [responses = std::move(responses), next = std::size_t{0}](const ScriptedRequest& request) mutable {
    return next < responses.size() ? responses[next++] : streamed_reply(request, "good");
  };
}

inline std::string events(const std::vector<std::string>& data) { return "data: " + join(data, "\n\ndata: ") + "\n\n"; }

inline ScriptedResponse json_response(int status, const std::string& body) {
  return {.status = status, .body = body, .content_type = "application/json"};
}

class Http : public testing::Test {
 protected:
  ModelChoice choice(const std::string& model, const ScriptedServer& server) {
    return {.model = model,
            .base_url = server.base_url(),
            .api_key_env = "TEST_SECRET",
            .notify = [this](const std::string& line) { notes_.push_back(line); },
            .limits = {.first_wait = Seconds(0.001), .longest_wait = Seconds(0.002)}};
  }

  Reply reply_to(const std::string& model, const ScriptedResponse& response) {
    const ScriptedServer server(script({response}));
    return ask(choice(model, server));
  }

  ScriptedRequest request_of(const std::string& model, const std::string& effort = "") {
    const ScriptedServer server(echo);
    ModelChoice chosen = choice(model, server);
    chosen.reasoning_effort = effort;
    ask(chosen);
    return server.requests().at(0);
  }

  std::vector<std::string> notes_;
  const Variable secret_{"TEST_SECRET", key + "\r\n"};
};

}  // namespace warpsmith::llm::http_fixture
