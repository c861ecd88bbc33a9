#include "agents/search/usage.hpp"

namespace warpsmith::agents {
namespace {

template <class Number>
void add_to(std::optional<Number>& sum, const std::optional<Number>& part) {
  sum = sum && part ? std::optional(*sum + *part) : std::nullopt;
}

}  // namespace

void UsageTotal::add(const ModelCall& call) {
  if (!call.was_answered()) return;
  ++calls;
  add_to(input_tokens, call.input_tokens);
  add_to(output_tokens, call.output_tokens);
  add_to(cost_usd, call.cost_usd);
}

UsageTotal usage_of(std::span<const ModelCall> calls) {
  UsageTotal total;
  for (const ModelCall& call : calls) total.add(call);
  return total;
}

}  // namespace warpsmith::agents
