#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <span>

#include "agents/search/ledger.hpp"
#include "agents/strategies/strategy.hpp"

namespace warpsmith::agents {

/// A plan that has its parents, and no words yet.
struct Step {
  PlanRecord record;
  int plans_wanted = 1;  ///< As in Move.
};

/// A run's plans: where the next one goes, those that are written and wait, and when more would be a waste.
class PlanBook {
 public:
  explicit PlanBook(Ledger& ledger);

  /// Asks the strategy.
  [[nodiscard]] Step open_next();
  [[nodiscard]] PlanRecord open(int parent, std::optional<int> mate);
  void save(const PlanRecord& plan);

  /// `saw_nothing`: the planner named no change.
  void close(PlanRecord& plan, bool saw_nothing);

  /// Plans for one family take turns, so that each sees the one before, or takes what that left waiting.
  [[nodiscard]] std::unique_lock<std::mutex> take_turn(int family);
  [[nodiscard]] std::optional<Plan> take_waiting(int family);
  void keep_waiting(int family, std::span<const Plan> plans);

  /// The latest plans that have words.
  [[nodiscard]] std::vector<Tried> tried() const;

  /// The techniques tried on this candidate or its ancestors.
  [[nodiscard]] std::vector<std::string> techniques_behind(int number) const;

  [[nodiscard]] std::optional<StopReason> stop_reason() const;

 private:
  [[nodiscard]] PlanRecord add(int parent, std::optional<int> mate);
  [[nodiscard]] Population population() const;

  Ledger& ledger_;
  Strategy strategy_;

  mutable std::mutex mutex_;  ///< For all below.
  Random random_;
  std::vector<PlanRecord> plans_;
  std::map<int, std::deque<Plan>> waiting_;  ///< By family, as is the next.
  std::map<int, std::mutex> turns_;
  double speedup_at_last_gain_;
  int plans_without_gain_ = 0;
  int times_satisfied_ = 0;  ///< How often in a row the planner has seen nothing to gain on the fastest file.
  std::optional<StopReason> stop_reason_;
};

}  // namespace warpsmith::agents
