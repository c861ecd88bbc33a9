#include "src/cli/models.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "agents/llm/purse.hpp"
#include "agents/llm/seating.hpp"

namespace warpsmith::cli {

std::vector<llm::Seat> seat_models(const Settings& settings, Console& console) {
  std::vector<llm::Seat> seats;
  for (llm::ModelChoice choice : settings.models) {
    choice.notify = [&console](const std::string& line) { console.progress(line); };
    // A model in several roles is one provider, so that it fails once.
    const auto same = std::ranges::find(seats, choice.model, &llm::Seat::name);
    std::shared_ptr<llm::Provider> provider = same != seats.end() ? same->provider : llm::make_provider(choice);
    seats.push_back({choice.model, std::move(provider), choice.role, settings.purse});
    llm::check_price(seats.back());
  }
  if (!seats.empty() && llm::Seating(seats, 0).serving("coder").empty()) {
    throw InputError("no model is named to write the code\nhelp: add --model or --coder-model");
  }
  return seats;
}

llm::Seat drafting_seat(const Settings& settings, Console& console) {
  const std::vector<llm::Seat> seats = seat_models(settings, console);
  return *llm::Seating(seats, 0).serving("planner").at(0);
}

std::string try_model(llm::ModelChoice choice, const Settings& settings, const std::stop_token& stop) {
  choice.max_output_tokens = std::min(choice.max_output_tokens, 64);
  choice.limits.patience = {};
  choice.limits.call = choice.limits.call.value_or(Seconds(120));
  const llm::Seat seat{choice.model, llm::make_provider(choice), "", settings.purse};
  llm::check_price(seat);
  if (const std::string_view reason = llm::reason_not_to_test(choice.model); !reason.empty()) {
    return fmt::format("{} {}, so no call was made", choice.model, reason);
  }

  llm::Tab tab({seat.purse.get()});
  const std::optional<llm::Reply> reply =
      seat.provider->ask_on(tab, {"doctor", "This is a test of the connection.", "Reply with the word OK."}, stop);
  if (!reply) throw EnvironmentError(tab.ran_short() ? "even a small call could pass --max-cost" : "interrupted");
  if (reply->outcome == llm::Outcome::refused) throw EnvironmentError(choice.model + " refused: " + reply->text);
  std::string text = choice.model + " answered";
  if (const auto& usage = reply->usage) {
    text += fmt::format(", {} tokens in and {} out", usage->all_input_tokens(), usage->output_tokens);
  }
  if (reply->cost_usd) text += fmt::format(", for ${:.6f}", *reply->cost_usd);
  return seat.provider->has_price() ? text : text + "; it has no price in models.toml, which --max-cost needs";
}

}  // namespace warpsmith::cli
