#pragma once

#include "harness/base/process.hpp"
#include "harness/worker/frames.hpp"

namespace warpsmith {

/// A running worker, seen from outside. Destruction kills it.
class WorkerProcess {
 public:
  /// The `main` of `program` must honour `worker_argument`.
  explicit WorkerProcess(const Path& program, std::pair<Channel, Descriptor> ends = Channel::open());

  [[nodiscard]] const Channel& channel() const { return channel_; }

  /// For a worker that is late or has hung up: ends it, and says how it ended and what it printed last.
  [[nodiscard]] std::string end(Channel::Status status);

 private:
  [[nodiscard]] Command command(const Path& program) const;

  TemporaryFolder scratch_;
  Descriptor output_ = memory_file();
  Channel channel_;
  Child child_;
};

/// Throws the InputError or EnvironmentError that a worker has sent in place of its reply.
void throw_if_error(const Json& reply);

}  // namespace warpsmith
