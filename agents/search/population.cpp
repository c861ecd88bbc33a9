#include "agents/search/population.hpp"

#include <algorithm>

namespace warpsmith::agents {
namespace {

Member member_of(const Version& version, const Evaluation& evaluation, double speedup) {
  Member member{.number = version.number, .speedup = speedup, .niche = niche_of(evaluation)};
  for (const WorkloadProfile& workload : evaluation.workloads) {
    member.workload_speedups.push_back(workload_speedup(workload));
  }
  return member;
}

void drop_ties(std::map<int, Member>& by_family) {
  std::map<Niche, std::set<double>> speeds;
  std::erase_if(by_family, [&](const auto& entry) {
    const Member& member = entry.second;
    std::set<double>& earlier = speeds[member.niche];
    const auto nearest = earlier.lower_bound(member.speedup / tie_ratio);
    if (nearest != earlier.end() && *nearest <= member.speedup * tie_ratio) return true;
    earlier.insert(member.speedup);
    return false;
  });
}

}  // namespace

Population population_of(const Ledger& ledger, const std::map<int, FamilyUse>& uses) {
  std::map<int, Member> by_family;
  ledger.visit([&](const Version& version) {
    const std::optional<Speedup> speedup = version.speedup();
    if (!speedup || !version.evaluation) return;
    const auto [entry, is_first] = by_family.try_emplace(version.family);
    if (is_first || speedup->ratio > entry->second.speedup * tie_ratio) {
      entry->second = member_of(version, *version.evaluation, speedup->ratio);
    }
  });
  drop_ties(by_family);

  Population population;
  std::vector<Member>& members = population.members;
  for (auto& [family, member] : by_family) members.push_back(std::move(member));
  std::ranges::stable_sort(members, std::greater(), &Member::speedup);
  std::map<int, std::size_t> index_by_family;
  for (std::size_t i = 0; i < members.size(); ++i) index_by_family[ledger.lineage(members[i].number).family] = i;
  const auto index_of = [&](int family) {
    const auto found = index_by_family.find(family);
    return found == index_by_family.end() ? std::nullopt : std::optional(found->second);
  };

  for (const auto& [family, index] : index_by_family) {
    Member& member = members[index];
    Lineage lineage = ledger.lineage(family);
    member.plan_number = lineage.plan_number;
    for (int step = 0; lineage.parent && !member.parent && step < most_ancestors; ++step) {
      lineage = ledger.lineage(*lineage.parent);
      member.parent = index_of(lineage.family);
    }
    if (lineage.parent && !member.parent) member.parent = index_of(0);
    const auto use = uses.find(family);
    if (use == uses.end()) continue;
    member.plans = use->second.plans;
    member.waiting_gain = use->second.waiting_gain;
    for (const int mate : use->second.mates) {
      if (const auto found = index_of(mate)) member.mates.insert(*found);
    }
  }
  return population;
}

}  // namespace warpsmith::agents
