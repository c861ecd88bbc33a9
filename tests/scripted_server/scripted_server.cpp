#include "tests/scripted_server/scripted_server.hpp"

#include <fmt/core.h>
#include <httplib.h>

#include <atomic>
#include <mutex>
#include <nlohmann/json.hpp>
#include <thread>

#include "harness/base/error.hpp"
#include "harness/base/json_fwd.hpp"
#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

using namespace std::chrono_literals;
using Ending = ScriptedResponse::Ending;

/// The text as JSON strings of a line each, as a model's reply comes in pieces.
std::vector<std::string> quoted_pieces(std::string_view text) {
  std::vector<std::string> pieces;
  while (!text.empty()) {
    const std::size_t size = std::min(text.find('\n'), text.size() - 1) + 1;
    pieces.push_back(json_text(Json(text.substr(0, size))));
    text.remove_prefix(size);
  }
  return pieces;
}

std::string chat_stream(const std::string& text) {
  std::string stream;
  const auto send = [&](const std::string& data) { stream += "data: " + data + "\n\n"; };
  send(R"({"choices":[{"index":0,"delta":{"role":"assistant","content":null},"finish_reason":null}]})");
  for (const std::string& piece : quoted_pieces(text)) {
    send(R"({"choices":[{"index":0,"delta":{"content":)" + piece + R"(},"finish_reason":null}]})");
  }
  send(R"({"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]})");
  send(fmt::format(R"({{"choices":[],"usage":{{"prompt_tokens":{},"completion_tokens":{}}}}})", scripted_input_tokens,
                   scripted_output_tokens));
  send("[DONE]");
  return stream;
}

std::string typed_event(const std::string& type, const std::string& fields) {
  return fmt::format("event: {0}\ndata: {{\"type\":\"{0}\"{1}}}\n\n", type, fields);
}

std::string messages_stream(const std::string& text) {
  std::string stream;
  const auto send = [&](const char* type, const std::string& fields) { stream += typed_event(type, fields); };
  send("message_start",
       fmt::format(R"(,"message":{{"usage":{{"input_tokens":{},"output_tokens":1}}}})", scripted_input_tokens));
  send("content_block_start", R"(,"index":0,"content_block":{"type":"text","text":""})");
  for (const std::string& piece : quoted_pieces(text)) {
    send("content_block_delta", R"(,"index":0,"delta":{"type":"text_delta","text":)" + piece + "}");
  }
  send("content_block_stop", R"(,"index":0)");
  send("message_delta",
       fmt::format(R"(,"delta":{{"stop_reason":"end_turn"}},"usage":{{"output_tokens":{}}})", scripted_output_tokens));
  send("message_stop", "");
  return stream;
}

std::string responses_stream(const std::string& text) {
  std::string stream;
  const auto send = [&](const std::string& type, const std::string& fields) {
    stream += typed_event("response." + type, fields);
  };
  send("created", R"(,"response":{"status":"in_progress","error":null})");
  for (const std::string& piece : quoted_pieces(text)) send("output_text.delta", R"(,"delta":)" + piece);
  send("output_text.done", R"(,"text":)" + json_text(Json(text)));
  send("completed",
       fmt::format(R"(,"response":{{"status":"completed","usage":{{"input_tokens":{},"output_tokens":{}}}}})",
                   scripted_input_tokens, scripted_output_tokens));
  return stream;
}

std::string text_of(const Json& content) { return content.is_string() ? content : content.at(0).at("text"); }

ScriptedRequest read_request(const httplib::Request& http) {
  ScriptedRequest request{.path = http.path, .body = http.body};
  for (const auto& [name, value] : http.headers) request.headers[lower_case(name)] = value;
  const Json body = Json::parse(http.body);
  for (const char* field : {"system", "instructions"}) {
    if (body.contains(field)) request.system = text_of(body.at(field));
  }
  for (const Json& message : body.at(body.contains("input") ? "input" : "messages")) {
    (message.at("role") == "user" ? request.user : request.system) = text_of(message.at("content"));
  }
  return request;
}

}  // namespace

ScriptedResponse streamed_reply(const ScriptedRequest& request, const std::string& text) {
  if (request.path.ends_with("/responses")) return {.body = responses_stream(text)};
  return {.body = request.path.ends_with("/messages") ? messages_stream(text) : chat_stream(text)};
}

struct ScriptedServer::State {
  Handler handler;
  std::mutex handler_mutex;
  std::mutex requests_mutex;
  std::vector<ScriptedRequest> requests;
  std::atomic<bool> is_closing = false;
  std::unique_ptr<httplib::Server> server;
  std::string scheme;
  int port = 0;
  std::jthread listener;

  ScriptedResponse answer(const ScriptedRequest& request) {
    {
      const std::scoped_lock lock(requests_mutex);
      requests.push_back(request);
    }
    const std::scoped_lock lock(handler_mutex);
    return handler(request);
  }

  /// Returns false to drop the connection.
  bool send(const ScriptedResponse& response, httplib::DataSink& sink) const {
    if (!response.body.empty()) sink.write(response.body.data(), response.body.size());
    if (response.ending == Ending::clean) sink.done();
    if (response.ending == Ending::clean || response.ending == Ending::drop) return response.ending == Ending::clean;
    constexpr std::string_view comment = ": keep-alive\n\n";
    while (!is_closing && (response.ending == Ending::stall || sink.write(comment.data(), comment.size()))) {
      std::this_thread::sleep_for(5ms);
    }
    return false;
  }
};

ScriptedServer::ScriptedServer(TextHandler handler, const Tls& tls)
    : ScriptedServer(
          [handler = std::move(handler)](const ScriptedRequest& request) {
            return streamed_reply(request, handler(request.system, request.user));
          },
          tls) {}

ScriptedServer::ScriptedServer(Handler handler, const Tls& tls) : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.handler = std::move(handler);
  state.scheme = tls.certificate.empty() ? "http" : "https";
  state.server = tls.certificate.empty()
                     ? std::make_unique<httplib::Server>()
                     : std::make_unique<httplib::SSLServer>(tls.certificate.c_str(), tls.private_key.c_str());
  state.server->Post(
      ".*/(chat/completions|responses|messages)", [&state](const httplib::Request& in, httplib::Response& out) {
        const ScriptedResponse response = state.answer(read_request(in));
        out.status = response.status;
        for (const auto& [name, value] : response.headers) out.headers.emplace(name, value);
        const char* type = response.content_type.c_str();  // All that httplib 0.10 takes.
        out.set_chunked_content_provider(
            type, [&state, response](std::size_t, httplib::DataSink& sink) { return state.send(response, sink); });
      });
  state.port = state.server->bind_to_any_port("127.0.0.1");
  if (state.port < 0) throw EnvironmentError("the scripted server cannot listen on loopback");
  state.listener = std::jthread([&state] { state.server->listen_after_bind(); });
  // A stop that came before this would be lost.
  while (!state.server->is_running()) std::this_thread::sleep_for(1ms);
}

ScriptedServer::~ScriptedServer() {
  state_->is_closing = true;
  state_->server->stop();
}

std::string ScriptedServer::base_url() const {
  return fmt::format("{}://127.0.0.1:{}/v1", state_->scheme, state_->port);
}

std::vector<ScriptedRequest> ScriptedServer::requests() const {
  const std::scoped_lock lock(state_->requests_mutex);
  return state_->requests;
}

}  // namespace warpsmith
