#include <fmt/core.h>

#include <atomic>
#include <bit>

#include "agents/llm/provider_kinds.hpp"
#include "agents/llm/purse.hpp"
#include "agents/llm/retry.hpp"
#include "agents/llm/route.hpp"
#include "agents/llm/wording.hpp"
#include "harness/base/pause.hpp"
#include "harness/base/secrets.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::llm {
namespace {

/// Less would seldom hold a file.
constexpr int least_output_limit = 2000;

/// The server may overrule our guess of whether a fault will pass, but not one that needs the user or a new prompt.
FaultKind as_advised(FaultKind kind, const HttpResponse& response) {
  const std::string advice = response.header("x-should-retry");
  if (advice == "true" && kind == FaultKind::rejected) return FaultKind::transient;
  if (advice == "false" && (kind == FaultKind::transient || kind == FaultKind::rate_limit)) return FaultKind::rejected;
  return kind;
}

std::string remedy(const FailedAttempt& failed, const Endpoint& endpoint) {
  switch (failed.kind) {
    case FaultKind::no_money:
      return "add credit to the account, or raise its spending limit";
    case FaultKind::bad_key:
      return endpoint.key.empty() ? "no key was sent; name the variable that holds one with --api-key-env"
                                  : "check the key in " + endpoint.key_variable + ", and that it may use this model";
    case FaultKind::not_found:
      return "check the model's name and the base URL, which often ends in /v1";
    case FaultKind::too_long:
      return "use a model with a longer context, or lower --max-output-tokens";
    case FaultKind::too_large:
      return "check that the base URL is a model's, and that its server keeps to --max-output-tokens";
    case FaultKind::unreachable:
      return "check the base URL, the proxy settings and that the server is running";
    case FaultKind::bad_certificate:
      return "if the server's certificate is from an authority of your own, name its file in SSL_CERT_FILE";
    case FaultKind::rate_limit:
    case FaultKind::transient:
      return failed.retry_after
                 ? fmt::format("the server asks for a wait of {:.0f} s; try again then", failed.retry_after->count())
                 : "the provider is busy or down; try again later, or raise --provider-wait";
    default:
      return "check the base URL, and the settings against what this model accepts";
  }
}

std::string problem_of(const Route::Attempt& attempt, const Endpoint& endpoint) {
  const HttpResponse& response = attempt.response;
  const std::string id = response.header(response.headers.contains("request-id") ? "request-id" : "x-request-id");
  return endpoint.quoted(attempt.reply.fault.value().message) +
         (id.empty() ? "" : " (request " + endpoint.quoted(id) + ")");
}

bool lacks_path(const Route::Attempt& attempt) {
  const int status = attempt.response.status;
  return (status == 404 || status == 405 || status == 501) &&
         !contains(lower_case(attempt.reply.fault.value().message), "model");
}

/// Many servers count the room for the reply as part of the prompt, and then quote it.
bool fits_with_shorter_reply(const Route::Attempt& attempt) {
  const Fault& fault = attempt.reply.fault.value();
  return fault.kind == FaultKind::too_long && attempt.output_limit / 2 >= least_output_limit &&
         contains(fault.message, std::to_string(attempt.output_limit));
}

/// Whether the server counted just a context's worth of tokens, or fewer than any tokenizer would.
bool looks_cut(const Prompt& prompt, const Usage& usage) {
  const auto tokens = static_cast<std::size_t>(usage.all_input_tokens());
  return tokens >= 1024 && (std::has_single_bit(tokens) || tokens * 6 < prompt.system.size() + prompt.user.size());
}

class HttpProvider : public Provider {
 public:
  explicit HttpProvider(const ProviderSpec& spec)
      : choice_(spec.choice),
        usual_(spec.catalog.presets.at(spec.provider), choice_, spec.name),
        price_(spec.catalog.price_of(spec.provider, spec.name)) {
    if (usual_.may_be_gateway()) {
      // Only the format changes: the address and the key stay those that were meant.
      ModelChoice same = choice_;
      same.base_url = usual_.endpoint().base_url;
      same.api_key_env = usual_.endpoint().key_variable;
      Preset preset = spec.catalog.presets.at(usual_.preset().fallback);
      preset.key_env.clear();
      fallback_.emplace(std::move(preset), same, spec.name);
    }
  }

  std::optional<Reply> ask(const Prompt& prompt, std::stop_token stop) override {
    Tab unlimited;
    return ask_on(unlimited, prompt, stop);
  }

