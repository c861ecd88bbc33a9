#pragma once

#include <map>
#include <optional>

#include "agents/search/ledger.hpp"
#include "agents/tuner/tuner.hpp"

namespace warpsmith::agents {

/// Spends a run's tunings.
class Tuning {
 public:
  explicit Tuning(Ledger& ledger) : ledger_(ledger), left_(ledger.request().settings.max_tunings) {}

  /// Spends all that is left on the fastest candidates.
  void work(const std::stop_token& stop) { spend(left_, stop); }

  /// Beside a model: a share on the baseline, a share halfway, and the rest once the coder has done.
  void work_in_stages(std::optional<Clock::time_point> deadline, const std::stop_token& stop);

  [[nodiscard]] StopReason stopped_by() const { return left_ == 0 ? StopReason::tunings : StopReason::exhausted; }

 private:
  void spend(int count, const std::stop_token& stop);
  void tune(Tuner& tuner, int leave, const std::stop_token& stop);

  Ledger& ledger_;
  int left_;
  std::map<int, Tuner> tuners_;  ///< By family.
};

}  // namespace warpsmith::agents
