#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "agents/strategies/niche.hpp"
#include "harness/base/random.hpp"

namespace warpsmith {
struct SearchSettings;
}

namespace warpsmith::agents {

/// A correct file that could be a parent, at the best setting of its constants.
struct Member {
  int number = 0;  ///< The candidate's.
  double speedup = 1;
  std::vector<double> workload_speedups;
  Niche niche;
  std::optional<std::size_t> parent;  ///< Its nearest ancestor among the members. Only the baseline has none.
  int plan_number = 0;                ///< Of the plan that made it; 0 for one that the run began with.
  int plans = 0;                      ///< Begun on it, whatever came of them.
  double waiting_gain = 0;            ///< Expected of the next plan that is written for it and not begun; else 0.
  std::set<std::size_t> mates;        ///< The members that it has been crossed with.
};

/// All that a strategy sees of a run.
struct Population {
  std::vector<Member> members;  ///< The fastest first. The baseline is one of them.
  int next_plan_number = 1;

  [[nodiscard]] std::size_t baseline() const;
};

/// What to do next, by indices into the members.
struct Move {
  std::size_t parent = 0;
  std::optional<std::size_t> mate;

  /// How many plans to ask for, if none waits for this parent. With 0 the coder works alone and has one try.
  int plans_wanted = 1;
};

/// Picks which parent to extend, and how. It keeps no state, so it can be asked while other moves are under way.
using Strategy = Move (*)(const Population&, const SearchSettings&, Random&);

/// Throws InputError for an unknown name.
[[nodiscard]] Strategy strategy_named(std::string_view name);
[[nodiscard]] std::vector<std::string> strategy_names();

/// For a help text: "evolve (default: ...), refine (the fastest), ...".
[[nodiscard]] std::string describe_strategies();

// Those that have a file of their own. The table is in strategy.cpp.
Move evolve_on_islands(const Population& population, const SearchSettings& settings, Random& random);
Move search_tree(const Population& population, const SearchSettings& settings, Random& random);

}  // namespace warpsmith::agents
