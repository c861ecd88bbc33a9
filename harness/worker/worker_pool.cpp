#include "harness/worker/worker_pool.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/hash.hpp"
#include "harness/evaluation_json.hpp"
#include "harness/worker/job_json.hpp"
#include "harness/worker/worker_process.hpp"

namespace warpsmith {

class WorkerPool::Worker {
 public:
  Worker(const WorkerPool& pool, const DeviceChoice& device)
      : pool_(pool), device_(device), process_(pool.options_.program) {}

  [[nodiscard]] bool is_usable() const { return usable_; }
  [[nodiscard]] bool has_died() const { return has_died_; }  ///< Before it had a verdict.
  [[nodiscard]] std::vector<std::string> take_notices() { return std::exchange(notices_, {}); }

  std::optional<Evaluation> evaluate(const Job& job, int threads, const std::stop_token& stop) {
    if (!blank_) blank_ = ask(setup(), stop);
    if (!blank_) return std::nullopt;
    blank_->seed = job.seed;
    blank_->source_hash = content_hash({job.source});
    return ask({{"job", job_to_json(job)}, {"threads", threads}}, stop);
  }

 private:
  [[nodiscard]] Json setup() const {
    const Task& task = pool_.task_;
    Json setup{{"task", task_request_to_json(pool_.request_)},
               {"run_python", pool_.request_.run_python},
               {"definition", task.definition},
               {"baseline", task.baseline.text},
               {"reference", task.reference ? task.reference->text : ""},
               {"device", device_.text()}};
    for (const Rival& rival : task.rivals) setup["rivals"][rival.name] = rival.source.text;
    for (const Axes& axes : pool_.options_.also_timed) setup["also_timed"].push_back(axes_to_json(axes));
    if (device_.max_memory_bytes) setup["max_memory_bytes"] = *device_.max_memory_bytes;
    if (device_.max_kernel_seconds) setup["max_kernel_seconds"] = *device_.max_kernel_seconds;
    return setup;
  }

  /// Handles the frames that come before the reply.
  Channel::Status receive_reply(Json& reply, const std::stop_token& stop) {
    Clock::time_point deadline = deadline_after(pool_.options_.time_limit);
    while (true) {
      const Channel::Status status = receive_frame(process_.channel(), reply, deadline, stop);
      if (status != Channel::Status::done) return status;
      if (reply.contains("waited")) {
        deadline += std::chrono::duration_cast<Clock::duration>(Seconds(reply["waited"].get<double>()));
      } else if (reply.contains("notice")) {
        notices_.push_back(reply["notice"]);
      } else if (reply.contains("before_rivals")) {
        before_rivals_ = evaluation_from_json(reply["before_rivals"]);
      } else {
        return status;
      }
    }
  }

  std::optional<Evaluation> ask(const Json& request, const std::stop_token& stop) {
    usable_ = false;
    before_rivals_.reset();
    Json reply;
    Channel::Status status = send_frame(process_.channel(), request);
    if (status == Channel::Status::done) status = receive_reply(reply, stop);
    if (status == Channel::Status::stopped) return std::nullopt;
    if (status != Channel::Status::done) return after_loss(status);
    throw_if_error(reply);
    usable_ = !reply.at("spent").get<bool>();
    return reply_from_json(reply);
  }

  Evaluation after_loss(Channel::Status status) {
    const bool late = status == Channel::Status::late;
    const std::string cause = process_.end(status);
    if (!blank_) throw EnvironmentError(fmt::format("a worker process did not start: {}", cause));
    if (before_rivals_) {
      before_rivals_->warnings.push_back(
          fmt::format("The rivals were not timed, since one of them {}: {}", late ? "hung" : "crashed", cause));
      return *before_rivals_;
    }
    has_died_ = !late;
    Evaluation evaluation = *blank_;
    evaluation.finding =
        late ? Finding{Verdict::timeout, fmt::format("no verdict within {:.0f} s", pool_.options_.time_limit.count())}
             : Finding{Verdict::unsupported, fmt::format("the worker process that held it died: {}", cause)};
    return evaluation;
  }

  const WorkerPool& pool_;
  const DeviceChoice& device_;
  WorkerProcess process_;
  std::optional<Evaluation> blank_;
  std::optional<Evaluation> before_rivals_;
  std::vector<std::string> notices_;
  bool usable_ = false;
  bool has_died_ = false;
};

WorkerPool::WorkerPool(TaskRequest request, Task task, DeviceChoice device, PoolOptions options)
    : request_(std::move(request)),
      task_(std::move(task)),
      options_(std::move(options)),
      failures_(task_),
      slots_(slots_for(device, options_.jobs)) {
  const std::vector<int> more_gpus = std::exchange(device.more_gpus, {});
  sites_.push_back({device});
  for (const int index : more_gpus) {
    device.gpu = index;
    sites_.push_back({device});
  }
}

WorkerPool::~WorkerPool() = default;

int slots_for(const DeviceChoice& device, int jobs) {
  // Each worker holds a context on its card, and only one can time at once.
  constexpr int most_on_one_gpu = 4;
  const int cards = 1 + static_cast<int>(device.more_gpus.size());
  return device.gpu ? std::clamp(jobs, cards, cards * most_on_one_gpu) : jobs;
}

int WorkerPool::slots() const { return slots_; }

std::optional<Evaluation> WorkerPool::evaluate(const Job& job, std::stop_token stop) {
  std::unique_lock lock(mutex_);
  if (!slot_freed_.wait(lock, stop, [&] { return busy_ < slots(); }) || stop.stop_requested()) return std::nullopt;
  std::unique_ptr<Worker> worker;
  Site& site = *std::ranges::min_element(sites_, {}, &Site::busy);
  ++site.busy;
  if (!site.idle.empty()) {
    worker = std::move(site.idle.back());
    site.idle.pop_back();
  }
  // A lone evaluation gets every core.
  const int threads = std::max(options_.jobs / ++busy_, 1);
  lock.unlock();

  const auto release = [&](WorkerPool* /*pool*/) {
    const std::scoped_lock guard(mutex_);
    if (worker && worker->is_usable()) site.idle.push_back(std::move(worker));
    --site.busy;
    --busy_;
    slot_freed_.notify_all();
  };
  const std::unique_ptr<WorkerPool, decltype(release)> slot(this, release);
  if (!worker) worker = std::make_unique<Worker>(*this, site.device);
  Job informed = job;
  const bool remembers = options_.remembers_failures && job.only_calls.empty() && !job.sample_only;
  if (remembers) informed.first_calls = failures_.to_try_on(job);
  std::optional<Evaluation> evaluation = worker->evaluate(informed, threads, stop);
  if (worker->has_died()) {
    // Linux's out-of-memory killer or a user may have ended it, which says nothing about the candidate.
    worker = std::make_unique<Worker>(*this, site.device);
    evaluation = worker->evaluate(informed, threads, stop);
  }
  if (evaluation && remembers) failures_.keep(job, *evaluation);
  for (const std::string& notice : worker->take_notices()) {
    const std::scoped_lock guard(mutex_);
    if (evaluation && notices_given_.insert(notice).second) evaluation->warnings.push_back(notice);
  }
  if (evaluation) std::ranges::copy(request_.notes, std::back_inserter(evaluation->warnings));
  return evaluation;
}

}  // namespace warpsmith
