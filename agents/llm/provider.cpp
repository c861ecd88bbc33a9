#include "agents/llm/provider.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "agents/llm/provider_kinds.hpp"
#include "agents/llm/purse.hpp"
#include "harness/base/secrets.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::llm {
namespace {

/// A shell leaves the tilde of `mailbox/~/box` alone.
std::string with_home_expanded(const std::string& name) {
  const char* home = std::getenv("HOME");
  return name.starts_with("~/") && home != nullptr ? home + name.substr(1) : name;
}

}  // namespace

std::optional<Reply> Provider::ask_on(Tab& tab, const Prompt& prompt, std::stop_token stop) {
  if (!tab.reserve(worst_cost_usd(prompt).value_or(0), stop)) return std::nullopt;
  try {
    std::optional<Reply> reply = ask(prompt, stop);
    tab.settle(reply ? reply->cost_usd : std::nullopt);
    return reply;
  } catch (const PromptTooLong&) {
    tab.settle(0);  // It was turned away unread. Any other failure may be billed.
    throw;
  }
}

void check_price(const Seat& seat, bool has_limit) {
  if (seat.provider->has_price() || !(has_limit || (seat.purse && seat.purse->has_limit()))) return;
  throw InputError(fmt::format(
      "the price of {} is unknown, so a cost limit cannot be kept\n"
      "help: add its price to your configs/models.toml, or limit the run by --max-calls or --max-time instead",
      seat.name));
}

std::string provider_of(const std::string& model) { return lower_case(trim(model.substr(0, model.find('/')))); }

std::unique_ptr<Provider> make_provider(const ModelChoice& choice) {
  const Catalog catalog = Catalog::load();
  std::map<std::string, decltype(&make_http_provider)> makers{{"command", make_command_provider},
                                                              {"mailbox", make_mailbox_provider}};
  for (const auto& [name, preset] : catalog.presets) {
    makers.emplace(name, make_http_provider);
    for (const std::string& variable : preset.key_env) keep_secret(variable);
  }
  keep_secret(choice.api_key_env);

  std::vector<std::string> known;
  known.reserve(makers.size());
  for (const auto& [name, make] : makers) known.push_back(name);

  const std::size_t slash = choice.model.find('/');
  if (slash == std::string::npos || slash + 1 == choice.model.size()) {
    throw InputError(fmt::format("`{}` does not name a model\nhelp: write PROVIDER/NAME, where PROVIDER is one of: {}",
                                 choice.model, join(known, ", ")));
  }
  const std::string provider = provider_of(choice.model);
  if (!makers.contains(provider)) {
    throw InputError(fmt::format("unknown provider `{}`\nhelp: {}", provider, suggestion(provider, known)));
  }
  if (choice.max_output_tokens < 1) throw InputError("the limit on output tokens must be 1 or more");

  ModelChoice settled = choice;
  if (!settled.notify) settled.notify = [](const std::string&) {};
  return makers.at(provider)({settled, catalog, provider, with_home_expanded(choice.model.substr(slash + 1))});
}

}  // namespace warpsmith::llm
