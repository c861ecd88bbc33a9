#pragma once

#include <condition_variable>

#include "src/cluster/job_state.hpp"
#include "src/cluster/payload.hpp"
#include "src/cluster/roster.hpp"

namespace warpsmith::cluster {

struct ClientOptions {
  std::string urls;
  Seconds patience{900};  ///< How long to do without a server, or without a worker that could take a job.
  Notify tell = [](const std::string&) {};
  Notify warn = [](const std::string&) {};
  std::stop_token interrupt;  ///< Ends the wait for a first worker.
};

/// Too many workers died while they held a job.
class SetAside : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The side of a cluster that has work. It connects on first use, is thread-safe, and throws EnvironmentError.
class Client {
 public:
  explicit Client(ClientOptions options);
  ~Client();

  [[nodiscard]] Connection& connection();
  [[nodiscard]] const Roster& roster();

  /// The one GPU model among the workers' that has all words of `wanted` in its name. Waits for a worker, and keeps
  /// to its first answer. With `or_emulator`, that kind will do where no worker has a GPU. Empty after an interrupt.
  [[nodiscard]] std::optional<std::string> kind_named(const std::string& wanted, bool or_emulator);

  /// Waits until there is one. None after an interrupt.
  [[nodiscard]] std::vector<Presence> await_workers(const std::string& kind);

  /// Has one worker answer the job, which refers to `task`. Empty after a stop request. Throws SetAside.
  [[nodiscard]] std::optional<std::string> run(const std::string& kind, std::string job, Payload& task,
                                               const std::stop_token& stop);

 private:
  class PendingJob;
  struct Link;

  [[nodiscard]] Link& link();
  void listen(Link& open, const std::stop_token& stop);
  [[nodiscard]] std::string answer(const std::string& report);

  /// For a wait for workers that began at `since`. `kind` may be empty for any.
  void check_wait_for_workers(const std::string& kind, const std::string& wanted, Clock::time_point since);
  void warn_once(const std::string& warning);

  const ClientOptions options_;
  const std::string id_ = unique_token();

  std::mutex mutex_;
  std::map<std::string, PendingJob*> pending_;
  std::uint64_t jobs_sent_ = 0;
  std::set<std::string> kinds_served_;  ///< Those whose queues are made.
  std::map<std::string, std::string> kinds_chosen_;
  std::set<std::string> warnings_;
  Clock::time_point next_reminder_;

  std::mutex link_mutex_;
  std::unique_ptr<Link> link_;
};

}  // namespace warpsmith::cluster
