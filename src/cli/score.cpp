#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/text.hpp"
#include "src/cli/corpus_search.hpp"
#include "src/cli/saved_case.hpp"
#include "src/cli/score_flags.hpp"
#include "src/files/destinations.hpp"
#include "src/score/conditions.hpp"
#include "src/score/gate.hpp"
#include "src/score/printers.hpp"
#include "src/score/score_json.hpp"
#include "src/score/wording.hpp"

namespace warpsmith::cli {
namespace {

using score::CorpusTask;
using score::Scoreboard;
using score::TaskScore;

/// One `score` command. All that can be refused is refused before any task is judged.
class Scoring {
 public:
  Scoring(const Invocation& invocation, const ScoreFlags& flags)
      : invocation_(invocation),
        console_(invocation.console),
        flags_(flags),
        settings_(resolve_settings(invocation.options)),
        shard_(score::Shard::parse(flags.shard.value_or("1/1"))),
        corpus_(score::find_corpus(flags.folder)) {}

  Exit run() {
    choose_tasks();
    if (!flags_.against.empty()) read_saved();
    if (flags_.merge.empty()) {
      device_ = announce_device(settings_, console_);
      if (settings_.cluster) workers_ = workers_for(settings_, device_);
      board_.conditions = score::present_conditions(device_, invocation_.options.nvcc, settings_.seed, workers_);
    } else {
      merge();
    }
    if (saved_) check_saved();
    const std::vector<TaskScore> kept = tasks_to_keep();
    if (flags_.merge.empty()) judge();
    if (saved_) {
      review(board_, *saved_, removed_tasks());
    } else {
      review(board_);
    }
    const bool has_written_all = write_files(kept);
    console_.result(score_to_json(board_), terminal_text(board_));
    if (board_.was_interrupted) return Exit::interrupted;
    if (has_provider_failed_ || !has_written_all) return Exit::cannot_judge;
    return board_.has_passed() ? Exit::done : Exit::failed;
  }

 private:
  static bool holds(const std::vector<CorpusTask>& tasks, const std::string& path) {
    return std::ranges::count(tasks, path, &CorpusTask::path) > 0;
  }

  /// It is then no news that the task's neighbours are not scored.
  [[nodiscard]] bool is_one_task() const {
    std::error_code missing;
    return corpus_.size() == 1 &&
           (!std::filesystem::is_directory(flags_.folder) ||
            std::filesystem::equivalent(corpus_[0].file.parent_path() / ".", flags_.folder, missing));
  }

  void choose_tasks() {
    if (!flags_.solutions.empty()) {
      const std::vector<Path> strays = match_solutions(corpus_, flags_.solutions);
      if (!strays.empty() && !is_one_task()) {
        console_.warn("not scored, being no task's solution: " + join({strays.begin(), strays.end()}, ", "));
      }
    }
    chosen_ = flags_.only.empty() ? corpus_ : matching(corpus_, flags_.only);
    if (flags_.only_solved) std::erase_if(chosen_, [](const CorpusTask& task) { return task.solution->empty(); });
    if (chosen_.empty())
      throw InputError(flags_.solutions + " holds no NAME.cu or NAME/kernel.cu for any of these tasks");
    std::erase_if(chosen_, [&](const CorpusTask& task) { return !shard_.holds(task.path); });
  }

  void read_saved() {
    board_.gate = {.files = flags_.against, .is_strict = flags_.strict};
    if (flags_.threshold) board_.gate->threshold = score::parse_threshold(*flags_.threshold);
    saved_ = score::read_scores(flags_.against);
    follow_moves(*saved_, corpus_);
    settings_.seed = invocation_.options.seed.value_or(saved_->conditions.seed);
  }

