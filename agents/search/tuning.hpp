#pragma once

#include <map>
#include <optional>

#include "agents/search/forecaster.hpp"
#include "agents/tuner/tuner.hpp"

namespace warpsmith::agents {

/// Spends a run's tunings. Those that the ledger holds already are spent, and their results are read from it.
class Tuning {
 public:
  Tuning(Ledger& ledger, Forecaster& forecaster);

  /// Spends all that is left, on the fastest candidates.
  void work(const std::stop_token& stop);

  /// Beside a model: some on each promising candidate as it arrives, and the rest once the asking has ended.
  void work_in_stages(std::optional<Clock::time_point> deadline, const std::stop_token& stop);

  [[nodiscard]] StopReason stopped_by() const { return left_ == 0 ? StopReason::tunings : StopReason::exhausted; }

 private:
  /// The fastest of each family that is near the best and has moves left, fastest first.
  [[nodiscard]] std::vector<Version> promising() const;
  [[nodiscard]] bool may_go_on(const std::stop_token& stop) const;
  [[nodiscard]] Tuner& tuner_for(int family);
  [[nodiscard]] std::vector<std::optional<double>> model(const std::vector<std::string>& texts,
                                                         const std::stop_token& stop);

  /// Spends up to `count` tunings on a family, with at most `at_once` of them at the evaluator.
  void tune(int family, int count, int at_once, const std::stop_token& stop);

  Ledger& ledger_;
  Forecaster& forecaster_;
  int left_;
  int batch_;                                     ///< The tunings that a new candidate gets.
  std::map<int, std::unique_ptr<Tuner>> tuners_;  ///< By family, as is the next.
  std::set<int> exhausted_;
};

}  // namespace warpsmith::agents
