#include "knowledge_base/experience.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "harness/base/text.hpp"

namespace warpsmith {

std::string list_changes(const Winner& winner) {
  std::vector<std::string> changes;
  std::ranges::transform(winner.steps, std::back_inserter(changes), &WinnerStep::change);
  return join(changes, "; ");
}

std::string describe_steps(const Winner& winner) {
  std::vector<std::string> steps;
  steps.reserve(winner.steps.size());
  for (const WinnerStep& step : winner.steps) steps.push_back(fmt::format("{} ({:.2f}×)", step.change, step.speedup));
  return join(steps, ", then ");
}

std::string describe_figures(const Winner& winner) {
  return fmt::format("{:.2f}× ({}), at {:.0f}% of the speed of light on {}", winner.speedup, winner.situation.basis,
                     100 * winner.share, winner.device);
}

void Experience::leave_out_code() {
  winners.clear();
  for (Trial& trial : trials) {
    for (std::string* text : {&trial.diff, &trial.advice, &trial.symptom, &trial.situation.sketch}) text->clear();
    if (trial.kind == LessonKind::repair) trial.situation.signs.clear();
  }
}

double reward_for(double gain) {
  const double log_gain = std::log(std::max(gain, 1.0));
  return log_gain / (log_gain + 0.25);
}

}  // namespace warpsmith
