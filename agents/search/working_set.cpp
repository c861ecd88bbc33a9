#include "agents/search/working_set.hpp"

#include <set>

#include "agents/strategies/niche.hpp"

namespace warpsmith::agents {

std::vector<int> surplus_of(const std::map<int, Version>& held) {
  constexpr std::size_t most_held = 400;
  constexpr int latest_kept = 150;
  constexpr int fastest_kept = 100;
  if (held.size() <= most_held) return {};

  std::multimap<double, const Version*, std::greater<>> ranked;
  for (const auto& [number, version] : held) {
    if (const auto speedup = version.speedup()) ranked.emplace(speedup->ratio, &version);
  }
  std::set<int> kept{0};
  std::set<Niche> niches;
  for (int rank = 0; const auto& [ratio, version] : ranked) {
    const bool leads_a_niche = niches.insert(niche_of(version->evaluation.value())).second;
    if (rank++ < fastest_kept || leads_a_niche) kept.insert(version->number);
  }
  std::vector<int> surplus;
  for (const auto& [number, version] : held) {
    const bool is_recent = number > held.rbegin()->first - latest_kept;
    if (!is_recent && version.state != CandidateState::pending && !kept.contains(number)) surplus.push_back(number);
  }
  return surplus;
}

}  // namespace warpsmith::agents
