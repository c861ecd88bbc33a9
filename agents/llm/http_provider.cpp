#include <fmt/core.h>

#include <atomic>

#include "agents/llm/endpoint.hpp"
#include "agents/llm/provider_kinds.hpp"
#include "agents/llm/reply_reader.hpp"
#include "agents/llm/retry.hpp"
#include "agents/llm/wording.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::llm {
namespace {

// Local servers take any word as a key. To blank out a short one would damage the text around it, and code most of all.
constexpr std::size_t shortest_key_in_message = 4;
constexpr std::size_t shortest_key_in_reply = 16;

/// The server may overrule our guess of whether a fault will pass, but not one that needs the user or a new prompt.
FaultKind as_advised(FaultKind kind, const HttpResponse& response) {
  const std::string advice = response.header("x-should-retry");
  if (advice == "true" && kind == FaultKind::rejected) return FaultKind::transient;
  if (advice == "false" && (kind == FaultKind::transient || kind == FaultKind::rate_limit)) return FaultKind::rejected;
  return kind;
}

class HttpProvider : public Provider {
 public:
  explicit HttpProvider(const Order& order)
      : choice_(order.choice),
        model_(order.name),
        preset_(order.catalog.presets.at(order.provider)),
        endpoint_(Endpoint::resolve(preset_, choice_)),
        price_(order.catalog.price_of(order.provider, order.name)) {}

  std::optional<Reply> ask(const Prompt& prompt, std::stop_token stop) override {
    const HttpRequest request{endpoint_.url, endpoint_.headers, request_body(prompt)};
    RetryPolicy policy(choice_.limits, Clock::now().time_since_epoch().count());
    std::optional<Clock::time_point> first_failure;
    for (int attempt = 1;; ++attempt) {
      ReplyReader reader(*preset_.wire, choice_.limits.reply_bytes);
      const HttpResponse response = post(request, std::bind_front(&ReplyReader::feed, &reader), choice_.limits, stop);
      const Draft draft = reader.finish(response);
      // A whole reply has been paid for, so it is returned even after a stop request.
      if (!draft.fault || draft.fault->kind == FaultKind::refusal) return reply_from(draft);
      if (stop.stop_requested()) return std::nullopt;

      if (!first_failure) first_failure = Clock::now();
      const FailedAttempt failed{as_advised(draft.fault->kind, response), response.retry_after(), !draft.text.empty(),
                                 Clock::now() - *first_failure};
      const std::string problem = describe(*draft.fault, response);
      const std::optional<Seconds> wait = policy.wait_after(failed, has_answered_);
      if (!wait) give_up(failed, problem, attempt);
      choice_.notify(fmt::format("{}: {}; trying again in {:.1f} s", choice_.model, problem, wait->count()));
      if (!pause(*wait, stop)) return std::nullopt;
    }
  }

  [[nodiscard]] std::optional<double> worst_cost_usd(const Prompt& prompt) const override {
    if (!price_) return std::nullopt;
    return price_->worst_cost_usd(prompt.system.size() + prompt.user.size(), choice_.max_output_tokens,
                                  CalendarTime::clock::now());
  }

 private:
  [[nodiscard]] std::string request_body(const Prompt& prompt) const {
    Document body;
    body.set_text("model", model_);
    body.set_true("stream");
    body.set_count(preset_.limit_field, choice_.max_output_tokens);
    preset_.wire->write_prompt(prompt, body);
    if (!choice_.reasoning_effort.empty()) {
      for (const auto& [path, value] : preset_.reasoning) {
        body.set_text(path, replace_all(value, "$effort", choice_.reasoning_effort));
      }
    }
    return body.serialized();
  }

  [[nodiscard]] std::string without_key(const std::string& text, std::size_t shortest) const {
    return endpoint_.key.size() < shortest ? text : replace_all(text, endpoint_.key, "[key]");
  }

  [[nodiscard]] std::string quoted(const std::string& text) const {
    return excerpt(without_key(text, shortest_key_in_message));
  }

  Reply reply_from(const Draft& draft) {
    has_answered_ = true;
    Reply reply{draft.fault ? Outcome::refused : *draft.outcome, "", draft.usage, draft.billed_usd};
    reply.text = reply.outcome == Outcome::refused ? quoted(draft.fault ? draft.fault->message : draft.refusal)
                                                   : without_key(draft.text, shortest_key_in_reply);
    if (!reply.cost_usd && price_ && reply.usage) {
      reply.cost_usd = price_->cost_usd(*reply.usage, CalendarTime::clock::now());
    }
    return reply;
  }

  [[nodiscard]] std::string describe(const Fault& fault, const HttpResponse& response) const {
    const std::string id = response.header(response.headers.contains("request-id") ? "request-id" : "x-request-id");
    return quoted(fault.message) + (id.empty() ? "" : " (request " + quoted(id) + ")");
  }

  [[nodiscard]] std::string remedy(const FailedAttempt& failed) const {
    switch (failed.kind) {
      case FaultKind::no_money:
        return "add credit to the account, or raise its spending limit";
      case FaultKind::bad_key:
        return endpoint_.key.empty()
                   ? "no key was sent; name the variable that holds one with --api-key-env"
                   : "check the key in " + endpoint_.key_variable + ", and that it may use this model";
      case FaultKind::not_found:
        return "check the model's name and the base URL, which often ends in /v1";
      case FaultKind::too_long:
        return "use a model with a longer context, or lower the limit on output tokens";
      case FaultKind::unreachable:
        return "check the base URL, the proxy settings and that the server is running";
      case FaultKind::bad_certificate:
        return "if the server's certificate is from an authority of your own, name its file in SSL_CERT_FILE";
      case FaultKind::rate_limit:
      case FaultKind::transient:
        return failed.retry_after
                   ? fmt::format("the server asks for a wait of {:.0f} s; try again then", failed.retry_after->count())
                   : "the provider is busy or down; try again later";
      default:
        return "check the base URL, and the settings against what this model accepts";
    }
  }

  [[noreturn]] void give_up(const FailedAttempt& failed, const std::string& problem, int attempts) const {
    const std::string message = fmt::format("{} gave no reply{}: {}\n  {}\nhelp: {}", choice_.model,
                                            attempts > 1 ? fmt::format(" in {} attempts", attempts) : "", problem,
                                            quoted(endpoint_.shown_url), remedy(failed));
    if (failed.kind == FaultKind::too_long) throw PromptTooLong(message);
    throw EnvironmentError(message);
  }

  const ModelChoice choice_;
  const std::string model_;
  const Preset preset_;
  const Endpoint endpoint_;
  const std::optional<Price> price_;
  std::atomic<bool> has_answered_ = false;
};

}  // namespace

std::unique_ptr<Provider> make_http_provider(const Order& order) { return std::make_unique<HttpProvider>(order); }

}  // namespace warpsmith::llm
