#pragma once

#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "agents/llm/fault.hpp"
#include "agents/llm/provider.hpp"

namespace warpsmith::llm {

struct HttpRequest {
  std::string url;
  std::vector<std::string> headers;  ///< "Name: value".
  std::string body;
};

struct HttpResponse {
  int status = 0;
  bool was_sent = false;                       ///< Whether any of the request's body left this machine.
  std::map<std::string, std::string> headers;  ///< By lower-case name.
  std::optional<Fault> fault;                  ///< If the connection failed, dropped or stalled.

  /// Empty if absent.
  [[nodiscard]] std::string header(const std::string& name) const;

  /// How long the server asks to be left alone.
  [[nodiscard]] std::optional<Seconds> retry_after() const;
};

/// Takes the body as it comes. Returns whether it wants more.
using BodySink = std::function<bool(int status, std::string_view bytes)>;

/// One POST, which ends at once on a stop request. Redirects are not followed, so the key goes to one host only.
[[nodiscard]] HttpResponse post(const HttpRequest& request, const BodySink& sink, const Limits& limits,
                                std::stop_token stop);

}  // namespace warpsmith::llm
