#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

namespace warpsmith::llm {

/// Unknown if either is.
[[nodiscard]] inline std::optional<double> sum_of_costs(std::optional<double> one, std::optional<double> other) {
  return one && other ? std::optional(*one + *other) : std::nullopt;
}

/// Money for models, which no set of calls can overdraw. Threads and runs may share one.
class Purse {
 public:
  explicit Purse(std::optional<double> limit_usd, double spent_usd = 0)
      : limit_usd_(limit_usd), spent_usd_(spent_usd) {}

  /// Waits while other reservations are in the way, since they will most likely cost less than they hold. False if
  /// the sum can never fit, or after a stop request.
  [[nodiscard]] bool reserve(double usd, const std::stop_token& stop);

  /// Ends a reservation.
  void settle(double reserved_usd, double charged_usd);

  [[nodiscard]] bool has_limit() const { return limit_usd_.has_value(); }
  [[nodiscard]] double spent_usd() const;

 private:
  const std::optional<double> limit_usd_;

  mutable std::mutex mutex_;
  std::condition_variable_any settled_;
  double spent_usd_;
  double reserved_usd_ = 0;
  int reservations_ = 0;
};

/// What one call draws, attempt by attempt. Every purse pays in full, so that a run's limit and a wider one both hold.
class Tab {
 public:
  /// Null purses are left out; all tabs must list the rest from the narrowest to the widest. `may_send` has the last
  /// word before each attempt, and is told how many came before.
  explicit Tab(std::vector<Purse*> purses = {}, std::function<bool(int attempts)> may_send = {});
  Tab(const Tab&) = delete;
  Tab& operator=(const Tab&) = delete;
  ~Tab() { settle(std::nullopt); }

  /// Whether one more attempt, which can cost this much, may be sent.
  [[nodiscard]] bool reserve(double worst_usd, const std::stop_token& stop);

  /// Ends the attempt, if one is open. An unknown cost counts at its worst.
  void settle(std::optional<double> cost_usd);

  [[nodiscard]] int attempts() const { return attempts_; }
  [[nodiscard]] bool ran_short() const { return ran_short_; }  ///< A purse could not cover an attempt.
  [[nodiscard]] double known_usd() const { return known_usd_; }
  [[nodiscard]] double doubtful_usd() const { return doubtful_usd_; }  ///< The worst of the attempts of unknown cost.

 private:
  std::vector<Purse*> purses_;
  std::function<bool(int)> may_send_;
  std::size_t purses_held_ = 0;
  double reserved_usd_ = 0;
  int attempts_ = 0;
  bool ran_short_ = false;
  double known_usd_ = 0;
  double doubtful_usd_ = 0;
};

}  // namespace warpsmith::llm
