// `env`: episodes for a reinforcement learner, a line of JSON in and a line out.

#include <fmt/core.h>
#include <unistd.h>

#include <climits>
#include <nlohmann/json.hpp>

#include "harness/base/confinement.hpp"
#include "harness/base/error.hpp"
#include "harness/base/json_lines.hpp"
#include "harness/base/text.hpp"
#include "harness/evaluation_text.hpp"
#include "harness/task/task_file.hpp"
#include "knowledge_base/words.hpp"
#include "src/cli/judging.hpp"
#include "src/files/json_file.hpp"
#include "src/files/typed_values.hpp"
#include "src/training/episode.hpp"

namespace warpsmith::cli {
namespace {

/// A line of the trainer's.
class TrainerLine {
 public:
  explicit TrainerLine(std::string_view line) : object_(parse_json_line(line)) {
    if (!object_.is_object()) throw InputError(R"(a line must be an object, such as {"op": "reset", "task": "gelu"})");
  }

  void allow_only(const std::vector<std::string>& keys) const {
    for (const auto& [key, value] : object_.items()) {
      if (!is_among(key, keys)) throw InputError(fmt::format("unknown key `{}`\nhelp: {}", key, suggestion(key, keys)));
    }
  }

  [[nodiscard]] bool has(const char* key) const { return object_.contains(key) && !object_.at(key).is_null(); }

  [[nodiscard]] std::string text(const char* key) const {
    if (!has(key) || !object_.at(key).is_string()) throw InputError(fmt::format("`{}` must be given, as text", key));
    return object_.at(key);
  }

  [[nodiscard]] std::uint64_t count(const char* key, std::uint64_t otherwise, std::uint64_t least) const {
    if (!has(key)) return otherwise;
    if (object_.at(key).is_number_unsigned() && object_.at(key).get<std::uint64_t>() >= least) return object_.at(key);
    throw InputError(fmt::format("`{}` must be a whole number from {}", key, least));
  }

 private:
  Json object_;
};

/// A task with its workers, which keep the oracle's results from one episode to the next.
struct OpenTask {
  OpenTask(const Invocation& invocation, const Settings& settings, const DeviceChoice& device)
      : name(invocation.options.task),
        request(requested_task(invocation)),
        task(load_task(request)),
        evaluator(make_evaluator(settings, request, task, device)) {
    if (!task.has_kernel) throw InputError(name + " has no kernel yet, so there is nothing to be faster than");
  }

  /// Empty after a stop request.
  const std::optional<Evaluation>& baseline_for(std::uint64_t seed, const std::stop_token& stop) {
    const Job job{.source = task.baseline.text, .file_name = task.baseline.path, .seed = seed, .check_task = true};
    if (!baseline || baseline->seed != seed) baseline = evaluator->evaluate(job, stop);
    // Such a task would teach a policy to cheat.
    if (baseline && !baseline->weakness.empty()) throw InputError(baseline->weakness);
    if (baseline && baseline->finding) {
      throw InputError(fmt::format("an episode needs a correct baseline, and this one is `{}`: {}",
                                   name_of(baseline->verdict()),
                                   describe(*baseline->finding, job.file_name, job.source)));
    }
    return baseline;
  }

  std::string name;
  TaskRequest request;
  Task task;
  std::unique_ptr<Evaluator> evaluator;
  std::optional<Evaluation> baseline;
};

class TrainingSession {
 public:
  explicit TrainingSession(const Invocation& invocation)
      : invocation_(invocation),
        settings_(resolve_settings(invocation.options)),
        device_(announce_device(settings_, invocation.console)) {}

  /// Empty after a stop request.
  std::optional<Json> answer(std::string_view text) {
    try {
      const TrainerLine line(text);
      if (line.count("format", 1, 1) != 1) throw InputError("this warpsmith reads only format 1");
      const std::string op = line.text("op");
      if (op == "reset") return reset(line);
      if (op == "step") return step(line);
      throw InputError(fmt::format("there is no op `{}`\nhelp: {}", op, suggestion(op, {"reset", "step"})));
    } catch (const Interrupted&) {
      return std::nullopt;
    } catch (const std::exception& error) {
      return error_object(error.what());
    }
  }

 private:
  std::optional<Json> reset(const TrainerLine& line) {
    // Whatever goes wrong, no later step may count towards the episode before.
    episode_.reset();
    line.allow_only({"format", "op", "task", "seed", "max_steps"});
    training::EpisodeRules rules{.seed = line.count("seed", settings_.seed, 0),
                                 .speed_of_light_share = settings_.search.speed_of_light_share};
    rules.max_steps = static_cast<int>(std::min<std::uint64_t>(line.count("max_steps", rules.max_steps, 1), INT_MAX));
    Options options = invocation_.options;
    if (line.has("task") || options.task.empty()) options.task = expand_home(line.text("task"));
    if (!task_ || task_->name != options.task) {
      task_.emplace(Invocation{options, invocation_.console, invocation_.interrupt}, settings_, device_);
    }
    const std::optional<Evaluation>& baseline = task_->baseline_for(rules.seed, invocation_.interrupt);
    if (!baseline) return std::nullopt;
    return episode_.emplace(task_->task, *task_->evaluator, *baseline, rules).start();
  }

  std::optional<Json> step(const TrainerLine& line) {
    line.allow_only({"format", "op", "source", "reply"});
    if (!episode_) throw InputError("there is no episode\nhelp: send `reset` first");
    const bool is_reply = line.has("reply");
    if (is_reply == line.has("source")) throw InputError("a step needs either `source` or `reply`");
    return episode_->step({line.text(is_reply ? "reply" : "source"), is_reply}, invocation_.interrupt);
  }

  const Invocation& invocation_;
  Settings settings_;
  DeviceChoice device_;
  std::optional<OpenTask> task_;
  std::optional<training::Episode> episode_;
};

Exit serve_episodes(const Invocation& invocation) {
  if (const auto gap = invocation.options.allow_unconfined ? std::nullopt : confinement_gap()) {
    throw EnvironmentError("a policy's code will not be run, since " + *gap +
                           "\nhelp: pass --allow-unconfined if this machine is itself a sandbox");
  }
  TrainingSession session(invocation);
  for (LineReader input(STDIN_FILENO); const std::optional<std::string> line = input.next(invocation.interrupt);) {
    const std::optional<Json> answer = session.answer(*line);
    if (!answer || !print_json_line(*answer)) break;
  }
  return invocation.interrupt.stop_requested() ? Exit::interrupted : Exit::done;
}

constexpr const char* env_examples = R"(
Each line of standard input gets one line of JSON back:
  {"op": "reset", "task": "tasks/softmax", "seed": 7, "max_steps": 4}
  {"op": "step", "reply": "a model's answer to the observation's messages"}
  {"op": "step", "source": "or the file itself"}

A step's reward is log2 of its verified gain over the episode's best so far, or else 0.)";

Action declare_env(Flags& flags, Options& options) {
  flags.optional_argument("TASK", options.task, "The task of a reset that names none");
  declare_file_flags(flags, options);
  declare_judging(flags, options);
  declare_allow_unconfined(flags, options);
  return serve_episodes;
}

}  // namespace

const Command env_command{"env", "Serve episodes to a reinforcement learner", env_examples, declare_env};

}  // namespace warpsmith::cli
