#pragma once

#include <functional>
#include <mutex>

#include "agents/search/search.hpp"

namespace warpsmith::agents {

/// What a run has from its start, even before it has a baseline: its record, its progress and its warnings.
class Journal {
 public:
  /// Stores the run, or opens again the one that is resumed. It is this process's while the journal lasts.
  Journal(const SearchRequest& request, const DeviceName& device);

  [[nodiscard]] const SearchRequest& request() const { return request_; }
  [[nodiscard]] const RunId& run() const { return run_; }

  /// Those of earlier processes included.
  [[nodiscard]] Seconds time_used() const { return Seconds(earlier_seconds_) + (Clock::now() - request_.started); }
  [[nodiscard]] Seconds baseline_time() const { return Seconds(baseline_seconds_); }
  void set_baseline_time(Seconds time);

  /// Stores what `writes` does and the time used so far, in one transaction.
  void store_with_time(const std::function<void()>& writes);

  /// The listener hears of one thing at a time.
  void tell(const std::function<void(SearchListener&)>& news);

  /// Changes the progress, and tells of it.
  void update(const std::function<void(SearchProgress&)>& change);
  void announce(std::string activity);
  void set_cost(std::optional<double> cost_usd);
  [[nodiscard]] SearchProgress progress() const;

  void warn(const std::string& message);
  [[nodiscard]] std::vector<std::string> warnings() const;

  /// Takes one of the coder's proposals from the budget. False if none is left.
  [[nodiscard]] bool claim_proposal();
  void count_paid_proposals(int count);  ///< Those that an earlier process claimed.
  void return_proposal();                ///< One that was claimed, and that the coder was not asked for.

 private:
  const SearchRequest& request_;
  SearchListener silence_;
  SearchListener& listener_;
  RunId run_;
  Descriptor claim_;
  double earlier_seconds_ = 0;
  double baseline_seconds_ = 0;

  mutable std::mutex mutex_;
  SearchProgress progress_{.cost_usd = 0.0};
  std::vector<std::string> warnings_;
  int proposals_claimed_ = 0;
};

}  // namespace warpsmith::agents
