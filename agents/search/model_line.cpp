#include "agents/search/model_line.hpp"

#include <fmt/core.h>

#include "harness/base/error.hpp"
#include "harness/base/hash.hpp"

namespace warpsmith::agents {
namespace {

/// By then the fault lies with the model and the file, not with one plan.
constexpr int most_lost_in_a_row = 5;

void note_reply(const llm::Reply& reply, ModelCall& call) {
  using enum llm::Outcome;
  call.outcome = reply.outcome == done ? "done" : (reply.outcome == truncated ? "truncated" : "refused");
  call.reply = reply.text;
  if (const auto& usage = reply.usage) {
    call.input_tokens = usage->all_input_tokens();
    call.cached_tokens = usage->cache_read_tokens;
    call.output_tokens = usage->output_tokens;
  }
}

double sum_charged(const std::vector<ModelCall>& calls) {
  double usd = 0;
  for (const ModelCall& call : calls) usd += call.charged_usd;
  return usd;
}

}  // namespace

void check_prices(const SearchRequest& request) {
  for (const llm::Seat& seat : request.models) llm::check_price(seat, request.settings.max_cost_usd.has_value());
}

ModelLine::ModelLine(Journal& journal) : ModelLine(journal, journal.request().knowledge.model_calls(journal.run())) {}

ModelLine::ModelLine(Journal& journal, const std::vector<ModelCall>& earlier)
    : journal_(journal),
      purse_(journal.request().settings.max_cost_usd, sum_charged(earlier)),
      seating_(journal.request().models, derive_seed(journal.request().seed, "seats")),
      calls_(static_cast<int>(earlier.size())) {}

std::optional<llm::Reply> ModelLine::ask(const llm::Prompt& prompt, int about, const std::stop_token& stop) {
  llm::Prompt sent = prompt;
  while (const llm::Seat* seat = stop.stop_requested() ? nullptr : choose(sent)) {
    Exchange result = exchange(*seat, sent, about, stop);
    if (result.ending == Ending::too_long && !sent.shorter.empty() && sent.shorter.size() < sent.user.size()) {
      sent.user = sent.shorter;
      continue;
    }
    act_on(result, *seat, sent.role);
    if (result.ending == Ending::answered) return std::move(result.reply);
    const bool seat_is_gone = result.ending == Ending::seat_failed || result.ending == Ending::too_dear;
    if (!seat_is_gone && result.ending != Ending::withheld) break;
  }
  return std::nullopt;
}

const llm::Seat* ModelLine::choose(const llm::Prompt& prompt) {
  const std::scoped_lock lock(mutex_);
  if (closed_by_ || is_out_of_calls()) return nullptr;
  const llm::Seat* seat = seating_.choose(prompt);
  if (seat == nullptr) throw InputError("no model is named for the " + prompt.role);
  return seat;
}

bool ModelLine::may_send(const llm::Seat& seat, int attempts) {
  const std::scoped_lock lock(mutex_);
  if (closed_by_ || seating_.is_retired(seat) || (attempts == 0 && is_out_of_calls())) return false;
  if (attempts == 0) ++calls_;
  return true;
}

ModelLine::Exchange ModelLine::exchange(const llm::Seat& seat, const llm::Prompt& prompt, int about,
                                        const std::stop_token& stop) {
  journal_.announce("asking the " + prompt.role);
  llm::Tab tab({&purse_, seat.purse.get()}, [&](int attempts) { return may_send(seat, attempts); });
  Exchange result;
  try {
    result.reply = seat.provider->ask_on(tab, prompt, stop);
    if (result.reply)
      result.ending = result.reply->outcome == llm::Outcome::refused ? Ending::refused : Ending::answered;
    if (tab.ran_short()) result.ending = Ending::too_dear;
  } catch (const llm::PromptTooLong& error) {
    result = {.ending = Ending::too_long, .problem = error.what()};
  } catch (const llm::OneCallFailed& error) {
    result = {.ending = Ending::lost, .problem = error.what()};
  } catch (const EnvironmentError& error) {
    result = {.ending = Ending::seat_failed, .problem = error.what()};
  }
  // Before the money is freed and the call is stored, so that no other call slips out meanwhile.
  if (result.ending == Ending::refused) {
    const std::scoped_lock lock(mutex_);
    closed_by_ = StopReason::refused;
  }
  tab.settle(std::nullopt);
  if (tab.attempts() == 0) return result;

  ModelCall call{prompt.role,   seat.name, about, prompt.system, prompt.user, result.problem.empty() ? "cut" : "failed",
                 result.problem};
  if (result.reply) note_reply(*result.reply, call);
  if (result.reply ? result.reply->cost_usd.has_value() : tab.known_usd() > 0) call.cost_usd = tab.known_usd();
  call.plan_number = prompt.plan_number;
  call.charged_usd = tab.known_usd() + tab.doubtful_usd();
  journal_.request().knowledge.add_model_call(journal_.run(), call);
  account_for(call, seat, tab.doubtful_usd());
  return result;
}

void ModelLine::account_for(const ModelCall& call, const llm::Seat& seat, double doubtful_usd) {
  const std::scoped_lock lock(mutex_);
  seating_.arm(seat, call.role).spend(call.charged_usd, call.input_tokens.value_or(0) + call.output_tokens.value_or(0));
  const bool is_unknown = !call.cost_usd && (call.was_answered() || !seat.provider->has_price());
  const std::optional<double> so_far = journal_.progress().cost_usd;
  journal_.set_cost(so_far && !is_unknown ? std::optional(*so_far + call.cost_usd.value_or(0)) : std::nullopt);
  if (doubtful_usd > 0 && !is_unknown) {
    journal_.warn(
        fmt::format("A call was cut short. It may be billed, at up to ${:.2f} beyond the cost shown.", doubtful_usd));
  }
}

void ModelLine::act_on(const Exchange& exchange, const llm::Seat& seat, const std::string& role) {
  const std::scoped_lock lock(mutex_);
  std::map<std::string, int>& lost = lost_in_a_row_[&seat];
  switch (exchange.ending) {
    case Ending::answered:
      // While it writes code the run moves on, whatever becomes of its other roles.
      std::erase_if(lost, [&](const auto& entry) { return role == "coder" || entry.first == role; });
      return;
    case Ending::refused:
      // The next prompt would be much the same, so to send it to another model would be a way round the refusal.
      return journal_.warn(
          fmt::format("{} refused, and no model was asked again: {}", seat.name, exchange.reply.value().text));
    case Ending::too_long:
    case Ending::lost:
      if (++lost[role] >= most_lost_in_a_row) return retire(seat, StopReason::provider_failed, exchange.problem);
      if (roles_warned_of_.insert(role).second) {
        journal_.warn(fmt::format("A call of the {} was given up, and others may be: {}", role, exchange.problem));
      }
      return;
    case Ending::seat_failed:
      return retire(seat, StopReason::provider_failed, exchange.problem);
    case Ending::too_dear:
      return retire(seat, StopReason::cost, "its next call could pass the cost limit");
    case Ending::withheld:
      return;
  }
}

void ModelLine::retire(const llm::Seat& seat, StopReason reason, const std::string& problem) {
  if (closed_by_ || seating_.is_retired(seat)) return;
  seating_.retire(seat);
  if (!seating_.serving("coder").empty()) {
    return journal_.warn(fmt::format("The run goes on without {}: {}", seat.name, problem));
  }
  closed_by_ = reason;
  if (reason == StopReason::provider_failed) journal_.warn("The provider failed: " + problem);
}

void ModelLine::reward(int plan_number, double gain) {
  const std::scoped_lock lock(mutex_);
  seating_.reward(plan_number, gain);
}

bool ModelLine::is_out_of_calls() const {
  const int most = journal_.request().settings.max_calls;
  return most > 0 && calls_ >= most;
}

std::optional<StopReason> ModelLine::closed_by() const {
  const std::scoped_lock lock(mutex_);
  return !closed_by_ && is_out_of_calls() ? StopReason::calls : closed_by_;
}

}  // namespace warpsmith::agents
