#include "src/cluster/job_runner.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "harness/base/hash.hpp"
#include "harness/worker/job_json.hpp"
#include "src/cluster/payload.hpp"
#include "src/cluster/protocol.hpp"

namespace warpsmith::cluster {
namespace {

/// Each holds a process with a workload's tensors.
constexpr std::size_t most_open_tasks = 2;

void restore_paths(Json& value, const UnpackedTask& files) {
  if (value.is_string()) {
    value = files.as_sent(value.get_ref<const std::string&>());
  } else if (value.is_structured()) {
    for (Json& part : value) restore_paths(part, files);
  }
}

JobRunner::Reply refusal(const std::string& problem) {
  return {encode({{"input_error", problem}}), "refused a job: " + problem};
}

}  // namespace

std::optional<JobRunner::Reply> JobRunner::answer(const std::string& message, const std::stop_token& stop) {
  try {
    const Json request = decode(Payload::open(connection_, decode(message)));
    return evaluate(open(request), job_from_json(request.at("job")), stop);
  } catch (const InputError& error) {
    return refusal(error.what());
  } catch (const Json::exception& error) {
    return refusal(
        fmt::format("a worker cannot read the job: {}\nhelp: run one build of warpsmith everywhere", error.what()));
  }
}

const JobRunner::OpenTask& JobRunner::open(const Json& request) {
  const std::string key = content_hash({request.at("task_id").get<std::string>(), encode(request.at("headers"))});
  if (const auto found = std::ranges::find(open_, key, &OpenTask::key); found != open_.end()) {
    open_.splice(open_.begin(), open_, found);
    return open_.front();
  }
  if (open_.size() == most_open_tasks) open_.pop_back();
  auto files = std::make_unique<UnpackedTask>(Payload::open(connection_, request.at("task")),
                                              FileTree::from_json(request.at("headers")));
  if (files->request.run_python && !permissions_.python) {
    if (files->task.has_python_reference()) {
      throw EnvironmentError(
          "the task's Python has no sandbox\nhelp: if you trust it, start the worker with --run-python");
    }
    files->request.run_python = files->task.may_run_python = false;
  }
  std::unique_ptr<Evaluator> evaluator = make_evaluator_(*files);
  return open_.emplace_front(OpenTask{key, std::move(files), std::move(evaluator)});
}

std::optional<JobRunner::Reply> JobRunner::evaluate(const OpenTask& opened, Job job,
                                                    const std::stop_token& stop) const {
  const UnpackedTask& files = *opened.files;
  const bool withholds_rivals = job.rivals && !permissions_.rivals;
  job.rivals = job.rivals && permissions_.rivals;
  job.python_rivals = job.python_rivals && permissions_.python;
  std::optional<Evaluation> evaluation;
  try {
    evaluation = opened.evaluator->evaluate(job, stop);
  } catch (const InputError& error) {
    throw InputError(files.as_sent(error.what()));
  } catch (const EnvironmentError& error) {
    throw EnvironmentError(files.as_sent(error.what()));
  }
  if (!evaluation) return std::nullopt;
  if (withholds_rivals && !files.task.rivals.empty()) {
    evaluation->warnings.emplace_back("The rivals were not timed: the worker was started without --rivals.");
  }
  Json reply = reply_to_json(*evaluation);
  restore_paths(reply, files);
  return Reply{encode(reply), fmt::format("{}: {}", files.task.name, name_of(evaluation->verdict())),
               evaluation->finding && evaluation->checks.empty()};
}

}  // namespace warpsmith::cluster
