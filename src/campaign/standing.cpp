#include "src/campaign/standing.hpp"

#include <algorithm>
#include <cmath>

#include "agents/search/settings.hpp"

namespace warpsmith::campaign {
namespace {

std::optional<double> share_of_light_in(const Evaluation& evaluation) {
  double shares = 0;
  double weights = 0;
  for (const WorkloadProfile& workload : evaluation.workloads) {
    shares += workload.weight * workload.speed_of_light_share();
    weights += workload.weight;
  }
  return weights > 0 ? std::optional(shares / weights) : std::nullopt;
}

}  // namespace

double Standing::headroom() const { return std::max(1 - share_of_light.value_or(0), 0.0) / speedup; }

Standing standing_of(const KnowledgeBase& knowledge, const RunId& run) {
  if (run.empty()) return {};
  const std::vector<Candidate> candidates = knowledge.candidates(run);
  const CallTotals calls = knowledge.call_totals(run);
  Standing standing{.has_baseline = has_correct_baseline(candidates),
                    .counts = count_candidates(candidates),
                    .drafts = calls.drafts,
                    .cost_usd = calls.cost_usd,
                    .charged_usd = calls.charged_usd,
                    .time = knowledge.run(run).time};
  if (!standing.has_baseline) return standing;
  const Evaluation& baseline = candidates[0].evaluation.value();
  standing.basis = basis_of(baseline);
  standing.share_of_light = share_of_light_in(baseline);
  for (const WorkloadProfile& workload : baseline.workloads) {
    for (const KernelProfile& kernel : workload.kernels) standing.kernels.push_back(kernel.name);
  }
  double at_last_gain = 1;
  for (const Candidate& candidate : std::span(candidates).subspan(1)) {
    ++standing.since_gain;
    const Speedup speedup = candidate.speedup().value_or(Speedup{});
    if (!speedup.is_gain() || speedup.ratio <= standing.speedup || (candidate.finish && candidate.finish->finding))
      continue;
    standing.speedup = speedup.ratio;
    standing.share_of_light = share_of_light_in(candidate.evaluation.value());
    if (speedup.ratio < at_last_gain * least_gain_off_a_plateau) continue;
    at_last_gain = speedup.ratio;
    standing.since_gain = 0;
  }
  return standing;
}

}  // namespace warpsmith::campaign
