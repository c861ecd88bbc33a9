// Monte Carlo search over the tree of plans. A node is a file, and an edge the plan that made it. Values are log
// speed-ups, and a branch is worth its best file, since only the best is delivered.

#include <algorithm>
#include <cmath>

#include "agents/strategies/strategy.hpp"

namespace warpsmith::agents {
namespace {

constexpr double exploration = 0.25;  // As a share of the best value.
constexpr double smallest_scale = 0.1;
constexpr double usual_gain = 1.15;  // Of a plan that is not written yet.
constexpr int plans_for_a_node = 3;

struct Branch {
  double best = 0;
  int plans = 0;
  std::vector<std::size_t> children;
};

std::vector<Branch> branches_of(const std::vector<Member>& members) {
  std::vector<Branch> branches;
  branches.reserve(members.size());
  for (const Member& member : members) branches.push_back({std::log(member.speedup)});
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (const std::optional<std::size_t> parent = members[i].parent) branches[*parent].children.push_back(i);
    for (std::optional<std::size_t> at = i; at; at = members[*at].parent) {
      branches[*at].best = std::max(branches[*at].best, std::log(members[i].speedup));
      branches[*at].plans += members[i].plans;
    }
  }
  return branches;
}

/// Stands in for a rollout, which would cost calls: a draw of what the node's next plan might reach.
double drawn_outcome(const Member& member, Random& random) {
  const double gain = member.waiting_gain > 0 ? std::max(member.waiting_gain, 1.0) : usual_gain;
  return std::log(member.speedup) + 2 * random.uniform() * std::log(gain) / (1 + member.plans);
}

}  // namespace

Move search_tree(const Population& population, const SearchSettings& /*settings*/, Random& random) {
  const std::vector<Member>& members = population.members;
  const std::vector<Branch> branches = branches_of(members);
  std::size_t node = population.baseline();
  const double scale = exploration * std::max(branches[node].best, smallest_scale);
  while (true) {
    const auto bonus = [&](int plans) { return scale * std::sqrt(std::log(1.0 + branches[node].plans) / (1 + plans)); };
    std::size_t next = node;
    double highest = drawn_outcome(members[node], random) + bonus(members[node].plans);
    for (const std::size_t child : branches[node].children) {
      const double bound = branches[child].best + bonus(branches[child].plans);
      if (bound <= highest) continue;
      highest = bound;
      next = child;
    }
    if (next == node) return {.parent = node, .plans_wanted = plans_for_a_node};
    node = next;
  }
}

}  // namespace warpsmith::agents
