#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "harness/base/error.hpp"
#include "harness/base/process.hpp"

namespace warpsmith::llm {

class Purse;
class Tab;

/// One turn, with no history.
struct Prompt {
  std::string role;    ///< "planner", "coder" or "verifier".
  std::string system;  ///< The same for many calls, so that a provider can cache it.
  std::string user;
  int plan_number = 0;  ///< The plan that it serves, or 0. A plan keeps to one model for each role. It is not sent.
  std::string shorter;  ///< Takes the place of `user` if that is too long. May be empty.
};

struct Usage {
  std::int64_t input_tokens = 0;  ///< Those neither read from a cache nor written to one.
  std::int64_t cache_read_tokens = 0;
  std::int64_t cache_write_tokens = 0;
  std::int64_t output_tokens = 0;

  [[nodiscard]] std::int64_t all_input_tokens() const { return input_tokens + cache_read_tokens + cache_write_tokens; }
};

enum class Outcome { done, truncated, refused };

struct Reply {
  Outcome outcome = Outcome::done;
  std::string text;  ///< For a refusal, its category and explanation.
  std::optional<Usage> usage;
  std::optional<double> cost_usd;  ///< Empty if the price or the usage is unknown; never a guess of zero.
};

/// This call failed, and the model may well answer the next.
class OneCallFailed : public EnvironmentError {
 public:
  using EnvironmentError::EnvironmentError;
};

/// The prompt does not fit the model's context. A shorter one may.
class PromptTooLong : public OneCallFailed {
 public:
  using OneCallFailed::OneCallFailed;
};

/// A language model. Safe to call from many threads.
class Provider {
 public:
  virtual ~Provider() = default;

  /// Retries what is worth retrying, then throws EnvironmentError with the remedy. Empty only after a stop request.
  [[nodiscard]] virtual std::optional<Reply> ask(const Prompt& prompt, std::stop_token stop) = 0;

  /// As `ask`, but each attempt is first reserved on the tab; also empty if one cannot be. Only a provider that
  /// retries need override it.
  [[nodiscard]] virtual std::optional<Reply> ask_on(Tab& tab, const Prompt& prompt, std::stop_token stop);

  /// The most that one attempt can cost. Empty if the price is unknown.
  [[nodiscard]] virtual std::optional<double> worst_cost_usd(const Prompt& prompt) const = 0;

  [[nodiscard]] bool has_price() const { return worst_cost_usd({}).has_value(); }
};

/// A model that a run may ask.
struct Seat {
  std::string name;  ///< PROVIDER/NAME.
  std::shared_ptr<Provider> provider;
  std::string role;              ///< The one that it serves; if empty, each role that has no seat of its own.
  std::shared_ptr<Purse> purse;  ///< Pays beside the run's own, and may be shared with other work. May be null.
};

/// Throws InputError if the seat's price is unknown, and its purse or the caller has a limit.
void check_price(const Seat& seat, bool has_limit = false);

struct Limits {
  Seconds connect{5};
  Seconds idle{300};            ///< Without a byte from the server.
  Seconds total{1800};          ///< For one attempt, since keep-alives defeat the idle limit. A mailbox has none.
  std::optional<Seconds> call;  ///< For a whole call, with its retries and waits. It replaces `total`.
  std::size_t reply_bytes = std::size_t{8} << 20;  ///< Of its text, of a body that is no stream, or of one event.

  Seconds first_wait{0.5};  ///< Before the first retry; it doubles with each.
  Seconds longest_wait{60};

  // How long to go on retrying. A server that has never answered is more likely a mistake than an outage.
  Seconds patience{900};
  Seconds patience_if_never_answered{30};
  Seconds patience_if_never_reached{2};
};

struct ModelChoice {
  std::string model;  ///< PROVIDER/NAME.
  std::string base_url;
  std::string api_key_env;
  std::string reasoning_effort;  ///< Passed through if set.
  int max_output_tokens = 16000;

  /// Told of waits and retries, in a line for the user. May be empty, and is called from the asking thread.
  std::function<void(const std::string&)> notify;

  Limits limits;
  std::string role;  ///< As a Seat's.
};

/// What comes before the first slash, in lower case.
[[nodiscard]] std::string provider_of(const std::string& model);

/// Whether it is reached over HTTP, and so takes a base URL and a key.
[[nodiscard]] bool is_on_a_server(const std::string& model);

/// Whether its provider has no address unless it is given one.
[[nodiscard]] bool needs_base_url(const std::string& model);

/// What the model's name picks on this machine, such as "a program", if someone else's settings may not do that.
/// Else empty.
[[nodiscard]] std::string_view needs_trust_to_name(const std::string& model);

/// Why a test call would be of no use, such as "is answered by you". Empty if one can be made.
[[nodiscard]] std::string_view reason_not_to_test(const std::string& model);

/// For a help text: "anthropic/, compatible/, ..., command/PROGRAM". The shipped providers only.
[[nodiscard]] std::string list_providers();

/// Without the password and the query that it may have.
[[nodiscard]] std::string url_without_secrets(const std::string& url);

/// Throws InputError for an unknown provider, a missing key or a missing base URL. Sends nothing.
[[nodiscard]] std::unique_ptr<Provider> make_provider(const ModelChoice& choice);

}  // namespace warpsmith::llm
