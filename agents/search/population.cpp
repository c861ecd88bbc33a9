#include "agents/search/population.hpp"

#include <algorithm>

namespace warpsmith::agents {
namespace {

/// What is needed of each candidate, so that no file is copied.
struct Kinship {
  int family = 0;
  std::optional<int> parent;
};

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

Population population_of(const Ledger& ledger, std::span<const PlanRecord> plans,
                         const std::map<int, double>& waiting_gains) {
  std::vector<Kinship> kin;
  std::map<int, Member> by_family;
  ledger.visit([&](const Version& version) {
    kin.push_back({version.family, version.parent});
    const std::optional<Speedup> speedup = version.speedup();
    if (!speedup || !version.evaluation) return;
    const auto [entry, is_first] = by_family.try_emplace(version.family);
    Member& member = entry->second;
    if (!is_first && speedup->ratio <= member.speedup * tie_ratio) return;
    const int plan_number = is_first ? version.plan_number : member.plan_number;
    member = member_of(version, *version.evaluation, speedup->ratio);
    member.plan_number = plan_number;
  });
  drop_ties(by_family);

  Population population{.next_plan_number = static_cast<int>(plans.size()) + 1};
  std::vector<Member>& members = population.members;
  for (auto& [family, member] : by_family) members.push_back(std::move(member));
  std::ranges::stable_sort(members, std::greater(), &Member::speedup);
  std::map<int, std::size_t> index_by_family;
  for (std::size_t i = 0; i < members.size(); ++i) index_by_family[kin[members[i].number].family] = i;
  const auto index_of = [&](int number) {
    const auto found = index_by_family.find(kin.at(number).family);
    return found == index_by_family.end() ? std::nullopt : std::optional(found->second);
  };

  for (const auto& [family, index] : index_by_family) {
    Member& member = members[index];
    for (std::optional<int> at = kin[family].parent; at && !member.parent; at = kin[*at].parent) {
      member.parent = index_of(*at);
    }
    if (const auto waiting = waiting_gains.find(family); waiting != waiting_gains.end()) {
      member.waiting_gain = waiting->second;
    }
  }
  for (const PlanRecord& plan : plans) {
    const std::optional<std::size_t> parent = index_of(plan.parent);
    if (!parent) continue;
    ++members[*parent].plans;
    if (const auto mate = plan.mate ? index_of(*plan.mate) : std::nullopt) members[*parent].mates.insert(*mate);
  }
  return population;
}

}  // namespace warpsmith::agents
