// JSON-RPC, a message a line. Each request shows which generation of the protocol it belongs to: a stateless one
// carries its version in `_meta`, and any other must follow `initialize`.

#include "src/mcp/server.hpp"

#include <unistd.h>

#include <algorithm>
#include <future>
#include <list>
#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/json_lines.hpp"

namespace warpsmith::mcp {
namespace {

constexpr const char* stateless_version = "2026-07-28";
constexpr std::string_view batching_version = "2025-03-26";
constexpr std::array<std::string_view, 4> handshake_versions{"2025-11-25", "2025-06-18", batching_version,
                                                             "2024-11-05"};

constexpr const char* version_key = "io.modelcontextprotocol/protocolVersion";
constexpr const char* capabilities_key = "io.modelcontextprotocol/clientCapabilities";
constexpr const char* server_key = "io.modelcontextprotocol/serverInfo";
constexpr int list_lifetime_ms = 3'600'000;

constexpr const char* instructions =
    "Judges and times CUDA kernels, with or without a GPU. To make one faster: `profile` it, read `lessons`, write a "
    "copy with one change, and `compare` that with the original as `task`. Only the verdict `correct` passes a file. "
    "Say so when a time is modelled: it ranks files, and proves no speed-up. Give absolute paths.";

enum class RpcCode {
  not_json = -32700,
  bad_request = -32600,
  no_such_method = -32601,
  bad_params = -32602,
  internal = -32603,
  bad_version = -32022,
};

struct RpcError : std::runtime_error {
  RpcError(RpcCode kind, const std::string& message, Json detail = {})
      : std::runtime_error(message), code(kind), data(std::move(detail)) {}

  RpcCode code;
  Json data;
};

/// Null if it is not there, or if `object` is none.
const Json& member(const Json& object, const char* key) {
  static const Json none;
  return object.contains(key) ? object.at(key) : none;
}

bool is_identifier(const Json& value) { return value.is_string() || value.is_number_integer(); }

Json server_info() { return {{"name", "warpsmith"}, {"version", WARPSMITH_VERSION}}; }
Json capabilities() { return {{"tools", Json::object()}}; }

/// The answers to one line. They are sent when the last of its requests lets go, so that a batch gets one line back.
class Answers {
 public:
  explicit Answers(bool is_batch) : is_batch_(is_batch) {}
  Answers(const Answers&) = delete;
  Answers& operator=(const Answers&) = delete;
  ~Answers() {
    if (!list_.empty()) print_json_line(is_batch_ ? list_ : list_.front());
  }

  void add(const Json& id, const char* key, Json value) {
    const std::scoped_lock lock(mutex_);
    list_.push_back({{"jsonrpc", "2.0"}, {"id", id}, {key, std::move(value)}});
  }

  void add(const Json& id, const RpcError& error) {
    Json object{{"code", static_cast<int>(error.code)}, {"message", error.what()}};
    if (!error.data.is_null()) object["data"] = error.data;
    add(id, "error", std::move(object));
  }

 private:
  bool is_batch_;
  std::mutex mutex_;
  Json list_ = Json::array();
};

struct Request {
  Json id;
  std::string method;
  Json params;
  bool is_stateless = false;
  std::shared_ptr<Answers> answers;

  void answer(Json result) const {
    if (is_stateless) result.update({{"resultType", "complete"}, {"_meta", {{server_key, server_info()}}}});
    answers->add(id, "result", std::move(result));
  }

  void answer_as_cacheable(Json result) const {
    if (is_stateless) result.update({{"ttlMs", list_lifetime_ms}, {"cacheScope", "public"}});
    answer(std::move(result));
  }
};

/// Empty unless the request asks for it.
Progress progress_for(const Request& request) {
  const Json& token = member(member(request.params, "_meta"), "progressToken");
  if (!is_identifier(token)) return {};
  return [&token, count = 0](const std::string& line) mutable {
    print_json_line({{"jsonrpc", "2.0"},
                     {"method", "notifications/progress"},
                     {"params", {{"progressToken", token}, {"progress", ++count}, {"message", line}}}});
  };
}

class Server {
 public:
  Server(UserFlags flags, std::stop_token stop) : toolbox_(std::move(flags)), stop_(std::move(stop)) {}

  void receive(std::string_view line) {
    std::erase_if(calls_, [](const Call& call) { return call.done.wait_for(Seconds()) == std::future_status::ready; });
    Json message;
    try {
      message = parse_json_line(line);
    } catch (const InputError& error) {
      return Answers(false).add(nullptr, {RpcCode::not_json, error.what()});
    }
    const bool is_batch = message.is_array() && !message.empty() && agreed_version_ == batching_version;
    const auto answers = std::make_shared<Answers>(is_batch);
    if (!is_batch) return take(message, answers);
    for (const Json& part : message) take(part, answers);
  }

 private:
  struct Call {
    Json id;
    std::stop_source cancel;
    std::future<void> done;  ///< Its destruction waits.
  };

