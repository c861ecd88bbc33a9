#include "agents/search/model_line.hpp"

#include <fmt/core.h>

#include "harness/base/error.hpp"

namespace warpsmith::agents {
namespace {

void note_reply(const llm::Reply& reply, ModelCall& call) {
  using enum llm::Outcome;
  call.outcome = reply.outcome == done ? "done" : (reply.outcome == truncated ? "truncated" : "refused");
  call.reply = reply.text;
  call.cost_usd = reply.cost_usd;
  if (const auto& usage = reply.usage) {
    call.input_tokens = usage->input_tokens + usage->cache_read_tokens + usage->cache_write_tokens;
    call.output_tokens = usage->output_tokens;
  }
}

bool has_known_price(const llm::Provider& provider) { return provider.worst_cost_usd({}).has_value(); }

}  // namespace

void check_prices(const SearchRequest& request) {
  for (const llm::Seat& seat : request.models) {
    if (!request.settings.max_cost_usd || has_known_price(*seat.provider)) continue;
    throw InputError(fmt::format(
        "the price of {} is unknown, so a cost limit cannot be kept\n"
        "help: add its price to the table of models, or limit the run by --max-candidates or --max-time instead",
        seat.name));
  }
}

ModelLine::ModelLine(Journal& journal) : journal_(journal), provider_(*journal.request().models.at(0).provider) {}

std::optional<llm::Reply> ModelLine::ask(const llm::Prompt& prompt, int about, const std::stop_token& stop) {
  const double worst_usd = provider_.worst_cost_usd(prompt).value_or(0);
  if (!reserve(worst_usd, stop)) return std::nullopt;
  journal_.announce("asking the " + prompt.role);

  ModelCall call{prompt.role, journal_.request().models.at(0).name, about, prompt.system, prompt.user, "cut"};
  call.plan_number = prompt.plan_number;
  std::optional<llm::Reply> reply;
  try {
    reply = provider_.ask(prompt, stop);
    if (reply) note_reply(*reply, call);
  } catch (const EnvironmentError& error) {
    call.outcome = "failed";
    call.reply = error.what();
  }
  journal_.request().knowledge.add_model_call(journal_.run(), call);

  if (call.outcome == "failed") close(StopReason::provider_failed, "The provider failed: " + call.reply);
  if (call.outcome == "refused")
    close(StopReason::refused, "The model refused, and was not asked again: " + call.reply);
  if (call.outcome == "cut" && worst_usd > 0) {
    journal_.warn(
        fmt::format("A call was cut short. It may be billed, at up to ${:.2f} beyond the cost shown.", worst_usd));
  }
  account_for(call, worst_usd);
  return call.outcome == "refused" ? std::nullopt : reply;
}

bool ModelLine::reserve(double worst_usd, const std::stop_token& stop) {
  const std::optional<double> limit = journal_.request().settings.max_cost_usd;
  const auto fits = [&] { return !limit || charged_usd_ + reserved_usd_ + worst_usd <= *limit; };
  std::unique_lock lock(mutex_);
  // A call in flight will most likely cost less than was reserved for it.
  call_ended_.wait(lock, stop, [&] { return closed_by_ || in_flight_ == 0 || fits(); });
  if (closed_by_ || stop.stop_requested()) return false;
  if (!fits()) {
    closed_by_ = StopReason::cost;
    return false;
  }
  ++in_flight_;
  reserved_usd_ += worst_usd;
  return true;
}

void ModelLine::account_for(const ModelCall& call, double worst_usd) {
  const std::scoped_lock lock(mutex_);
  reserved_usd_ = --in_flight_ == 0 ? 0 : reserved_usd_ - worst_usd;
  charged_usd_ += call.cost_usd.value_or(worst_usd);
  if (const std::optional<double> so_far = journal_.progress().cost_usd; so_far && call.cost_usd) {
    journal_.set_cost(*so_far + *call.cost_usd);
  } else if (call.was_answered() || !has_known_price(provider_)) {
    journal_.set_cost(std::nullopt);
  }
  call_ended_.notify_all();
}

void ModelLine::close(StopReason reason, const std::string& warning) {
  const std::scoped_lock lock(mutex_);
  if (closed_by_) return;
  closed_by_ = reason;
  journal_.warn(warning);
}

std::optional<StopReason> ModelLine::closed_by() const {
  const std::scoped_lock lock(mutex_);
  return closed_by_;
}

}  // namespace warpsmith::agents
