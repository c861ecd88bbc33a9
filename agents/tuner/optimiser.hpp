#pragma once

#include <map>
#include <optional>

#include "agents/tuner/surrogate.hpp"

namespace warpsmith::agents {

/// Bayesian optimisation of a discrete space: it tries the point with the highest expected gain, among those next to
/// the best so far and a sample of the rest. The same seed, calls and reports give the same choices.
///
/// Only the order of the costs counts, so forecasts need not be on their scale, and neither is ever compared with the
/// other.
class Optimiser {
 public:
  struct Choice {
    std::size_t number;
    std::optional<std::size_t> from;  ///< The point whose neighbour it is.
  };

  /// The space must outlive it.
  Optimiser(Space& space, std::uint64_t seed);

  /// Never the same point twice. Empty if none is left, unless a report is still due.
  [[nodiscard]] std::optional<Choice> choose();

  /// Whether to choose again before the next report. Few choices are open at first, when each result teaches most.
  /// This does not follow the machine, so that a seed gives the same search on any number of cores.
  [[nodiscard]] bool may_look_ahead() const;

  /// Lower is better. Infinity is for a point that failed as its neighbours may; NaN says nothing of them.
  /// The point need not have been chosen.
  void report(std::size_t number, double cost);

  /// The prior: a guess at a point's cost, on a scale of its own.
  void forecast(std::size_t number, double cost);

  /// The points that would be chosen first, best first.
  [[nodiscard]] std::vector<Choice> shortlist(std::size_t count);

 private:
  struct Entry {
    bool is_taken = false;
    double cost;
    double score;  ///< The cost's place among the others, as the surrogate sees it.
    Surrogate::Probe probe;
    std::optional<Surrogate::Belief> prior;
  };

  struct Rated {
    Choice choice;
    double worth;
  };

  [[nodiscard]] Entry& entry(std::size_t number);
  [[nodiscard]] Surrogate::Belief prior_of(std::size_t number);
  [[nodiscard]] std::vector<Surrogate::Target> targets_of(std::span<const std::size_t> numbers);
  void take(std::size_t number);
  void fit_prior();
  void refit(std::span<const std::size_t> ranked);
  [[nodiscard]] std::vector<std::size_t> update();
  [[nodiscard]] std::vector<Rated> rate(std::span<const std::size_t> ranked);

  Space& space_;
  Random random_;
  std::vector<Entry> entries_;  ///< By number.
  std::vector<std::size_t> taken_;
  std::size_t reports_ = 0;
  std::vector<std::size_t> sample_;

  Surrogate surrogate_;
  std::vector<std::size_t> added_;  ///< To the surrogate.
  std::size_t next_refit_ = 0;

  std::map<std::size_t, double> forecasts_;
  Surrogate prior_;  ///< Spreads the forecasts over the points that have none.
  bool is_prior_stale_ = false;
};

}  // namespace warpsmith::agents
