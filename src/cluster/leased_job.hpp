#pragma once

#include "src/cluster/job_runner.hpp"
#include "src/cluster/protocol.hpp"

namespace warpsmith::cluster {

/// A worker's side of one leased job: asks whether it is wanted, keeps the lease while it works, and reports.
class LeasedJob {
 public:
  enum class Ending { answered, unwanted, failed };

  LeasedJob(Connection& connection, const Presence& worker, Lease& lease);

  [[nodiscard]] Ending work(JobRunner& runner, const std::stop_token& leaving);

  /// What there is to log of it. May be empty.
  [[nodiscard]] const std::string& summary() const { return summary_; }

 private:
  [[nodiscard]] Connection::Answer report(News news, const std::string& detail = {}) const;
  [[nodiscard]] bool claim();
  void keep_lease(const std::stop_token& done);
  [[nodiscard]] std::optional<JobRunner::Reply> answer(JobRunner& runner) const;
  [[nodiscard]] bool deliver(std::string reply) const;
  [[nodiscard]] Ending give_up(const std::stop_token& leaving);

  Connection& connection_;
  const Presence& worker_;
  Lease& lease_;
  const Message message_;
  const JobName job_;
  const std::string attempt_ = unique_token();
  std::stop_source cancel_;
  std::string last_order_;  ///< Only the thread that keeps the lease has it, while that runs.
  std::string summary_;
};

}  // namespace warpsmith::cluster
