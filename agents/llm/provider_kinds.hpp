#pragma once

#include <memory>
#include <string>

#include "agents/llm/catalog.hpp"
#include "agents/llm/provider.hpp"

namespace warpsmith::llm {

/// What a provider is made from.
struct Order {
  const ModelChoice& choice;
  const Catalog& catalog;
  std::string provider;  ///< Before the first slash of `choice.model`, in lower case.
  std::string name;      ///< After it: a model, a program or a folder.
};

[[nodiscard]] std::unique_ptr<Provider> make_http_provider(const Order& order);
[[nodiscard]] std::unique_ptr<Provider> make_command_provider(const Order& order);
[[nodiscard]] std::unique_ptr<Provider> make_mailbox_provider(const Order& order);

}  // namespace warpsmith::llm