  void check_saved() {
    const std::string files = join(flags_.against, ", ");
    require_comparable(board_.conditions, saved_->conditions, files);
    const auto is_here = [&](const TaskScore& task) { return holds(corpus_, task.path); };
    if (!saved_->tasks.empty() && std::ranges::none_of(saved_->tasks, is_here) && !is_one_task()) {
      throw InputError(fmt::format("{} is not comparable: none of its tasks is under {}", files, flags_.folder));
    }
    if (saved_->conditions.seed != board_.conditions.seed) {
      console_.warn(fmt::format("{} has the seed {}, so a time that depends on the inputs' values may differ", files,
                                saved_->conditions.seed));
    }
  }

  [[nodiscard]] std::vector<std::string> removed_tasks() const {
    std::vector<std::string> paths;
    if (!flags_.only.empty() || is_one_task()) return paths;
    for (const TaskScore& task : saved_->tasks) {
      if (shard_.holds(task.path) && !holds(corpus_, task.path)) paths.push_back(task.path);
    }
    return paths;
  }

  /// Those of the file to be saved that this command leaves out.
  [[nodiscard]] std::vector<TaskScore> tasks_to_keep() const {
    std::error_code missing;
    if (!flags_.is_partial() || !std::filesystem::is_regular_file(flags_.save, missing) ||
        std::filesystem::is_empty(flags_.save, missing))
      return {};
    Scoreboard earlier = score::read_scores({flags_.save});
    follow_moves(earlier, corpus_);
    std::erase_if(earlier.tasks,
                  [&](const TaskScore& task) { return holds(chosen_, task.path) || !holds(corpus_, task.path); });
    if (earlier.tasks.empty()) return {};
    require_comparable(board_.conditions, earlier.conditions, flags_.save);
    if (earlier.conditions.seed == board_.conditions.seed) return earlier.tasks;
    throw InputError(fmt::format("the other tasks of {0} have another seed\nhelp: pass --seed {1}, or save them all",
                                 flags_.save, earlier.conditions.seed));
  }

  void merge() {
    const Scoreboard given = score::read_scores(flags_.merge);
    if (settings_.require_measured && !given.conditions.is_measured())
      throw EnvironmentError("the times to merge are not measured");
    board_.conditions = given.conditions;
    for (const CorpusTask& task : chosen_) {
      const TaskScore* known = given.find(task.path);
      board_.tasks.push_back(known != nullptr ? *known : unjudged(task, "None of the files to merge has it."));
    }
  }

  [[nodiscard]] score::ScoreRequest score_request() {
    const Options& options = invocation_.options;
    score::ScoreRequest request{.conditions = board_.conditions,
                                .device = device_,
                                .pool = {.jobs = settings_.jobs},
                                .memory_bytes = score::available_memory(),
                                .run_python = options.run_python,
                                .use_cache = !flags_.no_cache,
                                .remote_slots = cluster::slots_of(workers_),
                                .saved = saved_ ? &*saved_ : nullptr};
    if (flags_.max_task_time) request.pool.time_limit = parse_duration(*flags_.max_task_time);
    if (request.pool.time_limit.count() == 0) throw InputError("--max-task-time must be above zero");
    request.evaluator_for = [this](const auto&... parts) { return make_evaluator(settings_, parts...); };
    // The warning that goes with a refusal is given once.
    request.may_run_rivals = [this](const Task& task) {
      return may_run_rivals_ = may_run_rivals_ && may_run_rivals(task, device_, invocation_);
    };
    request.save_case = [this](Evaluation& evaluation, const TaskRequest& file, const Task& task, const Job& job) {
      save_case(evaluation, file, task, device_, job);
    };
    request.judged = [this](const TaskScore& task, std::size_t left) {
      console_.progress(fmt::format("{}: {}{}", task.path, describe(task),
                                    task.fault ? "" : fmt::format(" ({})", board_.conditions.basis())));
      console_.status(fmt::format("{} to go", left));
    };
    return request;
  }

