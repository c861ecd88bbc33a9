#pragma once

#include <map>
#include <optional>
#include <string>

#include "src/cluster/protocol.hpp"

namespace warpsmith::cluster {

/// One worker's go at one job.
struct Attempt {
  std::string id;
  std::string worker_id;
  std::string worker_name;
};

/// What a client knows of a job that is out, and what it answers the workers that speak of it. Not thread-safe.
class JobState {
 public:
  /// Fewer may be chance, where machines are taken back without notice.
  static constexpr std::size_t most_deaths = 3;

  /// `detail` is a result's label, or a problem. Returns the order.
  [[nodiscard]] const std::string& hear(const Attempt& attempt, News news, std::string detail, Clock::time_point now);

  /// Takes a holder that has long been silent for dead, even if no other worker asks for the job.
  void check_holder(Clock::time_point now);

  /// While the server is away, silence says nothing of a worker.
  void excuse_silence(Clock::time_point now) { last_heard_ = now; }

  [[nodiscard]] bool is_held() const { return holder_.has_value(); }
  [[nodiscard]] bool is_set_aside() const { return !result && deaths.size() >= most_deaths; }

  std::optional<std::string> result;
  std::map<std::string, std::string> deaths;    ///< The workers' names, by attempt.
  std::map<std::string, std::string> failures;  ///< "NAME: problem", by worker.
  std::vector<std::string> losses;              ///< What was missing from the object store.

 private:
  [[nodiscard]] const std::string& hold(const Attempt& attempt, Clock::time_point now);
  void count_holder_as_dead();

  std::optional<Attempt> holder_;
  Clock::time_point last_heard_;
};

}  // namespace warpsmith::cluster
