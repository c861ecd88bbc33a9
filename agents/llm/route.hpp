#pragma once

#include <string>

#include "agents/llm/endpoint.hpp"
#include "agents/llm/http.hpp"
#include "agents/llm/wire_format.hpp"

namespace warpsmith::llm {

/// One way to a model over HTTP: what is sent where, and what came of it.
class Route {
 public:
  struct Attempt {
    HttpResponse response;
    PartialReply reply;
    int output_limit;

    /// For one that gave no reply: whether the model may have worked on it all the same.
    [[nodiscard]] bool may_be_billed() const;
  };

  /// Throws InputError.
  Route(Preset preset, const ModelChoice& choice, std::string model);

  [[nodiscard]] Attempt send(const Prompt& prompt, int output_limit, const Limits& limits,
                             const std::stop_token& stop) const;

  [[nodiscard]] const Preset& preset() const { return preset_; }
  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }

  /// Whether the server may be a gateway that knows only the older parts of its vendor's API.
  [[nodiscard]] bool may_be_gateway() const { return !preset_.fallback.empty() && endpoint_.is_overridden; }

 private:
  [[nodiscard]] std::string request_body(const Prompt& prompt, int output_limit) const;

  Preset preset_;
  Endpoint endpoint_;
  std::string model_;
  std::string reasoning_effort_;
};

}  // namespace warpsmith::llm
