// MAP-Elites on islands. Plans go to the islands in turn, so a member's island follows from the plan that made it.

#include <algorithm>
#include <cmath>

#include "agents/search/settings.hpp"
#include "agents/strategies/strategy.hpp"

namespace warpsmith::agents {
namespace {

using Indices = std::vector<std::size_t>;

/// An island needs several steps of its own to be worth its share of the budget.
constexpr int proposals_for_an_island = 16;
constexpr int most_islands = 4;
constexpr int plans_between_migrations = 4;  // On each island.

constexpr double crossover_chance = 0.2;
constexpr double slowest_mate = 0.6;          // Of the parent's speed.
constexpr double lead_worth_a_branch = 1.15;  // On one workload.

int island_count(const SearchSettings& settings) {
  return settings.islands > 0 ? settings.islands
                              : std::clamp(settings.max_candidates / proposals_for_an_island, 1, most_islands);
}

/// The fastest of each niche among the next plan's island, and the best that each other had at the last migration.
Indices elites_at_hand(const Population& population, const SearchSettings& settings) {
  const int islands = island_count(settings);
  const int period = islands * plans_between_migrations;
  const int last_migration = (population.next_plan_number - 1) / period * period;
  std::set<int> islands_heard_from;
  std::set<Niche> niches;
  Indices elites;
  for (std::size_t i = 0; i < population.members.size() && std::ssize(elites) < settings.population; ++i) {
    const Member& member = population.members[i];
    const int home = member.plan_number % islands;
    const bool is_here = member.plan_number == 0 || home == population.next_plan_number % islands ||
                         (member.plan_number <= last_migration && islands_heard_from.insert(home).second);
    if (is_here && niches.insert(member.niche).second) elites.push_back(i);
  }
  return elites;
}

/// A member 10% slower than the fastest is drawn half as often, and each plan made from one lowers its weight.
std::size_t draw_parent(const Population& population, const Indices& elites, Random& random) {
  constexpr double sharpness = 7;
  const double fastest = population.members[elites.front()].speedup;
  std::vector<double> running_total;
  double total = 0;
  for (const std::size_t index : elites) {
    const Member& member = population.members[index];
    total += std::pow(member.speedup / fastest, sharpness) / (1 + member.plans);
    running_total.push_back(total);
  }
  return elites[std::ranges::lower_bound(running_total, random.uniform() * total) - running_total.begin()];
}

bool descends_from(const Population& population, std::size_t member, std::size_t ancestor) {
  std::optional<std::size_t> at = member;
  while (at && *at != ancestor) at = population.members[*at].parent;
  return at.has_value();
}

bool leads_on_a_workload(const Member& member, const Member& other) {
  const std::size_t count = std::min(member.workload_speedups.size(), other.workload_speedups.size());
  for (std::size_t i = 0; i < count; ++i) {
    if (member.workload_speedups[i] > lead_worth_a_branch * other.workload_speedups[i]) return true;
  }
  return false;
}

/// Two files that each win on a workload can always be joined by the launcher, so they are crossed at once.
std::optional<std::size_t> draw_mate(const Population& population, const Indices& elites, std::size_t parent,
                                     Random& random) {
  const Member& chosen = population.members[parent];
  Indices strangers;
  for (const std::size_t index : elites) {
    const Member& other = population.members[index];
    if (index == parent || chosen.mates.contains(index) || other.mates.contains(parent)) continue;
    if (leads_on_a_workload(other, chosen) && leads_on_a_workload(chosen, other)) return index;
    const bool is_kin = descends_from(population, index, parent) || descends_from(population, parent, index);
    if (!is_kin && other.speedup >= slowest_mate * chosen.speedup) strangers.push_back(index);
  }
  if (strangers.empty() || random.uniform() >= crossover_chance) return std::nullopt;
  return random.pick(strangers);
}

}  // namespace

Move evolve_on_islands(const Population& population, const SearchSettings& settings, Random& random) {
  const Indices elites = elites_at_hand(population, settings);
  const std::size_t parent = draw_parent(population, elites, random);
  const std::optional<std::size_t> mate = draw_mate(population, elites, parent, random);
  return {parent, mate, mate ? 1 : 2};
}

}  // namespace warpsmith::agents
