#include "agents/llm/provider.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "agents/llm/provider_kinds.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::llm {
namespace {

/// A shell leaves the tilde of `mailbox/~/box` alone.
std::string with_home_expanded(const std::string& name) {
  const char* home = std::getenv("HOME");
  return name.starts_with("~/") && home != nullptr ? home + name.substr(1) : name;
}

}  // namespace

std::unique_ptr<Provider> make_provider(const ModelChoice& choice) {
  const Catalog catalog = Catalog::load();
  std::map<std::string, decltype(&make_http_provider)> makers{{"command", make_command_provider},
                                                              {"mailbox", make_mailbox_provider}};
  for (const auto& [name, preset] : catalog.presets) makers.emplace(name, make_http_provider);

  std::vector<std::string> known;
  known.reserve(makers.size());
  for (const auto& [name, make] : makers) known.push_back(name);

  const std::size_t slash = choice.model.find('/');
  if (slash == std::string::npos || slash + 1 == choice.model.size()) {
    throw InputError(fmt::format("`{}` does not name a model\nhelp: write PROVIDER/NAME, where PROVIDER is one of: {}",
                                 choice.model, join(known, ", ")));
  }
  const std::string provider = lower_case(choice.model.substr(0, slash));
  if (!makers.contains(provider)) {
    throw InputError(fmt::format("unknown provider `{}`\nhelp: {}", provider, suggestion(provider, known)));
  }
  if (choice.max_output_tokens < 1) throw InputError("the limit on output tokens must be 1 or more");

  ModelChoice settled = choice;
  if (!settled.notify) settled.notify = [](const std::string&) {};
  return makers.at(provider)({settled, catalog, provider, with_home_expanded(choice.model.substr(slash + 1))});
}

}  // namespace warpsmith::llm
