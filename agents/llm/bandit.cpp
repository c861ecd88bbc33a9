#include "agents/llm/bandit.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace warpsmith::llm {
namespace {

/// The first gains of a run are large whoever makes them, so no one plan counts for more than this.
constexpr double largest_gain = 4;

/// Gamma(shape, 1) for a shape of 1 or more, by Wilson and Hilferty's approximation.
double draw_gamma(double shape, Random& random) {
  const double root = 1 - 1 / (9 * shape) + random.bell() / (3 * std::sqrt(shape));
  return shape * root * root * root;
}

double cost_of_arm(const Arm& arm, std::span<const Arm> arms) {
  for (double Arm::*const unit : {&Arm::usd, &Arm::tokens}) {
    if (std::ranges::all_of(arms, [&](const Arm& each) { return each.*unit > 0; })) return arm.*unit;
  }
  return arm.calls;
}

}  // namespace

void Arm::spend(std::optional<double> call_usd, std::optional<std::int64_t> call_tokens) {
  ++calls;
  usd += call_usd.value_or(0);
  tokens += static_cast<double>(call_tokens.value_or(0));
}

void Arm::reward(double gain) {
  if (!(gain > 1)) return;
  ++wins;
  log_gain += std::log(std::min(gain, largest_gain));
}

// Wins come at some rate for each dollar, a win of twice the usual size counting as two. With one imagined win for
// one more call's cost, that rate is Gamma-distributed. So while nothing wins, all arms get about the same money.
std::size_t pick_arm(std::span<const Arm> arms, Random& random) {
  if (std::ranges::count(arms, 0, &Arm::calls) > 0)
    return std::ranges::min_element(arms, {}, &Arm::picks) - arms.begin();
  Arm all;
  for (const Arm& arm : arms) {
    all.wins += arm.wins;
    all.log_gain += arm.log_gain;
  }
  std::vector<double> rates;
  for (const Arm& arm : arms) {
    const double wins = all.wins == 0 ? 0 : all.wins * arm.log_gain / all.log_gain;
    const double cost = cost_of_arm(arm, arms);
    rates.push_back(draw_gamma(1 + wins, random) / (cost + cost / arm.calls));
  }
  return std::ranges::max_element(rates) - rates.begin();
}

}  // namespace warpsmith::llm
