#include "agents/search/usage.hpp"

#include <algorithm>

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

std::optional<double> cost_of(std::span<const ModelCall> calls) {
  double usd = 0;
  for (const ModelCall& call : calls) {
    if (call.was_answered() && !call.cost_usd) return std::nullopt;
    usd += call.cost_usd.value_or(0);
  }
  return usd;
}

int drafts_in(std::span<const ModelCall> calls) {
  return static_cast<int>(
      std::ranges::count_if(calls, [](const ModelCall& call) { return call.plan_number == 0 && call.was_answered(); }));
}

double charged_usd(std::span<const ModelCall> calls) {
  double usd = 0;
  for (const ModelCall& call : calls) usd += call.charged_usd;
  return usd;
}

}  // namespace warpsmith::agents
