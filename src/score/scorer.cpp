#include "src/score/scorer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <thread>

#include "harness/base/error.hpp"
#include "harness/compile/editable.hpp"
#include "harness/task/relations.hpp"
#include "harness/task/task_file.hpp"
#include "src/score/conditions.hpp"
#include "src/score/kept_source.hpp"
#include "src/score/task_score.hpp"

namespace warpsmith::score {
namespace {

struct NoSolution : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The sizes at which its times were saved, as far as the task still allows them.
std::vector<Axes> saved_shapes(const TaskScore* saved, const Task& task) {
  std::vector<Axes> shapes;
  for (const WorkloadScore& workload : saved != nullptr ? saved->workloads : std::vector<WorkloadScore>()) {
    Axes shape = workload.axes;
    std::ranges::sort(shape, {},
                      [&](const AxisValue& size) { return std::ranges::find(task.axes, size.name, &Axis::name); });
    if (workload.weight > 0 && is_legal(task, shape)) shapes.push_back(std::move(shape));
  }
  return shapes;
}

/// The line of the file that a message points at, as "file:12:3" does; 0 if none.
int line_named(std::string_view message, const std::string& file) {
  int line = 0;
  if (const std::size_t at = message.find(file + ":"); at != std::string_view::npos) {
    std::from_chars(message.data() + at + file.size() + 1, message.data() + message.size(), line);
  }
  return line;
}

Fault fault_of_task(const CorpusTask& task, const char* kind, std::string message) {
  const int line = line_named(message, task.file);
  return {kind, std::move(message), {task.file, line}};
}

std::string solution_text(const CorpusTask& found, const Task& task) {
  if (found.solution->empty()) {
    throw NoSolution(fmt::format(
        "The solutions hold no {0}.cu or {0}/kernel.cu. --only-solved scores just those that are there.", found.path));
  }
  try {
    return as_candidate(task, read_source(*found.solution).text);
  } catch (const InputError& error) {
    throw NoSolution(error.what());
  }
}

}  // namespace

struct Scorer::Work {
  TaskRequest request;
  Task task;
  Job job;
  std::vector<Axes> saved_shapes;
};

Scorer::Scorer(ScoreRequest request) : request_(std::move(request)), memory_(request_.memory_bytes) {
  // What earlier files failed would make a verdict depend on this machine's past.
  request_.pool.remembers_failures = false;
  const Conditions& conditions = request_.conditions;
  if (request_.use_cache && !conditions.is_measured()) {
    cache_.emplace(fmt::format("{} {} {}", describe(conditions), conditions.device_figures,
                               request_.device.max_memory_bytes.value_or(0)));
  }
}

Scorer::Work Scorer::prepare(const CorpusTask& found, TaskScore& score) const {
  Work work{.request = {.file = found.file, .run_python = request_.run_python}};
  const Task& task = work.task = load_task(work.request);
  const bool is_measured = request_.conditions.is_measured();
  Job& job = work.job = {.source = task.baseline.text,
                         .file_name = found.solution ? *found.solution : task.baseline.path,
                         .seed = request_.conditions.seed,
                         .faithful = request_.conditions.compiler == "nvcc",
                         .rivals = is_measured && !task.rivals.empty() && request_.may_run_rivals(task),
                         .check_task = true,
                         .python_rivals = is_measured && task.may_run_python && task.has_python_reference()};
  if (!task.category.empty()) score.category = task.category;
  if (!job.file_name.empty()) score.file = job.file_name;
  // Until it has passed, so that a failure stays in the mean.
  if (job.rivals || job.python_rivals) score.over_rival = 0;
  if (found.solution) job.source = solution_text(found, task);
  if (!found.solution && !task.has_kernel)
    throw NoSolution("The task has no kernel yet: write one, or use --solutions or --optimize with a model.");
  if (request_.saved != nullptr) work.saved_shapes = saved_shapes(request_.saved->find(found.path), task);
  return work;
}

std::optional<TaskScore> Scorer::try_to_score(const CorpusTask& found, const Source& source) const {
  TaskScore score = unjudged(found);
  try {
    const Work work = prepare(found, score);
    std::optional<Evaluation> evaluation = source(work);
    if (!evaluation) return std::nullopt;
    if (evaluation->finding) {
      request_.save_case(*evaluation, work.request, work.task, work.job);
    } else {
      score.fault.reset();
      score.over_rival.reset();
    }
    add_evaluation(score, work.task, work.job, *evaluation);
    if (score.fault || found.solution) return score;
    score.source = source_to_keep(work.task);
    if (!judge_beside_saved(work, source, score)) return std::nullopt;
  } catch (const NoSolution& error) {
    score.fault = fault_of_task(found, no_solution, error.what());
  } catch (const std::exception& error) {
    score.fault = fault_of_task(found, broken_task, error.what());
  }
  return score;
}

bool Scorer::judge_beside_saved(Work work, const Source& source, TaskScore& score) const {
  const TaskScore* saved = request_.saved != nullptr ? request_.saved->find(score.path) : nullptr;
  if (saved == nullptr || saved->source.empty() || score.source.empty() || score.source == saved->source) return true;
  work.task.baseline.text = saved->source;
  work.job = {score.source, work.job.file_name, work.job.seed, /*measure=*/false, work.job.faithful};
  work.saved_shapes.clear();
  try {
    const std::optional<Evaluation> evaluation = source(work);
    if (!evaluation) return false;
    const Finding finding = evaluation->finding.value_or(Finding{Verdict::correct});
    score.beside_saved = {.kind = std::string(name_of(finding.verdict)),
                          .message = std::string(trim(finding.message)),
                          .axes = finding.axes};
  } catch (const InputError&) {
    // Its own message would send the user to mend the present source, which has just passed.
    score.beside_saved = {broken_task,
                          "the saved code does not build or run with this task, as after a change of its call."};
  }
  return true;
}

std::optional<Evaluation> Scorer::evaluate(const Work& work, int lane, int threads, const std::stop_token& stop) {
  DeviceChoice device = request_.device;
  const std::vector<int> more_gpus = std::exchange(device.more_gpus, {});
  if (const std::size_t card = lane % (more_gpus.size() + 1); card > 0) device.gpu = more_gpus[card - 1];
  PoolOptions options = request_.pool;
  options.jobs = threads;
  options.also_timed = work.saved_shapes;

  const auto key = [&] { return cache_ ? cache_->key_of(work.task, work.job) : std::nullopt; };
  const std::optional<std::string> key_before = key();
  const auto room = memory_.take(request_.remote_slots > 0 ? 0 : memory_to_judge(work.task, work.job.faithful));
  std::optional<Evaluation> evaluation =
      request_.evaluator_for(work.request, work.task, device, options)->evaluate(work.job, stop);
  // A header may have been edited meanwhile.
  if (evaluation && key_before && key() == key_before) cache_->keep(*key_before, work.saved_shapes, *evaluation);
  return evaluation;
}

int Scorer::most_lanes() const {
  return request_.remote_slots > 0 ? request_.remote_slots : slots_for(request_.device, request_.pool.jobs);
}

std::vector<TaskScore> Scorer::score(const std::vector<CorpusTask>& tasks, const std::stop_token& stop) {
  bool was_cached = false;
  const Source cached = [&](const Work& work) {
    const std::optional<std::string> key = cache_ ? cache_->key_of(work.task, work.job) : std::nullopt;
    std::optional<Evaluation> evaluation = key ? cache_->find(*key, work.saved_shapes) : std::nullopt;
    was_cached = evaluation.has_value();
    return evaluation;
  };
  // The cache comes first, so that the few tasks which have changed get all of the cores.
  std::vector<TaskScore> scores;
  std::vector<std::size_t> left;
  for (const CorpusTask& task : tasks) {
    std::optional<TaskScore> known = try_to_score(task, cached);
    from_cache_ += std::exchange(was_cached, false) ? 1 : 0;
    if (!known) left.push_back(scores.size());
    scores.push_back(known ? std::move(*known) : unjudged(task));
  }

  const int lanes = std::min(most_lanes(), static_cast<int>(left.size()));
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> unfinished = left.size();
  const auto run_lane = [&](int lane) {
    for (std::size_t i = 0; (i = next++) < left.size() && !stop.stop_requested();) {
      // The last tasks take the cores that the others are about to leave.
      const int threads = std::max(request_.pool.jobs / std::min(lanes, static_cast<int>(left.size() - i)), 1);
      auto score = try_to_score(tasks[left[i]], [&](const Work& work) { return evaluate(work, lane, threads, stop); });
      if (score) request_.judged(scores[left[i]] = std::move(*score), --unfinished);
    }
  };
  std::vector<std::jthread> running;
  running.reserve(lanes);
  for (int lane = 0; lane < lanes; ++lane) running.emplace_back(run_lane, lane);
  running.clear();
  return scores;
}

TaskScore unjudged(const CorpusTask& task, std::string reason) {
  return {.name = task.name,
          .path = task.path,
          .category = "other",
          .file = task.file,
          .fault = fault_of_task(task, not_run, std::move(reason))};
}

}  // namespace warpsmith::score