  void judge() {
    score::Scorer scorer(score_request());
    if (flags_.optimize) {
      if (!flags_.recall) settings_.search.starting_points = 0;
      CorpusSearch search(invocation_, settings_, device_, invocation_.options.output);
      board_.tasks = search.search(chosen_, scorer);
      has_provider_failed_ = search.has_provider_failed();
    } else {
      console_.status(fmt::format("scoring {}", flags_.folder));
      board_.tasks = scorer.score(chosen_, invocation_.interrupt);
    }
    board_.from_cache = scorer.from_cache();
    if (const int damaged = scorer.damaged_in_cache(); damaged > 0) {
      console_.warn(fmt::format("{} of the scores in {} could not be read, so those tasks were judged again", damaged,
                                cache_folder().string()));
    }
    board_.was_interrupted = invocation_.interrupt.stop_requested();
    if (board_.from_cache > 0)
      console_.progress(fmt::format("{} of {} unchanged, and taken from the cache", board_.from_cache, chosen_.size()));
  }

  /// The scores are printed even if the disk has filled up meanwhile.
  [[nodiscard]] bool write_files(const std::vector<TaskScore>& kept) const {
    try {
      if (!flags_.save.empty()) save(kept);
      write_reports();
      return true;
    } catch (const EnvironmentError& error) {
      console_.warn(error.what());
      return false;
    }
  }

  void write_reports() const {
    if (!flags_.result.empty()) write_file(flags_.result, json_text(score_to_json(board_), 2) + "\n");
    if (!flags_.junit.empty()) write_file(flags_.junit, junit_text(board_));
    if (!flags_.markdown.empty()) write_file(flags_.markdown, markdown_text(board_));
    if (!flags_.sarif.empty()) write_file(flags_.sarif, sarif_text(board_));
    if (!flags_.html.empty()) write_file(flags_.html, html_text(board_));
  }

  void save(std::vector<TaskScore> tasks) const {
    const auto was_not_run = [](const TaskScore& task) { return task.fault && task.fault->kind == score::not_run; };
    const auto is_the_file = [&](const std::string& file) { return is_same_file(file, flags_.save); };
    if (std::ranges::any_of(board_.tasks, was_not_run))
      return console_.warn(flags_.save + " is not written, since some tasks were not run");
    // Else the same command would pass the second time.
    if (!board_.has_passed() && std::ranges::any_of(flags_.against, is_the_file)) {
      return console_.warn(flags_.save +
                           " is not replaced, since the gate failed; to accept that, leave out --against");
    }
    std::ranges::copy(board_.tasks, std::back_inserter(tasks));
    std::ranges::sort(tasks, {}, &TaskScore::path);
    write_file(flags_.save, score::saved_text({board_.conditions, std::move(tasks)}));
  }

  const Invocation& invocation_;
  Console& console_;
  const ScoreFlags& flags_;
  Settings settings_;
  score::Shard shard_;
  std::vector<CorpusTask> corpus_;
  std::vector<CorpusTask> chosen_;
  std::optional<Scoreboard> saved_;
  DeviceChoice device_;
  std::vector<cluster::Presence> workers_;  ///< None without a cluster.
  Scoreboard board_;
  std::atomic<bool> may_run_rivals_ = true;
  bool has_provider_failed_ = false;
};

constexpr const char* score_examples = R"(
Examples:
  warpsmith score kernels --save scores.json          commit that file
  warpsmith score kernels --against scores.json       the gate; needs no GPU or key
  warpsmith score tasks --solutions my_model --html scores.html
  warpsmith score tasks --optimize --max-tunings 8 -o tuned

It exits with 1 if a task is not correct; with --against, if one has a new finding or is slower.)";

Action declare_score(Flags& flags, Options& options) {
  const auto own = std::make_shared<ScoreFlags>();
  own->declare(flags, options);
  return [own](const Invocation& invocation) {
    own->check(invocation.options);
    return Scoring(invocation, *own).run();
  };
}

}  // namespace

const Command score_command{"score", "Verify and time a folder of tasks; the gate for CI", score_examples,
                            declare_score};

}  // namespace warpsmith::cli
