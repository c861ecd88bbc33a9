#pragma once

#include <span>

#include "knowledge_base/records.hpp"

namespace warpsmith::agents {

/// A sum over calls that were answered. Each part is unknown once it is for one call.
struct UsageTotal {
  int calls = 0;
  std::optional<std::int64_t> input_tokens = 0;
  std::optional<std::int64_t> output_tokens = 0;
  std::optional<double> cost_usd = 0;

  void add(const ModelCall& call);
};

[[nodiscard]] UsageTotal usage_of(std::span<const ModelCall> calls);

}  // namespace warpsmith::agents
