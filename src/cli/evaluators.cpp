#include "src/cli/evaluators.hpp"

namespace warpsmith::cli {

std::unique_ptr<Evaluator> make_evaluator(const Settings& /*settings*/, const TaskRequest& request, const Task& task,
                                          const DeviceChoice& device, const PoolOptions& options) {
  return std::make_unique<WorkerPool>(request, task, device, options);
}

std::unique_ptr<Evaluator> make_evaluator(const Settings& settings, const TaskRequest& request, const Task& task,
                                          const DeviceChoice& device) {
  return make_evaluator(settings, request, task, device, {.jobs = settings.jobs});
}

}  // namespace warpsmith::cli