  void take(const Json& message, const std::shared_ptr<Answers>& answers) {
    const Json& id = member(message, "id");
    const Json& method = member(message, "method");
    const Json& params = member(message, "params");
    // This server asks nothing, so it has no use for an answer.
    if (method.is_null() && (message.contains("result") || message.contains("error"))) return;
    try {
      if (member(message, "jsonrpc") != "2.0" || !method.is_string() ||
          (message.contains("id") && !is_identifier(id))) {
        throw RpcError(RpcCode::bad_request, "this is not a request of JSON-RPC 2.0");
      }
      if (id.is_null()) {
        if (method == "notifications/cancelled") cancel(member(params, "requestId"));
        return;
      }
      if (!params.is_null() && !params.is_object()) throw RpcError(RpcCode::bad_params, "`params` must be an object");
      handle({id, method, params, method != "initialize" && is_stateless(params), answers});
    } catch (const RpcError& error) {
      answers->add(is_identifier(id) ? id : Json(), error);
    } catch (const std::exception& error) {
      answers->add(id, {RpcCode::internal, error.what()});
    }
  }

  static bool is_stateless(const Json& params) {
    const Json& version = member(member(params, "_meta"), version_key);
    const Json& abilities = member(member(params, "_meta"), capabilities_key);
    if (version.is_null() && abilities.is_null()) return false;
    if (!version.is_string() || !abilities.is_object()) {
      throw RpcError(RpcCode::bad_params,
                     std::string("`_meta` needs both ") + version_key + " and " + capabilities_key);
    }
    if (version != stateless_version) {
      throw RpcError(RpcCode::bad_version, "this version of the protocol is not supported",
                     {{"supported", Json::array({stateless_version})}, {"requested", version}});
    }
    return true;
  }

  void handle(Request request) {
    const std::string& method = request.method;
    if (method == "initialize") return initialize(request);
    if (method == "ping") return request.answer(Json::object());
    if (method != "server/discover" && method != "tools/list" && method != "tools/call") {
      throw RpcError(RpcCode::no_such_method, "there is no method `" + method + "`");
    }
    if (!request.is_stateless && (agreed_version_.empty() || method == "server/discover")) {
      throw RpcError(RpcCode::bad_params, std::string("send `initialize` first, or give `_meta` with ") + version_key +
                                              " and " + capabilities_key);
    }
    if (method == "tools/call") return start_call(std::move(request));
    if (method == "server/discover") {
      return request.answer_as_cacheable({{"supportedVersions", Json::array({stateless_version})},
                                          {"capabilities", capabilities()},
                                          {"instructions", instructions}});
    }
    Json list = Json::array();
    for (const Tool& tool : tools()) list.push_back(tool.description_for_clients());
    request.answer_as_cacheable({{"tools", list}});
  }

  void initialize(const Request& request) {
    const Json& asked = member(request.params, "protocolVersion");
    const std::string version = asked.is_string() ? asked.get<std::string>() : "";
    agreed_version_ = std::ranges::count(handshake_versions, version) > 0 ? version : handshake_versions.front();
    request.answer({{"protocolVersion", agreed_version_},
                    {"capabilities", capabilities()},
                    {"serverInfo", server_info()},
                    {"instructions", instructions}});
  }

  /// On a thread of its own, so that a cancellation can be read meanwhile.
  void start_call(Request request) {
    const Json& name = member(request.params, "name");
    const auto tool = std::ranges::find_if(tools(), [&](const Tool& one) { return name == one.name; });
    if (tool == tools().end()) throw RpcError(RpcCode::bad_params, "there is no tool " + json_text(name));
    if (const Json& arguments = member(request.params, "arguments"); !arguments.is_null() && !arguments.is_object()) {
      throw RpcError(RpcCode::bad_params, "`arguments` must be an object");
    }
    const Json id = request.id;
    const std::stop_source source;
    auto work = [this, tool, source](Request&& handed) {
      const Request own = std::move(handed);
      const std::stop_callback relay(stop_, [cancel = source]() mutable { cancel.request_stop(); });
      const Json result = toolbox_.call(*tool, member(own.params, "arguments"), source.get_token(), progress_for(own));
      if (source.stop_requested()) return;
      own.answer({{"content", Json::array({{{"type", "text"}, {"text", json_text(result)}}})},
                  {"structuredContent", result},
                  {"isError", result.contains("error")}});
    };
    calls_.push_back({id, source, std::async(std::launch::async, std::move(work), std::move(request))});
  }

  void cancel(const Json& id) {
    for (Call& call : calls_) {
      if (call.id == id) call.cancel.request_stop();
    }
  }

  Toolbox toolbox_;
  std::stop_token stop_;
  std::string agreed_version_;  ///< Empty before `initialize`.
  std::list<Call> calls_;
};

}  // namespace

void serve(UserFlags flags, const std::stop_token& stop) {
  Server server(std::move(flags), stop);
  for (LineReader input(STDIN_FILENO); const std::optional<std::string> line = input.next(stop);) server.receive(*line);
}

}  // namespace warpsmith::mcp
