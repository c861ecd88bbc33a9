#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace warpsmith {

struct ScriptedRequest {
  std::string path;
  std::map<std::string, std::string> headers;  ///< By lower-case name.
  std::string body;
  std::string system;
  std::string user;
};

struct ScriptedResponse {
  enum class Ending {
    clean,
    drop,        ///< The connection closes in mid-body.
    stall,       ///< It stays open and silent.
    keep_alive,  ///< It stays open, and sends only comments.
  };

  int status = 200;
  std::string body;
  std::map<std::string, std::string> headers;
  std::string content_type = "text/event-stream";
  Ending ending = Ending::clean;
};

/// The usage that every well-formed reply reports.
inline constexpr int scripted_input_tokens = 1000;
inline constexpr int scripted_output_tokens = 200;

/// A well-formed stream of `text`, in the wire format that the request's path asks for.
[[nodiscard]] ScriptedResponse streamed_reply(const ScriptedRequest& request, const std::string& text);

/// A stand-in for a model's API, on a free loopback port. It serves all three wire formats.
/// Handlers are called one at a time.
class ScriptedServer {
 public:
  using TextHandler = std::function<std::string(const std::string& system, const std::string& user)>;
  using Handler = std::function<ScriptedResponse(const ScriptedRequest&)>;

  /// With these files, it speaks HTTPS.
  struct Tls {
    std::string certificate;
    std::string private_key;
  };

  explicit ScriptedServer(TextHandler handler, const Tls& tls = {});
  explicit ScriptedServer(Handler handler, const Tls& tls = {});
  ~ScriptedServer();

  /// A base URL for any format: http://127.0.0.1:PORT/v1.
  [[nodiscard]] std::string base_url() const;

  /// All so far, oldest first.
  [[nodiscard]] std::vector<ScriptedRequest> requests() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace warpsmith
