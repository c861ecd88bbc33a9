#include "agents/search/model_line.hpp"

#include <fmt/core.h>

#include <algorithm>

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

constexpr const char* doubt_about_cost =
    "A call was cut short. It may be billed beyond the cost shown, and counts at its worst against a limit.";

std::string refusal_by(const std::string& model, const std::string& reason) {
  return fmt::format("{} refused, and no model was asked again: {}", model, reason);
}

}  // namespace

void check_prices(const SearchRequest& request) {
  for (const llm::Seat& seat : request.models) llm::check_price(seat, request.settings.max_cost_usd.has_value());
}

ModelLine::ModelLine(Journal& journal) : ModelLine(journal, journal.request().knowledge.call_totals(journal.run())) {}

ModelLine::ModelLine(Journal& journal, const CallTotals& earlier)
    : journal_(journal),
      purse_(journal.request().settings.max_cost_usd, earlier.charged_usd),
      seating_(journal.request().models, derive_seed(journal.request().seed, "seats")),
      calls_(earlier.calls) {
  if (earlier.has_cut_call) journal.warn(doubt_about_cost);
  for (const ModelCall& call : journal.request().knowledge.calls_with_outcome(journal.run(), "refused")) {
    closed_by_ = StopReason::refused;
    journal.warn(refusal_by(call.model, call.reply));
  }
}

void ModelLine::reuse(const std::vector<ModelCall>& answered) {
  const std::scoped_lock lock(mutex_);
  std::ranges::copy_if(answered, std::back_inserter(stored_),
                       [](const ModelCall& call) { return call.outcome != "refused"; });
}

std::optional<llm::Reply> ModelLine::take_stored(const llm::Prompt& prompt, int about) {
  const std::scoped_lock lock(mutex_);
  const auto call = std::ranges::find_if(stored_, [&](const ModelCall& each) {
    return each.role == prompt.role && each.plan_number == prompt.plan_number && each.about == about;
  });
  if (call == stored_.end()) return std::nullopt;
  llm::Reply reply{call->outcome == "truncated" ? llm::Outcome::truncated : llm::Outcome::done, std::move(call->reply)};
  stored_.erase(call);
  return reply;
}

std::optional<llm::Reply> ModelLine::ask(const llm::Prompt& prompt, int about, const std::stop_token& stop) {
  if (std::optional<llm::Reply> stored = take_stored(prompt, about)) return stored;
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
  KnowledgeBase& knowledge = journal_.request().knowledge;
  ModelCall call{prompt.role, seat.name, about, prompt.system, prompt.user, "cut"};
  call.plan_number = prompt.plan_number;
  std::int64_t id = 0;
  std::exception_ptr storage_fault;
  // Each attempt is stored at its worst before it is sent, so that a process that dies meanwhile has counted it.
  llm::Tab tab({&purse_, seat.purse.get()}, [&](int attempts) {
    if (!may_send(seat, attempts)) return false;
    call.charged_usd = tab.known_usd() + tab.doubtful_usd() + seat.provider->worst_cost_usd(prompt).value_or(0);
    try {
      if (attempts == 0) id = knowledge.add_model_call(journal_.run(), call);
      if (attempts > 0) knowledge.update_model_call(id, call);
    } catch (const EnvironmentError&) {
      storage_fault = std::current_exception();  // It must not pass for the provider's.
    }
    return !storage_fault;
  });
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
  if (storage_fault) std::rethrow_exception(storage_fault);
  if (id == 0) return result;

  if (!result.problem.empty()) call.outcome = "failed";
  call.reply = result.problem;
  if (result.reply) note_reply(*result.reply, call);
  if (result.reply ? result.reply->cost_usd.has_value() : tab.known_usd() > 0) call.cost_usd = tab.known_usd();
  call.charged_usd = tab.known_usd() + tab.doubtful_usd();
  journal_.store_with_time([&] { knowledge.update_model_call(id, call); });
  account_for(call, seat, tab.doubtful_usd());
  return result;
}

void ModelLine::account_for(const ModelCall& call, const llm::Seat& seat, double doubtful_usd) {
  const std::scoped_lock lock(mutex_);
  seating_.arm(seat, call.role).spend(call.charged_usd, call.input_tokens.value_or(0) + call.output_tokens.value_or(0));
  const bool is_unknown = !call.cost_usd && (call.was_answered() || !seat.provider->has_price());
  const std::optional<double> so_far = journal_.progress().cost_usd;
  journal_.set_cost(so_far && !is_unknown ? std::optional(*so_far + call.cost_usd.value_or(0)) : std::nullopt);
  if (doubtful_usd > 0 && !is_unknown) journal_.warn(doubt_about_cost);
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
      return journal_.warn(refusal_by(seat.name, exchange.reply.value().text));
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
