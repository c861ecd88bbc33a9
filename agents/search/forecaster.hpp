#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>

#include "agents/search/ledger.hpp"

namespace warpsmith::agents {

/// The time model beside a GPU: it spares the card the candidates that are surely slow, and is the tuner's prior. Its
/// times are compared only with each other. Without SearchRequest::twin it does nothing. Safe for many threads.
class Forecaster {
 public:
  explicit Forecaster(Ledger& ledger) : ledger_(ledger) {}

  [[nodiscard]] bool is_available() const { return ledger_.request().twin != nullptr; }

  /// Of a whole file, in µs. Infinite if it does not build or launch; empty if the model cannot count it.
  [[nodiscard]] std::optional<double> modelled_time(const std::string& source, const std::stop_token& stop);

  /// As Ledger::judge, but the candidate is `screened` if the model has earned trust in this run and its error cannot
  /// explain how slow it finds the candidate. Some are let through all the same, to check on it.
  [[nodiscard]] std::optional<Version> judge(const Version& version, const std::stop_token& stop);

 private:
  /// A candidate that was both modelled and measured.
  struct Compared {
    double modelled_us;
    double measured_speedup;
    int family;
  };

  void note(const Version& version, std::optional<double> modelled_us);
  [[nodiscard]] std::optional<std::string> reason_to_skip(std::optional<double> modelled_us,
                                                          const std::stop_token& stop);

  /// Of the pairs that the model tells apart. The caller holds the lock.
  [[nodiscard]] bool orders_well() const;

  /// The factor by which a candidate must be modelled slower than the best. Empty while the model is not trusted.
  [[nodiscard]] std::optional<double> margin() const;

  Ledger& ledger_;
  mutable std::mutex mutex_;
  std::map<std::string, std::optional<double>> times_;  ///< By the file's hash.
  std::map<int, Compared> record_;                      ///< The latest, by number.
  std::atomic<int> found_slow_ = 0;
};

}  // namespace warpsmith::agents
