#pragma once

#include <list>

#include "src/cluster/connection.hpp"
#include "src/cluster/unpacked_task.hpp"

namespace warpsmith::cluster {

/// What a worker's owner has allowed, whatever a job asks. Neither kind of code has a sandbox.
struct Permissions {
  bool rivals = false;
  bool python = false;
};

using EvaluatorMaker = std::function<std::unique_ptr<Evaluator>(const UnpackedTask& task)>;

/// Does the jobs of one slot of a worker. It keeps the last tasks open, and with them their oracles' results.
class JobRunner {
 public:
  JobRunner(Connection& connection, EvaluatorMaker make_evaluator, Permissions permissions)
      : connection_(connection), make_evaluator_(std::move(make_evaluator)), permissions_(permissions) {}

  struct Reply {
    std::string bytes;
    std::string summary;         ///< For the log.
    bool was_cut_short = false;  ///< The process that judged it is gone.
  };

  /// Answers what a RemoteEvaluator sent. A bad job gets a reply that says so. Empty after a stop request.
  /// Throws Outage for a missing payload, and EnvironmentError for trouble with this machine.
  [[nodiscard]] std::optional<Reply> answer(const std::string& message, const std::stop_token& stop);

  /// Frees the memory and the files of every task.
  void clear() { open_.clear(); }

 private:
  struct OpenTask {
    std::string key;
    std::unique_ptr<UnpackedTask> files;
    std::unique_ptr<Evaluator> evaluator;
  };

  [[nodiscard]] const OpenTask& open(const Json& request);
  [[nodiscard]] std::optional<Reply> evaluate(const OpenTask& opened, Job job, const std::stop_token& stop) const;

  Connection& connection_;
  EvaluatorMaker make_evaluator_;
  Permissions permissions_;
  std::list<OpenTask> open_;  ///< The last used first.
};

}  // namespace warpsmith::cluster
