#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <span>

#include "agents/search/population.hpp"

namespace warpsmith::agents {

/// A plan that has its parents, and no words yet.
struct Step {
  PlanRecord record;
  int plans_wanted = 1;  ///< As in Move.

  // Of a plan that an earlier process left open.
  std::vector<int> written;      ///< The candidates made for it, in order.
  std::vector<ModelCall> calls;  ///< The answered ones, less those of the coder that gave these candidates.

  [[nodiscard]] int proposals_paid() const;
};

/// A run's plans: where the next one goes, those that are written and wait, and when more would be a waste.
class PlanBook {
 public:
  /// Takes in the plans that the run has stored.
  explicit PlanBook(Ledger& ledger);

  /// The next of those that were left open, if one remains.
  [[nodiscard]] std::optional<Step> take_unfinished();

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
  void remember(const PlanRecord& plan);
  void restore(const std::vector<PlanRecord>& stored);

  /// Counts a plan that has ended toward a plateau. `best` is the run's speed-up by then.
  void count_ended(double best, bool is_on_the_fastest, bool saw_nothing);

  Ledger& ledger_;
  Strategy strategy_;

  mutable std::mutex mutex_;  ///< For all below.
  Random random_;
  int plan_count_ = 0;
  std::map<int, PlanRecord> latest_;
  std::deque<Step> unfinished_;
  std::map<int, std::set<std::string>> techniques_;  ///< By parent.
  std::map<int, FamilyUse> uses_;                    ///< By family, as are the next two.
  std::map<int, std::deque<Plan>> waiting_;
  std::map<int, std::mutex> turns_;
  double speedup_at_last_gain_ = 1;
  int plans_without_gain_ = 0;
  int times_satisfied_ = 0;  ///< How often in a row the planner has seen nothing to gain on the fastest file.
};

}  // namespace warpsmith::agents