  std::optional<Reply> ask_on(Tab& tab, const Prompt& prompt, std::stop_token stop) override {
    std::optional<RetryPolicy> policy;
    for (int output_limit = choice_.max_output_tokens; tab.reserve(worst_cost_usd(prompt).value_or(0), stop);) {
      if (!policy) policy.emplace(choice_.limits, Clock::now().time_since_epoch().count());
      const Route& route = has_fallen_back_ ? fallback_.value() : usual_;
      const Route::Attempt attempt = route.send(prompt, output_limit, policy->limits_of_attempt(), stop);
      const std::optional<double> cost_usd = cost_of(attempt, prompt);
      tab.settle(cost_usd);
      // A whole reply has been paid for, so it is returned even after a stop request.
      if (!attempt.reply.fault) return reply_from(attempt.reply, prompt, cost_usd);
      if (stop.stop_requested()) break;

      const std::string problem = problem_of(attempt, route.endpoint());
      if (fallback_ && &route == &usual_ && lacks_path(attempt)) {
        has_fallen_back_ = true;
        tell(fmt::format("{}; trying the `{}` format", problem, fallback_->preset().wire->name));
      } else if (fits_with_shorter_reply(attempt)) {
        output_limit /= 2;
        tell(fmt::format("{}; trying with {} tokens for the reply", problem, output_limit));
      } else {
        const Seconds wait = wait_after(attempt, route.endpoint(), *policy, tab.attempts());
        tell(fmt::format("{}; trying again in {:.1f} s", problem, wait.count()));
        if (!pause(wait, stop)) break;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<double> worst_cost_usd(const Prompt& prompt) const override {
    if (!price_) return std::nullopt;
    return std::max(dearest_surprise_usd_.load(),
                    price_->worst_cost_usd(prompt.system.size() + prompt.user.size(), choice_.max_output_tokens,
                                           CalendarTime::clock::now()));
  }

 private:
  void tell(const std::string& news) const { choice_.notify(choice_.model + ": " + news); }

  /// Empty if unknown.
  std::optional<double> cost_of(const Route::Attempt& attempt, const Prompt& prompt) {
    const PartialReply& reply = attempt.reply;
    if (reply.fault && !attempt.may_be_billed()) return 0;
    if (!reply.has_ended) return std::nullopt;  // Its counts are not the last.
    std::optional<double> usd = reply.billed_usd;
    if (!usd && price_ && reply.usage) usd = price_->cost_usd(*reply.usage, CalendarTime::clock::now());
    if (usd && price_ && usd > worst_cost_usd(prompt)) {
      dearest_surprise_usd_ = *usd;
      tell(fmt::format("a call cost ${:.2f}, more than its price and limit allow; later calls reserve as much", *usd));
    }
    return usd;
  }

  Reply reply_from(const PartialReply& reply, const Prompt& prompt, std::optional<double> cost_usd) {
    has_answered_ = true;
    if (usual_.preset().cuts_prompts && reply.usage && looks_cut(prompt, *reply.usage)) {
      tell(fmt::format("the server read only {} tokens, so it may have cut the prompt; give it a longer context",
                       reply.usage->all_input_tokens()));
    }
    const std::string refusal = reply.refusal_category + (reply.refusal.empty() ? "" : ": " + reply.refusal);
    const bool is_refusal = reply.outcome == Outcome::refused;
    return {reply.outcome.value(), is_refusal ? usual_.endpoint().quoted(refusal) : code_without_keys(reply.text),
            reply.usage, cost_usd};
  }

  /// Throws if there is to be no further attempt.
  Seconds wait_after(const Route::Attempt& attempt, const Endpoint& endpoint, RetryPolicy& policy, int attempts) const {
    const FailedAttempt failed{as_advised(attempt.reply.fault.value().kind, attempt.response),
                               attempt.response.retry_after(), !attempt.reply.text.empty(), policy.note_failure()};
    const std::optional<Seconds> wait = policy.wait_after(failed, has_answered_);
    const bool is_late = policy.misses_deadline(wait.value_or(Seconds{}));
    if (wait && !is_late) return *wait;
    const std::string message =
        fmt::format("{} gave no reply{}: {}\n  {}\nhelp: {}", choice_.model,
                    attempts > 1 ? fmt::format(" in {} attempts", attempts) : "", problem_of(attempt, endpoint),
                    endpoint.quoted(endpoint.shown_url), is_late ? deadline_remedy : remedy(failed, endpoint));
    if (failed.kind == FaultKind::too_long) throw PromptTooLong(message);
    if (is_late) throw OneCallFailed(message);
    throw EnvironmentError(message);
  }

  const ModelChoice choice_;
  const Route usual_;
  std::optional<const Route> fallback_;
  const std::optional<Price> price_;
  std::atomic<bool> has_fallen_back_ = false;
  std::atomic<bool> has_answered_ = false;
  std::atomic<double> dearest_surprise_usd_ = 0;
};

}  // namespace

std::unique_ptr<Provider> make_http_provider(const ProviderSpec& spec) { return std::make_unique<HttpProvider>(spec); }

}  // namespace warpsmith::llm
