#include "src/cluster/remote_evaluator.hpp"

#include <nlohmann/json.hpp>

#include "harness/base/hash.hpp"
#include "harness/measure/device_spec.hpp"
#include "harness/worker/job_json.hpp"
#include "harness/worker/worker_process.hpp"

namespace warpsmith::cluster {

RemoteEvaluator::RemoteEvaluator(std::shared_ptr<Client> client, std::string kind, const TaskRequest& request,
                                 const Task& task, const DeviceChoice& device, const PoolOptions& options)
    : client_(std::move(client)),
      kind_(std::move(kind)),
      emulated_(device.emulated),
      packed_(request, task, device, options),
      task_(client_->connection(), packed_.take_bytes()) {
  if (options.remembers_failures) failures_.emplace(task);
}

int RemoteEvaluator::slots() const { return std::max(slots_of(client_->roster().workers(kind_)), 1); }

std::optional<Evaluation> RemoteEvaluator::evaluate(const Job& job, std::stop_token stop) {
  const std::string source_hash = content_hash({job.source});
  if (const std::scoped_lock lock(mutex_); set_aside_.contains(source_hash))
    return unjudged(job, set_aside_[source_hash]);
  Job informed = job;
  const bool remembers = failures_ && job.only_calls.empty() && !job.sample_only;
  if (remembers) informed.first_calls = failures_->to_try_on(job);
  const Json request{{"task_id", task_id_},
                     {"task", task_.label()},
                     {"headers", packed_.further_headers(job.source).to_json()},
                     {"job", job_to_json(informed)}};
  try {
    const std::optional<std::string> bytes = client_->run(kind_, encode(request), task_, stop);
    if (!bytes) return std::nullopt;
    const Json reply = decode(*bytes);
    throw_if_error(reply);
    Evaluation evaluation = reply_from_json(reply);
    if (evaluation.source_hash != source_hash) throw EnvironmentError("a worker judged another file than it was sent");
    if (remembers) failures_->keep(job, evaluation);
    return evaluation;
  } catch (const SetAside& aside) {
    const std::scoped_lock lock(mutex_);
    return unjudged(job, set_aside_[source_hash] = aside.what());
  } catch (const Json::exception& error) {
    throw EnvironmentError(std::string("a worker's reply cannot be read: ") + error.what() +
                           "\nhelp: run one build of warpsmith everywhere");
  }
}

Evaluation RemoteEvaluator::unjudged(const Job& job, const std::string& why) const {
  Evaluation evaluation{.finding = Finding{Verdict::unsupported, why},
                        .device = {"gpu", kind_},
                        .seed = job.seed,
                        .source_hash = content_hash({job.source})};
  if (kind_ == emulator_kind) {
    const DeviceSpec spec = load_device_spec(emulated_);
    evaluation.device = {"emulator", spec.name, spec.architecture()};
  }
  return evaluation;
}

}  // namespace warpsmith::cluster
