#pragma once

#include "src/cluster/job_runner.hpp"
#include "src/cluster/protocol.hpp"

namespace warpsmith::cluster {

struct WorkerOptions {
  std::string urls;
  std::string kind = emulator_kind;
  std::string nvrtc;  ///< Its version, as is the next.
  std::string nvcc;
  std::vector<EvaluatorMaker> slots;  ///< Each does one job at a time.
  Permissions permissions;
  Seconds patience{900};              ///< How long to wait for a server that is not up yet.
  std::optional<Seconds> idle_limit;  ///< Leave after this long without a job.
  Notify tell = [](const std::string&) {};
  Notify warn = [](const std::string&) {};
};

/// Does the jobs of its kind until a stop request, at which it gives back those that it holds, or until its idle
/// limit. Returns how many it answered. Throws InputError or EnvironmentError.
int serve(const WorkerOptions& options, const std::stop_token& stop);

}  // namespace warpsmith::cluster
