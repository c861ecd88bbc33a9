#include "agents/llm/provider.hpp"

#include <fmt/core.h>

#include <algorithm>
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

const LocalProvider* find_local_provider(std::string_view name) {
  const auto* found = std::ranges::find(local_providers, name, &LocalProvider::name);
  return found == local_providers.end() ? nullptr : found;
}

bool is_on_a_server(const std::string& model) { return find_local_provider(provider_of(model)) == nullptr; }

bool needs_base_url(const std::string& model) {
  const Catalog catalog = Catalog::load();
  const auto preset = catalog.presets.find(provider_of(model));
  return preset != catalog.presets.end() && preset->second.base_url.empty();
}

std::string_view needs_trust_to_name(const std::string& model) {
  const LocalProvider* local = find_local_provider(provider_of(model));
  return local != nullptr ? local->needs_trust_to_name : "";
}

std::string_view reason_not_to_test(const std::string& model) {
  const LocalProvider* local = find_local_provider(provider_of(model));
  return local != nullptr ? local->reason_not_to_test : "";
}

std::string list_providers() {
  std::vector<std::string> forms;
  try {
    for (const auto& [name, preset] : Catalog::shipped().presets) forms.push_back(name + "/");
  } catch (const std::runtime_error&) {
    forms = {"one of configs/models.toml"};  // A broken installation must still give its help, and run `doctor`.
  }
  for (const LocalProvider& local : local_providers) forms.push_back(fmt::format("{}/{}", local.name, local.argument));
  return join(forms, ", ");
}

std::unique_ptr<Provider> make_provider(const ModelChoice& choice) {
  const Catalog catalog = Catalog::load();
  std::vector<std::string> known;
  for (const auto& [name, preset] : catalog.presets) {
    known.push_back(name);
    for (const std::string& variable : preset.key_env) keep_secret(variable);
  }
  for (const LocalProvider& local : local_providers) known.emplace_back(local.name);
  keep_secret(choice.api_key_env);

  const std::size_t slash = choice.model.find('/');
  if (slash == std::string::npos || slash + 1 == choice.model.size()) {
    throw InputError(fmt::format("`{}` does not name a model\nhelp: write PROVIDER/NAME, where PROVIDER is one of: {}",
                                 choice.model, join(known, ", ")));
  }
  const std::string provider = provider_of(choice.model);
  if (std::ranges::count(known, provider) == 0) {
    throw InputError(fmt::format("unknown provider `{}`\nhelp: {}", provider, suggestion(provider, known)));
  }
  if (choice.max_output_tokens < 1) throw InputError("the limit on output tokens must be 1 or more");

  const LocalProvider* local = find_local_provider(provider);
  const auto make = local != nullptr ? local->make : make_http_provider;
  if (make == nullptr) {
    throw InputError(fmt::format("{}/ is only for `optimize`\nhelp: name another model here", provider));
  }

  ModelChoice settled = choice;
  if (!settled.notify) settled.notify = [](const std::string&) {};
  return make({settled, catalog, provider, with_home_expanded(choice.model.substr(slash + 1))});
}

}  // namespace warpsmith::llm
